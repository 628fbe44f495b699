"""Reverses one change by applying its inverse to today's memory. What came later stands."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from orchestrator.home.history import Author
from orchestrator.memory import candidates
from orchestrator.memory.changes import Action, ChangeRecord, Step
from orchestrator.memory.entries import (
    AnyEntry,
    Candidate,
    Entry,
    Hold,
    Item,
    Memory,
    Observation,
    Retirement,
    Skill,
    Tier,
    are_twins,
    same_text,
)
from orchestrator.text import fold

UNDID = "The operator undid"
"""How the reason for every step of an undo begins."""
_COUNTERS = ("helped", "broken")


def undone_by(newest_first: Iterable[ChangeRecord]) -> dict[str, str]:
    """Maps each change that stands undone to the one that undid it. An undo can be undone."""
    found: dict[str, str] = {}
    for record in newest_first:
        if record.undoes and record.id not in found:
            found[record.undoes] = record.id
    return found


class Undo:
    def __init__(
        self, memory: Memory, target: ChangeRecord, log: Sequence[ChangeRecord], now: datetime
    ) -> None:
        """The log comes newest first."""
        self.left: list[str] = []
        """What could not be reversed, and why."""
        self._memory = memory
        self._target = target
        self._now = now
        self._reason = f"{UNDID} {target.id}."
        this_undo = target.model_copy(update={"id": "", "undoes": target.id})
        self._undone = undone_by([this_undo, *log])
        self._latest: dict[str, Item] = {}
        self._added_by: dict[str, str] = {}
        self._successors: dict[str, set[str]] = defaultdict(set)
        for record in log:
            for step in record.steps:
                self._latest.setdefault(step.item.id, step.item)
                self._added_by[step.item.id] = record.id
                if isinstance(step.item, Entry):
                    for earlier in step.item.supersedes:
                        self._successors[earlier].add(step.item.id)

    def apply(self) -> None:
        for step in self._target.steps:
            if step.after:
                self._take_back(step.before, step.after)
        # Entries come back before the holds, which need them.
        for step in sorted(self._target.steps, key=lambda step: isinstance(step.item, Hold)):
            if step.before and not step.after:
                self._bring_back(step)
        marks = self._memory.marks
        marks.open_messages = sorted({*marks.open_messages, *self._target.settled})
        if self._target.id == f"dream-{marks.dreams}":
            self._memory.briefing.corrections = ""

    def _take_back(self, before: Item | None, after: Item) -> None:
        memory = self._memory
        present = memory.item(after.id)
        if present is None:
            if isinstance(after, Entry):
                self.left.append(f"{after.id} has left memory since.")
        elif _wording(present) != _wording(after):
            self.left.append(f"{after.id} stays as it is, because it was rewritten since.")
        elif before:
            memory.put(_reverted(present, before, after), self._reason)
        elif isinstance(present, Entry) and present.pinned > getattr(after, "pinned", False):
            self.left.append(f"{after.id} stays, because you pinned it since.")
        elif isinstance(present, Observation) and present.tier != getattr(after, "tier", None):
            self.left.append(f"{after.id} stays, because you changed its tier since.")
        elif isinstance(present, Entry):
            retirement = Retirement(
                entry=present, at=self._now, by=Author.OPERATOR, reason=self._reason
            )
            memory.retire(retirement)
        elif isinstance(present, Candidate) and isinstance(after, Candidate):
            later = [s for s in present.sightings if s not in after.sightings]
            if later:
                memory.put(present.but(sightings=later), self._reason)
            elif present.is_open or not after.is_open:  # A later rejection stands.
                memory.drop(present, self._reason)
        elif isinstance(present, Hold) and present == after:
            memory.drop(present, self._reason)

    def _bring_back(self, step: Step) -> None:
        item = step.item
        memory = self._memory
        if isinstance(item, Entry):
            self._restore(item)
        elif isinstance(item, Candidate):
            if not (memory.item(item.id) or candidates.find(memory, item.text) or self._twin(item)):
                memory.put(item.but(undone=step.action == Action.PROMOTED), self._reason)
        elif not memory.item(item.id):
            memory.put(item, self._reason)

    def _restore(self, entry: AnyEntry) -> None:
        if self._memory.item(entry.id):
            return
        if replacement := self._successor_in_memory(entry.id) or self._twin(entry):
            self.left.append(
                f"{entry.id} stays retired, because {replacement} has taken its place."
            )
            return
        origin = self._added_by[entry.id]
        if origin in self._undone and origin != self._target.id:
            self.left.append(f"{entry.id} stays retired, because you undid {origin}.")
            for earlier in map(self._latest.get, entry.supersedes):
                if isinstance(earlier, Entry):
                    self._restore(earlier)
        else:
            is_green = isinstance(entry, Observation) and entry.tier == Tier.GRN
            if is_green and self._target.author == Author.NIGHT_PASS:
                entry = entry.but(confirmed=self._now)  # Or it would expire again at once.
            self._memory.put(entry, self._reason)

    def _successor_in_memory(self, entry_id: str) -> str | None:
        waiting = sorted(self._successors[entry_id])
        while waiting:
            successor = waiting.pop()
            if self._memory.item(successor):
                return successor
            waiting += sorted(self._successors[successor])
        return None

    def _twin(self, item: AnyEntry | Candidate) -> str | None:
        entries = self._memory.entries()
        if isinstance(item, Candidate):
            return next((entry.id for entry in entries if same_text(entry.text, item.text)), None)
        return next((entry.id for entry in entries if are_twins(entry, item)), None)


def _wording(item: Item) -> str:
    return fold(item.file if isinstance(item, Skill) else item.text)


def _reverted(present: Item, before: Item, after: Item) -> Item:
    """Reverts an item field by field, so that a later pin, count or sighting is not lost."""
    values = {}
    for name in type(present).model_fields:
        old = getattr(before, name)
        new = getattr(after, name)
        now = getattr(present, name)
        if old == new:
            continue
        if name in _COUNTERS:
            values[name] = max(0, now - (new - old))
        elif now == new:
            values[name] = old
        elif name == "sightings":
            values[name] = [s for s in now if s in old or s not in new] or old
    return present.but(**values)
