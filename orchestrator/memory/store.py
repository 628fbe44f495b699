"""Reads and changes a creature's memory. Every change is one commit that names its author."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from orchestrator.clock import Clock
from orchestrator.home.disk import write_file
from orchestrator.home.events import Kind, Phase
from orchestrator.home.history import Author, History
from orchestrator.home.journal import Journal
from orchestrator.home.paths import Creature
from orchestrator.home.settings import MemorySettings
from orchestrator.memory import files, logs
from orchestrator.memory.entries import Basis, Citation, Memory, Purpose, Retirement, Tier
from orchestrator.text import brief

FOLDER = ".self"
_RECORD = f"{FOLDER}/{files.PROVENANCE}"


def first_memory(purpose: str, now: datetime) -> dict[str, bytes]:
    """A newborn's files, by path in its folder."""
    text = files.tidy(purpose)
    memory = Memory(purpose=Purpose(text=text, at=now, author=Author.OPERATOR, operator_text=text))
    written = {**files.to_files(memory, {}), logs.DREAMS: b"", logs.DIARY: b""}
    return {f"{FOLDER}/{path}": data or b"" for path, data in written.items()}


@dataclass
class Change:
    memory: Memory
    message: str
    appends: dict[str, str] = field(default_factory=dict)
    """Text to add to the logs, by file name."""


class MemoryStore:
    def __init__(
        self,
        creature: Creature,
        history: History,
        journal: Journal,
        settings: MemorySettings,
        clock: Clock,
    ) -> None:
        self.folder = creature.memory
        self._history = history
        self._journal = journal
        self._settings = settings
        self._clock = clock
        self._files: dict[str, bytes] = {}

    def read(self) -> Memory:
        with self._history.exclusive():
            return self._catch_up()

    def recorded(self) -> Memory:
        """As Torpor last wrote it, without a look for hand edits. Quick, for planning."""
        try:
            return files.recorded((self.folder / files.PROVENANCE).read_bytes())
        except (files.Damaged, FileNotFoundError):
            return files.recorded(self._history.file(_RECORD))

    @contextmanager
    def change(self, author: Author, message: str) -> Iterator[Change]:
        """Commits what the block does to the memory, or nothing if it raises."""
        with self._history.exclusive():
            change = Change(self._catch_up(), message)
            yield change
            self._commit(change, author)

    def _catch_up(self) -> Memory:
        """Takes in what happened without us: the operator's edits, and the passing of time."""
        now = self._clock.now()
        self._files = self._history.on_disk(FOLDER)
        edits = self._history.hand_edits(FOLDER, self._files)
        # The record of origins and marks is Torpor's own, and an edit to it is undone.
        record = self._history.file(_RECORD) if _RECORD in edits else self._files[files.PROVENANCE]
        memory = files.recorded(record)
        if _RECORD in edits:
            write_file(self.folder / files.PROVENANCE, record)
            self._files[files.PROVENANCE] = record
        if edits := {path: data for path, data in edits.items() if path != _RECORD}:
            # The bytes as they were saved, so that tidying them can lose nothing.
            self._history.commit(edits, Author.OPERATOR, "Edit memory by hand")
        retired = logs.records(self.folder, logs.RETIRED, Retirement)
        memory = files.with_edits(memory, self._files, now, self._cite_edit, retired)
        self._commit(Change(memory, "Tidy the hand edit, and record its origin"), Author.OPERATOR)

        lifetime = timedelta(hours=self._settings.green_hours)
        reason = f"GRN entries expire after {self._settings.green_hours:g} hours."
        for entry in list(memory.observations.values()):
            if entry.tier == Tier.GRN and not entry.pinned and now - entry.confirmed >= lifetime:
                memory.retire(Retirement(entry=entry, at=now, by=Author.NIGHT_PASS, reason=reason))
        if memory.retired:
            self._commit(Change(memory, "Expire passing details"), Author.NIGHT_PASS)
        return memory

    def _cite_edit(self, text: str) -> Citation:
        event = self._journal.append(Phase.OPERATOR, Kind.EDIT, text)
        return Citation(event=event.label, quote=brief(text, 500), basis=Basis.OPERATOR)

    def _commit(self, change: Change, author: Author) -> None:
        memory, appends = change.memory, dict(change.appends)
        if memory.retired:
            appends[logs.RETIRED] = "".join(f"{r.model_dump_json()}\n" for r in memory.retired)
        changes = files.to_files(memory, self._files)
        for name, text in appends.items():
            changes |= logs.appended(self._files, name, text)
        if not changes:
            return
        in_repository = {f"{FOLDER}/{path}": data for path, data in changes.items()}
        self._history.commit(in_repository, author, change.message)
        memory.retired = []
        merged = self._files | changes
        self._files = {path: data for path, data in merged.items() if data is not None}
