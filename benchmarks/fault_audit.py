"""Checks what must hold in a home after the kills of faults.py."""

import re
import sqlite3
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from fault_model import Model

from orchestrator.clock import Clock
from orchestrator.creator import proposals
from orchestrator.dreaming.dream_log import dream_log
from orchestrator.home.disk import is_locked
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Records
from orchestrator.journal import inbox, payloads
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.views.spending import spending

PAUPER_CAP = 0.25


@dataclass(frozen=True)
class Audit:
    home: Home
    sandbox: str
    model: Model
    sent: dict[str, str]
    """The creature that each message was sent to, by the message's text."""
    reminders: dict[str, str]
    """The creature that each reminder was set for, by its text."""

    @property
    def creatures(self) -> list[CreaturePaths]:
        return [self.home.creature(name) for name in self.home.names()]

    def violations(self) -> Iterator[str]:
        for creature in self.creatures:
            with Records(creature, Clock()) as records:
                yield from (f"{creature.name}: {found}" for found in self._of_creature(records))
        yield from self._of_replies()
        yield from integrity(self.home.index)
        bill = spending(self.home, Clock(), 1, None)
        pauper = bill.by_creature.get("pauper")
        if pauper and pauper.usd > PAUPER_CAP:
            yield f"pauper spent {pauper.usd}"
        if bill.total_usd > bill.home_daily_cap_usd:
            yield f"the home spent {bill.total_usd}"
        with closing(open_sandbox(self.sandbox, self.home)) as sandbox:
            if left := sandbox.labelled({layout.HOME_LABEL: str(self.home.root)}):
                yield f"containers are left: {left}"

    def _of_creature(self, records: Records) -> Iterator[str]:
        yield from self._of_messages(records)
        yield from self._of_reminders(records)
        yield from self.model.outside.audit(records)
        yield from self._of_dreams(records)
        yield from self._of_git(records)
        if any(map(is_locked, records.creature.lock("life").parent.iterdir())):
            yield "a lock is still held"
        actions = records.journal.since(0, payloads.ToolCalled)
        if any(action.request == "$ touch never" and action.data["ran"] for action in actions):
            yield "a call from a broken reply ran"
        yield from integrity(records.creature.journal)

    def _of_messages(self, records: Records) -> Iterator[str]:
        waiting = {message.text for message in inbox.undelivered(records.journal)}
        for text, name in self.sent.items():
            if name != records.name or text in self.model.read:
                continue
            if text not in waiting:
                yield f"{text} was lost"
            elif name != "pauper":  # Its cap may keep it from reading.
                yield f"{text} was never delivered"

    def _of_replies(self) -> Iterator[str]:
        said = Counter[str]()
        for creature in self.creatures:
            with Records(creature, Clock()) as records:
                said.update(event.text for event in records.journal.since(0, payloads.CreatureSaid))
        for text in self.model.replies:
            if said[text] != 1:
                yield f"{text} is in the conversation {said[text]} times"

    def _of_reminders(self, records: Records) -> Iterator[str]:
        firings = records.journal.since(0, payloads.WatchChanged)
        fired = Counter(event.data["trigger"]["text"] for event in firings)
        heard = reminders_heard(records)
        for text, name in self.reminders.items():
            if name == records.name and (fired[text] != 1 or text not in heard):
                yield f"{text} fired {fired[text]} times, and was read: {text in heard}"

    def _of_dreams(self, records: Records) -> Iterator[str]:
        memory = records.memory.read()
        dreams = [dream for dream in dream_log(records.creature) if dream.outcome != "failed"]
        dreamed = [wake for dream in dreams for wake in dream.wakes]
        ended = list(records.journal.since(0, payloads.WakeEnded))
        owed = [
            e.wake
            for e in ended
            if e.id <= memory.marks.dreamed_through and (e.data["actions"] or e.data["messages"])
        ]
        if dreamed != owed:
            yield f"wakes {owed} were dreamed as {dreamed}"
        if [e.wake for e in ended] != list(range(1, len(ended) + 1)):
            yield "a wake has no end, or two"
        kept = [change.id for dream in dreams for change in dream.changes]
        if kept != list(memory.observations) or len(dreams) != memory.marks.dreams:
            yield "memory and the dream log disagree"

    def _of_git(self, records: Records) -> Iterator[str]:
        creature = records.creature
        log = git(creature, "log", "main", "--format=%an: %s")
        if "by hand" in log or "hand edit" in log:
            yield "a crash passed for the operator's work"
        merged = [p.id for p in proposals.proposals(records) if p.state == "merged"]
        if sorted(merged) != sorted(re.findall(r"operator: Merge (p\d+)", log)):
            yield "proposals and merges disagree"
        if complaints := git(creature, "fsck", "--strict", "--no-dangling", "--no-progress"):
            yield f"git fsck: {complaints}"
        if dirty := git(creature, "status", "--short"):
            yield f"files differ from the commit: {dirty}"


def reminders_heard(records: Records) -> set[str]:
    events = records.journal.since(0, payloads.Heard)
    return {event.data["trigger"]["text"] for event in events if "trigger" in event.data}


def git(creature: CreaturePaths, *arguments: str) -> str:
    command = ["git", "-C", str(creature.root), *arguments]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


def integrity(path: Path) -> Iterator[str]:
    with closing(sqlite3.connect(path)) as db:
        verdict = db.execute("PRAGMA integrity_check").fetchone()[0]
    if verdict != "ok":
        yield f"{path.name}: {verdict}"
