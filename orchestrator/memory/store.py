"""Reads and changes a creature's memory. Every change is one commit that names its author."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from orchestrator.clock import Clock
from orchestrator.home.disk import write_file
from orchestrator.home.history import Author, History
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.snapshot import Snapshot
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import MemoryEdited
from orchestrator.journal.store import Journal
from orchestrator.memory import files, held_retirements, logs, provenance, set_aside, skill_folder
from orchestrator.memory.blanking import blank_what_is_new, recent_blanker
from orchestrator.memory.board import saved_file
from orchestrator.memory.changes import HAND_EDIT, ChangeRecord, Refusal, Step, steps_between
from orchestrator.memory.entries import (
    Basis,
    Citation,
    Entry,
    Memory,
    Observation,
    Purpose,
    Retirement,
    Rule,
    Skill,
    Tier,
)
from orchestrator.memory.hand_removals import hold_accidents
from orchestrator.memory.observation_edits import by_hand
from orchestrator.memory.page_undo import pages_at, undo_pages
from orchestrator.memory.pages import RECORD, Pages, parse_record
from orchestrator.settings.schema import MemorySettings
from orchestrator.text import brief, decode

FOLDER = ".self"
SET_ASIDE = set_aside.FOLDER
_COLD = ("archive/", "days/", "pages/")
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
    pages: Pages = field(default_factory=lambda: Pages(lambda _: None))
    skill_files: skill_folder.FileChanges = field(default_factory=dict)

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
        self._last_seen: Snapshot | None = None
        self._tidy_at = ""
        """The last commit whose files are known to say just what its record does."""
        self._parsed: dict[str, Memory] = {}
        """The record that was last read, by its commit."""

    def read(self) -> Memory:
        with self._history.exclusive():
            memory, _ = self._catch_up()
            self._follower(memory)
            return memory

    def pages(self, *, as_last_read: bool = False) -> Pages:
        """Gives the pages. `as_last_read` saves looking for hand edits right after a `read`."""
        if not (as_last_read and self._last_seen):
            self.read()
        assert self._last_seen is not None
        return _pages_in(self._last_seen)

    def undo_files(self, change: MemoryChange, target: ChangeRecord) -> list[str]:
        """Reverses what only the history knows: the texts of pages, and the files of skills."""
        change.skill_files = skill_folder.undone(
            change.before, change.memory, target, self._history
        )
        return undo_pages(change.pages, target, self._history)

    def recorded(self) -> Memory:
        """Gives the memory as Torpor last wrote it.

        It takes no lock and does not look for hand edits, so it is quick enough for planning.
        """
        record = Snapshot(self.folder / provenance.FOLDER)
        try:
            return provenance.read({provenance.FOLDER + name: record[name] for name in record})
        except provenance.Damaged:
            return provenance.read(self._history.files(self._history.head(), FOLDER))

    def recorded_pages(self) -> Pages:
        """Gives the pages as Torpor last wrote them, with no lock and no look for hand edits."""
        try:
            parse_record(saved_file(self.folder, RECORD) or b"{}")
        except provenance.Damaged:
            return pages_at(self._history, self._history.head())
        return Pages(partial(saved_file, self.folder))

    @contextmanager
    def change(self, author: Author, message: str) -> Iterator[MemoryChange]:
        """Commits what the block does to the memory, or nothing if it raises."""
        with self._history.exclusive():
            memory, present = self._catch_up()
            change = MemoryChange(memory, author, message, pages=_pages_in(present))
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
        present = Snapshot(self.folder, _COLD, self._last_seen)
        self._last_seen = present
        is_deleted = not present
        edits = self._edits(present)
        screening = set_aside.Screening(self.folder, self._history, present, edits)
        self._correct(screening.of_the_record(), present)
        memory = self._read_record(present)
        is_tidy = self._tidy_at == self._history.head()
        if edits or (not is_tidy and files.to_files(memory, present)):
            screening.edits = self._edits(present)
            self._correct(screening.of_the_rest(memory), present)
            self._take_edits(memory, present, is_deleted)
        self._note_as_tidy(memory)
        self._expire(memory, present)
        return memory, present

    def _read_record(self, present: Snapshot) -> Memory:
        """Parses the record once for each commit. Edits of it must have been undone first."""
        head = self._history.head()
        if head not in self._parsed:
            self._parsed = {head: provenance.read(present)}
        return self._parsed[head].clone()

    def _note_as_tidy(self, memory: Memory) -> None:
        # The record lacks the lines that are not understood, so their file is read each time.
        self._tidy_at = "" if memory.unread else self._history.head()

    def _edits(self, present: Snapshot) -> dict[str, bytes | None]:
        in_repository = self._history.hand_edits(FOLDER, present)
        return {path.removeprefix(f"{FOLDER}/"): data for path, data in in_repository.items()}

    def _correct(self, corrections: Iterable[set_aside.Correction], present: Snapshot) -> None:
        """Puts Torpor's versions of files back, once those that were found are safely kept."""
        corrections = list(corrections)
        kept: dict[str, bytes | None] = {
            c.kept_as: present[c.path] for c in corrections if c.kept_as
        }
        if kept:
            self._write(kept, Author.HOST, "Set aside what is no hand edit", present)
        # The record comes last, so that after a crash it still shows what happened to the folder.
        for correction in sorted(corrections, key=lambda c: c.path == provenance.STATE):
            if correction.content is None:
                (self.folder / correction.path).unlink(missing_ok=True)
            else:
                write_file(self.folder / correction.path, correction.content)
            present.follow({correction.path: correction.content})

    def _take_edits(self, memory: Memory, present: Snapshot, is_deleted: bool) -> None:
        now = self._clock.now()
        wiped: list[type[Entry]] = [Observation, Rule, Skill]
        if not is_deleted:
            wiped = self._wiped(memory, present)
        edits = self._edits(present)
        if edits:  # They are committed as they were saved, so that tidying can lose nothing.
            self._write(edits, Author.OPERATOR, "Edit memory by hand", present)
        tidying = MemoryChange(memory, Author.OPERATOR, HAND_EDIT, pages=_pages_in(present))
        tidying.pages.take_edits(edits, now)
        retired = logs.records(self.folder, logs.RETIRED, Retirement)
        purposes = logs.purposes(self.folder)
        files.take_edits(memory, present, now, self.cite_operator, retired, purposes)
        if is_deleted:
            for entry in list(memory.observations.values()):
                memory.retire(by_hand(entry, now, "Removed by hand."))
        hold_accidents(tidying.before, memory, self._settings.hold_share, wiped)
        tidying.skill_files = skill_folder.rescued(memory, edits, self._history)
        if any(path.startswith("days/") for path in edits):
            memory.marks.stirred = memory.marks.stirred or now
        self._commit(tidying, present)

    def _wiped(self, memory: Memory, present: Snapshot) -> list[type[Entry]]:
        """Gives the kinds of entry whose folder is gone, or whose file of several is now empty."""
        folders: dict[str, type[Entry]] = {"rules": Rule, "skills": Skill}
        wiped = [kind for name, kind in folders.items() if not (self.folder / name).is_dir()]
        saved = present.get(files.OBSERVATIONS, b"")
        if len(memory.observations) > 1 and not files.tidy(decode(saved)):
            wiped.append(Observation)
        return wiped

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
        blanked = None if change.author == Author.OPERATOR else recent_blanker(self._journal)
        if blanked:
            blank_what_is_new(change.before, memory, blanked)
            change.pages.blank(blanked)
            change.message = blanked(change.message)
        steps = change.steps()
        if steps or change.pages.steps or change.refused or change.id or change.undoes:
            change.logged = self._record(change, steps)
            appends[logs.CHANGES] = logs.line(change.logged)
        if memory.retired:
            appends[logs.RETIRED] = "".join(map(logs.line, memory.retired))
        changes = files.to_files(memory, present) | provenance.write(memory, present)
        changes |= change.pages.changed_files() | change.skill_files
        if change.message != HAND_EDIT:  # What the operator has left in a folder stays.
            changes |= skill_folder.orphaned(change.before, memory, present)
        for name, text in appends.items():
            changes |= logs.appended(present, name, blanked(text) if blanked else text)
        lines = [f"{s.action} {s.item.id}: {brief(s.item.text, 80)}" for s in steps[:50]]
        has_skills = any(isinstance(step.item, Skill) for step in steps)
        if change.logged and (change.logged.pages or has_skills):
            lines += [f"{step.action} page {step.name}" for step in change.logged.pages[:50]]
            lines += ["", f"Change: {change.logged.id}"]  # An undo finds the commit by this.
        if changes:
            self._write(changes, change.author, "\n".join([change.message, "", *lines]), present)
        self._note_as_tidy(memory)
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
            pages=list(change.pages.steps.values()),
        )

    def _write(
        self, changes: dict[str, bytes | None], author: Author, message: str, present: Snapshot
    ) -> None:
        in_repository = {f"{FOLDER}/{path}": data for path, data in changes.items()}
        self._history.commit(in_repository, author, message.strip())
        present.follow(changes)


def _pages_in(present: Snapshot) -> Pages:
    def load(path: str) -> bytes | None:
        try:
            return present.get(path)
        except FileNotFoundError:  # A page is read late, and the operator has deleted it since.
            return None

    return Pages(load)
