"""Finds the changed files of .self/ that must not be taken as the operator's edits.

Such a file is kept under set-aside/, in a folder that says why, and Torpor's version returns.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from orchestrator.home.history import Changes, History
from orchestrator.memory import files, logs, observations_file, provenance, skill_file
from orchestrator.memory.entries import Memory, Observation, Retirement, Skill, number_of
from orchestrator.text import assumed_encoding, decode, fold

FOLDER = "set-aside/"
COPIED = f"{FOLDER}copied/"
NOT_UNICODE = f"{FOLDER}not-unicode/"

_LOG = re.compile(r"[^/]+\.jsonl|diary\.md|DREAMS\.md|(?:archive|days)/[^/]+\.(?:md|jsonl)")
_LOG_OR_PAGE = re.compile(rf"{_LOG.pattern}|pages/[^/]+\.md")
_NUMBERED_RULE = re.compile(r"rules/r\d+\.md")
_DREAMS_NOTES = re.compile(rb"## \d\d:\d\d, dream \d")
_DREAMS_SKILL = re.compile(rb'---\nname: ".*"\ndescription: ".*"\n---\n\n')
_HAS_AN_ID = re.compile(r"\[o\d+\]")


@dataclass(frozen=True)
class Correction:
    path: str
    content: bytes | None
    """What the file is to hold instead, or None if it is to go."""
    kept_as: str | None = None
    """Where the version that was found is kept."""


@dataclass
class Screening:
    """Judges the files of one memory folder against its last commit."""

    folder: Path
    history: History
    present: Mapping[str, bytes]
    edits: Changes
    """What differs from the last commit, by path in the folder."""

    def of_the_record(self) -> Iterator[Correction]:
        """Undoes edits of provenance/, and what a replaced or deleted folder did to the logs."""
        whole_folder = provenance.STATE in self.edits
        for path, saved in self.edits.items():
            if path.startswith(provenance.FOLDER):
                kept_as = FOLDER + path.removeprefix(provenance.FOLDER)
                yield Correction(path, self._committed(path), kept_as if saved else None)
            elif whole_folder and saved is None and not files.holds_an_entry(path):
                yield Correction(path, self._committed(path))
            elif whole_folder and saved is not None and _LOG_OR_PAGE.fullmatch(path):
                yield Correction(path, self._committed(path), COPIED + path)

    def of_the_rest(self, memory: Memory) -> Iterator[Correction]:
        """Keeps aside what is not in a Unicode encoding, and what came by a copy."""
        tidied = files.to_files(memory, self.present)
        for path in sorted({*self.edits, *tidied}):
            is_read = path in tidied or _LOG.fullmatch(path)
            if not is_read or path not in self.present:
                continue
            if assumed_encoding(self.present[path]):
                yield Correction(path, self._instead_of_a_guess(path, tidied), NOT_UNICODE + path)
            elif path not in self.edits:
                continue
            elif path == files.OBSERVATIONS:
                if self._has_copied_lines(memory):
                    yield Correction(path, self._with_new_lines_only(), COPIED + path)
            elif self._is_copied(path, memory):
                yield Correction(path, self._committed(path), COPIED + path)

    def _instead_of_a_guess(self, path: str, tidied: Changes) -> bytes:
        """Gives Torpor's version of a file. Only a new file, which alters nothing, is guessed."""
        known = self._committed(path) if path in self.edits else tidied.get(path)
        return decode(self.present[path]).encode() if known is None else known

    def _is_copied(self, path: str, memory: Memory) -> bool:
        """Tells whether Torpor wrote this file, at a time of which the memory knows nothing."""
        saved = self.present[path]
        if not _looks_like_torpors(path, saved):
            return False
        is_left_over = self._committed(path) is None and self._predates_the_record(path)
        if not (is_left_over or self._came_by_a_copy(path)):
            return False
        return bool(_LOG.fullmatch(path)) or not self._has_a_known_author(path, memory)

    def _came_by_a_copy(self, path: str) -> bool:
        # A backup that is copied over a repository leaves the newer objects in it.
        return self._record_is_replaced or self.history.once_committed(self.present[path])

    def _predates_the_record(self, path: str) -> bool:
        """Torpor takes in every file before it writes its record, so this record is a copy."""
        written = (self.folder / path).stat().st_mtime_ns
        return written < self._record_arrived

    def _has_a_known_author(self, path: str, memory: Memory) -> bool:
        text = files.tidy(decode(self.present[path]))
        if path == files.PURPOSE:
            purposes = [memory.purpose, *logs.purposes(self.folder)]
            return fold(files.purpose_in(text)) in {fold(purpose.text) for purpose in purposes}
        entries = [*memory.entries(), *(retirement.entry for retirement in self._retired)]
        return fold(text) in {fold(e.file if isinstance(e, Skill) else e.text) for e in entries}

    def _has_copied_lines(self, memory: Memory) -> bool:
        """Tells whether observations.md came by a copy, with lines that this memory never had."""
        text = files.tidy(decode(self.present[files.OBSERVATIONS]))
        newest = observations_file.written_up_to(text) or 0
        is_from_later = newest > memory.marks.last_ids.get("o", 0)
        if not (is_from_later or self._came_by_a_copy(files.OBSERVATIONS)):
            return False
        entries = [*memory.entries(), *(retirement.entry for retirement in self._retired)]
        known = {entry.text for entry in entries if isinstance(entry, Observation)}
        lines, _ = observations_file.read(text, known)
        return any(
            line.id and number_of(line.id) <= newest and line.text not in known for line in lines
        )

    def _with_new_lines_only(self) -> bytes:
        """Gives the committed observations.md, with the lines that a person added to the copy."""
        committed = self._committed(files.OBSERVATIONS) or b""
        ours = set(decode(committed).splitlines())
        added = [
            f"\n{line}\n"
            for line in decode(self.present[files.OBSERVATIONS]).splitlines()
            if line not in ours
            and not _HAS_AN_ID.search(line)
            and observations_file.written_up_to(line) is None
        ]
        return committed + "".join(added).encode()

    def _committed(self, path: str) -> bytes | None:
        return self.history.file(f"{self.folder.name}/{path}")

    def __post_init__(self) -> None:
        record = self.folder / provenance.STATE
        self._record_arrived = record.stat().st_ctime_ns if record.exists() else 0
        self._record_is_replaced = bool(self.edits.get(provenance.STATE))

    @cached_property
    def _retired(self) -> list[Retirement]:
        return list(logs.records(self.folder, logs.RETIRED, Retirement))


def _looks_like_torpors(path: str, saved: bytes) -> bool:
    """Tells whether a file has the name and the layout in which Torpor writes a model's words."""
    if path.startswith("days/"):
        return bool(_DREAMS_NOTES.match(saved))
    if skill_file.PATH.fullmatch(path):
        return bool(_DREAMS_SKILL.match(saved))
    if path == files.PURPOSE:
        return saved.startswith(b"# Purpose\n\n")
    return path.startswith("archive/") or bool(_NUMBERED_RULE.fullmatch(path))
