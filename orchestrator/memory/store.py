"""Reads and changes a creature's memory. Every change is one commit that names its author."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from orchestrator.clock import Clock
from orchestrator.home.disk import write_file
from orchestrator.home.history import Author, History
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.snapshot import Snapshot
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import MemoryEdited
from orchestrator.journal.store import Journal
from orchestrator.memory import files, held_retirements, logs, provenance
from orchestrator.memory.changes import ChangeRecord, Refusal, Step, steps_between
from orchestrator.memory.entries import Basis, Citation, Memory, Purpose, Retirement, Tier
from orchestrator.settings.schema import MemorySettings
from orchestrator.text import brief

FOLDER = ".self"
SET_ASIDE = "set-aside/"
_COLD = ("archive/", "days/")
_PREFIXES = {Author.NIGHT_PASS: "expiry", Author.DREAM: "failed-dream"}
"""A night pass and a dream that ends well bring their own ids."""


def first_memory(purpose: str, now: datetime) -> dict[str, bytes]:
    """Gives the memory files of a newborn creature, by their paths in its folder."""
    text = files.tidy(purpose)
    memory = Memory(purpose=Purpose(text=text, at=now, author=Author.OPERATOR, operator_text=text))
    written = files.to_files(memory, {}) | provenance.write(memory, {})
    written |= {logs.DREAMS: b"", logs.DIARY: b""}
    return {f"{FOLDER}/{path}": data or b"" for path, data in written.items()}


@dataclass
class MemoryChange:
    memory: Memory
    author: Author
    message: str
    id: str | None = None
    """Its id in the log. Without one, it gets the author's next if there is anything to log."""
    appends: dict[str, str] = field(default_factory=dict)
    """Text to add, by file name."""
    refused: list[Refusal] = field(default_factory=list)
    settled: list[int] = field(default_factory=list)
    undoes: str | None = None
    logged: ChangeRecord | None = None
    """The record in the log, which is set once the change is committed."""

    def __post_init__(self) -> None:
        self.before = self.memory.clone()

    def steps(self) -> list[Step]:
        held_retirements.drop_outdated(self.memory)
        return steps_between(self.before, self.memory, undoing=self.undoes is not None)


