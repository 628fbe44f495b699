"""Cuts everything in .self/ that recall can find into pieces the size of a hit."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from orchestrator.memory import logs
from orchestrator.memory.entries import Memory, Observation, Retirement
from orchestrator.text import decode

_DATE = r"\d{4}-\d\d-\d\d"


@dataclass(frozen=True)
class Hit:
    id: str
    kind: str
    date: str
    text: str
    retired: str | None = None
    """Why, if it was."""


@dataclass(frozen=True)
class Past:
    """The text of the files that grow with age, oldest first. Quick to read, and slow to parse."""

    retired: tuple[str, ...]
    diary: tuple[str, ...]
    days: tuple[tuple[str, str], ...]

    @classmethod
    def read(cls, folder: Path) -> "Past":
        return cls(
            tuple(logs.newest_first(folder, logs.RETIRED))[::-1],
            tuple(logs.newest_first(folder, logs.DIARY))[::-1],
            tuple((path.stem, text) for path, text, _ in _files(folder, "days/????-??-??.md")),
        )

    def passages(self) -> list[Hit]:
        # An entry that was retired, restored and retired again shows once, with its last reason.
        retired = {(hit.id, hit.text): hit for part in self.retired for hit in _retired(part)}
        diary = [hit for part in self.diary for hit in _diary(part)]
        notes = [hit for date, text in self.days for hit in _notes(date, text)]
        return [hit for hit in [*retired.values(), *diary, *notes] if hit.text.strip()]


def present(memory: Memory, folder: Path) -> list[Hit]:
    """What is in force, or waiting to be."""
    hits = [
        Hit(waiting.id, "unverified claim", day(waiting.sightings[-1].at), waiting.text)
        for waiting in memory.candidates.values()
    ]
    for path, text, changed in _files(folder, "skills/*/SKILL.md"):
        name = path.parent.name
        hits.append(Hit(name, "skill", day(changed), text if name in text else f"{name}: {text}"))
    for entries in (memory.rules.values(), memory.observations.values()):
        hits += [Hit(entry.id, _kind(entry), day(entry.at), entry.text) for entry in entries]
    hits.append(Hit("purpose", "purpose", day(memory.purpose.at), memory.purpose.text))
    return [hit for hit in hits if hit.text.strip()]


def day(moment: datetime) -> str:
    return moment.date().isoformat()


def _kind(entry: object) -> str:
    if isinstance(entry, Observation):
        return f"{entry.tier} observation"
    return type(entry).__name__.lower()


def _retired(log: str) -> Iterator[Hit]:
    for line in log.split("\n"):
        with suppress(ValidationError):
            record = Retirement.model_validate_json(line)
            entry, reason = record.entry, record.reason or "No reason given."
            yield Hit(entry.id, _kind(entry), day(entry.at), entry.text, reason)


def _diary(text: str) -> Iterator[Hit]:
    undated, *parts = re.split(rf"(?m)^## ({_DATE}).*$", text)
    for date, part in zip(["", *parts[::2]], [undated, *parts[1::2]], strict=True):
        yield Hit("diary", "diary", date, part)


def _notes(date: str, text: str) -> Iterator[Hit]:
    untitled = re.sub(r"\A\s*# .*", "", text)
    for section in re.split(r"(?m)^## ", untitled):
        yield Hit(f"days/{date}.md", "daily note", date, section)


def _files(folder: Path, pattern: str) -> Iterator[tuple[Path, str, datetime]]:
    for path in sorted(folder.glob(pattern), key=str):
        try:
            text, changed = decode(path.read_bytes()), path.stat().st_mtime
        except OSError:  # The operator may be editing, and one file is no reason to find nothing.
            continue
        yield path, text, datetime.fromtimestamp(changed, UTC)
