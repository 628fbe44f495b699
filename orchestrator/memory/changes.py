"""Works out what a commit did to memory, which becomes one line of changes.jsonl."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import BaseModel

from orchestrator.home.history import Author
from orchestrator.memory.entries import (
    FORMAT,
    Candidate,
    Citation,
    Entry,
    Hold,
    Item,
    Memory,
    Observation,
    Purpose,
    Rule,
    Ruling,
    Stage,
)
from orchestrator.redaction.credential_shapes import redact
from orchestrator.text import brief

HAND_EDIT = "Take in a hand edit"


class Action(StrEnum):
    KEPT = "kept"
    RESTORED = "restored"
    RETIRED = "retired"
    EDITED = "edited"
    CONFIRMED = "confirmed"
    DOUBTED = "doubted"
    CLEARED = "cleared"
    PINNED = "pinned"
    UNPINNED = "unpinned"
    HELPED = "helped"
    BROKEN = "broken"
    HELD = "held"
    RELEASED = "released"
    CANDIDATE = "candidate"
    SIGHTED = "sighted"
    RECALLED = "recalled"
    READY = "ready"
    PROMOTED = "promoted"
    CLOSED = "closed"
    DROPPED = "dropped"
    REVERTED = "reverted"
    REFEREED = "refereed"
    """A rule that the creature had set got its ruling, and stays."""


class Changed(BaseModel):
    """A step as it is shown."""

    action: Action
    id: str
    text: str
    tier: str
    """RED, YLW, GRN, `rule`, `skill`, `page` or `purpose`."""
    basis: str
    reason: str = ""
    evidence: list[Citation] = []
    ruling: Ruling | None = None
    is_proposed: bool = False
    """For a hold: accepting it puts the text into memory, where otherwise it retires it."""


class Step(BaseModel):
    action: Action
    before: Item | None = None
    after: Item | None = None
    reason: str = ""
    evidence: list[Citation] = []
    ruling: Ruling | None = None

    @property
    def item(self) -> Item:
        item = self.after or self.before
        assert item
        return item

    def shown(self) -> Changed:
        item = self.item
        item_id = item.entry_id if isinstance(item, Hold) else item.id
        proposed = item.proposed if isinstance(item, Hold) else None
        item = proposed or item
        kind = {"r": "rule", "s": "skill", "p": "purpose"}.get(item_id[0], "")
        name = f"{item.name}: " if hasattr(item, "name") else ""
        return Changed(
            action=self.action,
            id=item_id,
            text=name + item.text,
            tier=getattr(item, "tier", kind),
            basis=getattr(item, "basis", "claimed" if isinstance(item, Candidate) else ""),
            reason=self.reason,
            evidence=self.evidence,
            ruling=self.ruling,
            is_proposed=proposed is not None,
        )


class PageStep(BaseModel):
    """What happened to one page. Its texts are in the git history."""

    action: Action
    name: str
    description: str
    reason: str = ""
    ruling: Ruling | None = None

    def shown(self) -> Changed:
        return Changed(
            action=self.action,
            id=f"pages/{self.name}",
            text=self.description,
            tier="page",
            basis="",
            reason=self.reason,
            ruling=self.ruling,
            is_proposed=self.action == Action.HELD,
        )


class Refusal(BaseModel):
    tool: str
    text: str
    reason: str

    @classmethod
    def of(cls, tool: str, given: Mapping[str, Any], reason: str) -> "Refusal":
        """Makes the refusal of a tool call, quoting the argument that says what it was about."""
        keys = ("text", "claim", "id", "name", "event", "command")
        about = str(next((given[key] for key in keys if given.get(key)), ""))
        return cls(tool=tool, text=brief(redact(about), 300), reason=brief(redact(reason), 600))


class ChangeRecord(BaseModel):
    format: int = FORMAT
    id: str
    """Such as `dream-3`, `night-2` or `operator-5`."""
    at: datetime
    author: Author
    title: str
    steps: list[Step] = []
    refused: list[Refusal] = []
    settled: list[int] = []
    """The operator's messages that it closed."""
    undoes: str | None = None
    pages: list[PageStep] = []

    @property
    def is_hand_edit(self) -> bool:
        return self.title == HAND_EDIT

    def shown(self) -> list[Changed]:
        return [step.shown() for step in self.steps] + [step.shown() for step in self.pages]


def steps_between(before: Memory, after: Memory, *, undoing: bool = False) -> list[Step]:
    """Lists the changes by comparing the two memories, whatever a model says that it did."""
    old = before.items()
    new = after.items()
    remarks = {r.entry.id: (r.reason, r.evidence) for r in after.retired} | after.remarks
    changed_ids = [item_id for item_id, item in new.items() if _differs(old.get(item_id), item)]
    removed_ids = [item_id for item_id in old if item_id not in new]
    promoted_ids = {getattr(new[item_id], "candidate", None) for item_id in changed_ids}
    steps = []
    for item_id in changed_ids + removed_ids:
        was = old.get(item_id)
        now = new.get(item_id)
        if undoing and now and not isinstance(now, Hold):
            action = Action.REVERTED if was else Action.RESTORED
        elif item_id in promoted_ids and not now:
            action = Action.PROMOTED
        else:
            action = _action(was, now)
        reason, evidence = remarks.get(item_id, ("", []))
        ruling = after.rulings.get(item_id)
        if isinstance(now, Hold):
            ruling = now.ruling
            reason = now.reason
            evidence = now.evidence
        elif isinstance(now, Entry) and was is None:
            evidence = now.evidence
        steps.append(
            Step(
                action=action,
                before=was,
                after=now,
                reason=reason,
                evidence=evidence,
                ruling=ruling,
            )
        )
    return steps


def _differs(was: Item | None, now: Item) -> bool:
    # Most items are the very same object, which is far quicker to see than equal fields.
    return was is not now and was != now


def _action(was: Item | None, now: Item | None) -> Action:
    if isinstance(was or now, Hold):
        return Action.HELD if now else Action.RELEASED
    if isinstance(now, Candidate):
        return _action_on_candidate(was if isinstance(was, Candidate) else None, now)
    if now is None:
        return Action.DROPPED if isinstance(was, Candidate) else Action.RETIRED
    if was is None:
        return Action.KEPT
    if isinstance(now, Purpose) or was.text != now.text or not isinstance(was, Entry):
        return Action.EDITED
    if isinstance(now, Entry) and was.pinned != now.pinned:
        return Action.PINNED if now.pinned else Action.UNPINNED
    if isinstance(was, Rule) and isinstance(now, Rule):
        if (was.helped, was.broken) == (now.helped, now.broken) and was.ruling != now.ruling:
            return Action.REFEREED
        return Action.BROKEN if now.broken > was.broken else Action.HELPED
    if isinstance(was, Observation) and isinstance(now, Observation) and was.tier == now.tier:
        if (was.confirmed, was.confirmations) != (now.confirmed, now.confirmations):
            return Action.CONFIRMED
        return Action.DOUBTED if now.failed_check else Action.CLEARED
    return Action.EDITED


def _action_on_candidate(was: Candidate | None, now: Candidate) -> Action:
    if not now.is_open:
        return Action.CLOSED
    if now.stage == Stage.READY and (was is None or was.stage != Stage.READY):
        return Action.READY
    if was is None or was.ruling != now.ruling:
        return Action.CANDIDATE
    seen = any(not s.recalled and s not in was.sightings for s in now.sightings)
    return Action.SIGHTED if seen else Action.RECALLED