class MemoryStore:
    def __init__(
        self,
        creature: CreaturePaths,
        history: History,
        journal: Journal,
        settings: MemorySettings,
        clock: Clock,
        follower: Callable[[Memory], None],
    ) -> None:
        """The `follower` sees the memory after each reading and each change."""
        self.folder = creature.memory
        self._history = history
        self._journal = journal
        self._settings = settings
        self._clock = clock
        self._follower = follower

    def read(self) -> Memory:
        with self._history.exclusive():
            memory, _ = self._catch_up()
            self._follower(memory)
            return memory

    def recorded(self) -> Memory:
        """Gives the memory as Torpor last wrote it.

        It takes no lock and does not look for hand edits, so it is quick enough for planning.
        """
        record = Snapshot(self.folder / provenance.FOLDER)
        try:
            return provenance.read({provenance.FOLDER + name: record[name] for name in record})
        except provenance.Damaged:
            return provenance.read(self._history.files(self._history.head(), FOLDER))

    @contextmanager
    def change(self, author: Author, message: str) -> Iterator[MemoryChange]:
        """Commits what the block does to the memory, or nothing if it raises."""
        with self._history.exclusive():
            memory, present = self._catch_up()
            change = MemoryChange(memory, author, message)
            yield change
            self._commit(change, present)
            self._follower(memory)

    def log(self, holding: str | Sequence[str] = "") -> Iterator[ChangeRecord]:
        """Yields the changes, newest first. With `holding`, only those that have such a text."""
        return logs.records(self.folder, logs.CHANGES, ChangeRecord, holding)

    def holds_a_secret(self, texts: list[str]) -> bool:
        return any(self._journal.redact(text) != text for text in texts)

    def cite_operator(self, text: str) -> Citation:
        """Puts the operator's words on record."""
        event = self._journal.append(Phase.OPERATOR, MemoryEdited, text)
        return Citation(event=event.label, quote=brief(text, 500), basis=Basis.OPERATOR)

    def _catch_up(self) -> tuple[Memory, Snapshot]:
        """Takes in what happened without us: the operator's edits, and the passing of time."""
        now = self._clock.now()
        present = Snapshot(self.folder, _COLD)
        in_repository = self._history.hand_edits(FOLDER, present)
        edits = {path.removeprefix(f"{FOLDER}/"): data for path, data in in_repository.items()}
        edits = self._protect_provenance(edits, present)
        memory = provenance.read(present)
        if edits:  # They are committed as they were saved, so that tidying can lose nothing.
            self._write(edits, Author.OPERATOR, "Edit memory by hand", present)
        if edits or files.to_files(memory, present):
            tidying = MemoryChange(memory, Author.OPERATOR, "Take in a hand edit")
            retired = logs.records(self.folder, logs.RETIRED, Retirement)
            files.take_edits(memory, present, now, self.cite_operator, retired)
            if any(path.startswith("days/") for path in edits):
                memory.marks.stirred = memory.marks.stirred or now
            self._commit(tidying, present)
        self._expire(memory, present)
        return memory, present

    def _protect_provenance(
        self, edits: dict[str, bytes | None], present: Snapshot
    ) -> dict[str, bytes | None]:
        """Undoes any edit of provenance/, which is Torpor's own, and keeps the edit aside."""
        for path in [path for path in edits if path.startswith(provenance.FOLDER)]:
            if saved := edits.pop(path):
                edits[SET_ASIDE + path.removeprefix(provenance.FOLDER)] = saved
            record = self._history.file(f"{FOLDER}/{path}")
            if record is None:
                (self.folder / path).unlink(missing_ok=True)
            else:
                write_file(self.folder / path, record)
            present.follow({path: record})
        return edits

    def _expire(self, memory: Memory, present: Snapshot) -> None:
        now = self._clock.now()
        hours = self._settings.green_hours
        passing = (e for e in memory.observations.values() if e.tier == Tier.GRN and not e.pinned)
        if expired := [e for e in passing if now - e.confirmed >= timedelta(hours=hours)]:
            change = MemoryChange(memory, Author.NIGHT_PASS, "Expire passing details")
            reason = f"GRN entries expire after {hours:g} hours."
            for entry in expired:
                memory.retire(Retirement(entry=entry, at=now, by=change.author, reason=reason))
            self._commit(change, present)

    def _commit(self, change: MemoryChange, present: Snapshot) -> None:
        memory = change.memory
        appends = dict(change.appends)
        steps = change.steps()
        if steps or change.refused or change.id or change.undoes:
            change.logged = self._record(change, steps)
            appends[logs.CHANGES] = logs.line(change.logged)
        if memory.retired:
            appends[logs.RETIRED] = "".join(map(logs.line, memory.retired))
        changes = files.to_files(memory, present) | provenance.write(memory, present)
        for name, text in appends.items():
            changes |= logs.appended(present, name, text)
        lines = [f"{s.action} {s.item.id}: {brief(s.item.text, 80)}" for s in steps[:50]]
        if changes:
            self._write(changes, change.author, "\n".join([change.message, "", *lines]), present)
        memory.retired = []
        memory.remarks = {}

    def _record(self, change: MemoryChange, steps: list[Step]) -> ChangeRecord:
        now = self._clock.now()
        marks = change.memory.marks
        if change.author not in (Author.NIGHT_PASS, Author.REFLECTION):
            marks.stirred = marks.stirred or now
        prefix = _PREFIXES.get(change.author, change.author.lower())
        return ChangeRecord(
            id=change.id or change.memory.new_id(f"{prefix}-"),
            at=now,
            author=change.author,
            title=change.message.partition("\n")[0],
            steps=steps,
            refused=change.refused,
            settled=change.settled,
            undoes=change.undoes,
        )

    def _write(
        self, changes: dict[str, bytes | None], author: Author, message: str, present: Snapshot
    ) -> None:
        in_repository = {f"{FOLDER}/{path}": data for path, data in changes.items()}
        self._history.commit(in_repository, author, message.strip())
        present.follow(changes)
