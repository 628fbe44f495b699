"""Cuts everything in .self/ that recall can find into pieces the size of a hit."""

import os
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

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
    """The reason for its retirement, if it is retired."""


def past(folder: Path) -> list[Hit]:
    """Gives what grows with age: retired entries, the diary and daily notes, each oldest first."""
    # An entry that was retired, restored and retired again shows once, with its last reason.
    retired = list(map(_retired, logs.records(folder, logs.RETIRED, Retirement)))
    hits = list({(hit.id, hit.text): hit for hit in reversed(retired)}.values())
    for part in list(logs.newest_first(folder, logs.DIARY))[::-1]:
        hits += _diary(part)
    for path, text, _ in _files(folder, "days/????-??-??.md"):
        hits += _notes(path.stem, text)
    return [hit for hit in hits if hit.text.strip()]


def past_version(folder: Path) -> Hashable:
    """Gives a value that changes when a file of `past` does, in far less time than reading them."""
    stamps = {_stamp(folder / logs.RETIRED), _stamp(folder / logs.DIARY)}
    for name in ("archive", "days"):
        with suppress(OSError), os.scandir(folder / name) as entries:
            stamps.update(map(_stamp, entries))
    return frozenset(stamps)


def present(memory: Memory, folder: Path) -> list[Hit]:
    """Gives what is in force in memory, and the candidates that wait to be."""
    hits = [
        Hit(waiting.id, "unverified claim", day(waiting.sightings[-1].at), waiting.text)
        for waiting in memory.candidates.values()
    ]
    for path, text, changed in _files(folder, "skills/*/SKILL.md"):
        name = path.parent.name
        # A file's own time is that of the last copy, such as a restore.
        known = memory.skill(name)
        written = known.at if known else changed
        named_text = text if name in text else f"{name}: {text}"
        hits.append(Hit(name, "skill", day(written), named_text))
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


def _retired(record: Retirement) -> Hit:
    entry = record.entry
    return Hit(entry.id, _kind(entry), day(entry.at), entry.text, record.reason or "no reason")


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
            text = decode(path.read_bytes())
            changed = path.stat().st_mtime
        except OSError:  # The operator may be editing, and one file is no reason to find nothing.
            continue
        yield path, text, datetime.fromtimestamp(changed, UTC)


def _stamp(path: Path | os.DirEntry[str]) -> Hashable:
    try:
        status = path.stat()
    except OSError:
        return None
    return os.fspath(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
