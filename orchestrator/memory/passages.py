"""Cuts everything that recall can find into passages."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from orchestrator.home.history import Author
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.store import searchable_text
from orchestrator.memory import logs, page_file
from orchestrator.memory.entries import Entry, Memory, Observation, Retirement, Tier
from orchestrator.text import brief, decode, storable

PAGE = "page"
_DATE = r"\d{4}-\d\d-\d\d"
_STORED = re.compile(
    r"retired\.jsonl|diary\.md|archive/(retired-.*\.jsonl|diary-.*\.md)|days/....-..-..\.md|"
    + page_file.PATH.pattern
)
_HEADING = re.compile(r"#{1,6}[ \t]+(\S.*)")
_LONGEST_HEADING = 100
_SECTION = 2000
"""A longer section of a page is cut into several passages."""


@dataclass(frozen=True)
class Hit:
    id: str
    kind: str
    date: str
    text: str
    retired: str | None = None
    """The reason for its retirement, if it is retired."""
    section: str = ""
    """The heading that it stands under, if it is part of a page."""
    match: Literal["words", "weak", "meaning"] = "words"
    """Whether it holds enough of the query's words, too few, or is only close in meaning."""


class Stamp(NamedTuple):
    """What changes whenever a file does."""

    inode: int
    size: int
    changed_ns: int


def stored_files(folder: Path, only: Iterable[str] | None = None) -> dict[str, Stamp]:
    """Gives the files that grow with age: pages, retired entries, the diary and daily notes."""
    if only is None:
        only = [logs.RETIRED, logs.DIARY]
        for name in ("archive", "days", "pages"):
            with suppress(OSError), os.scandir(folder / name) as entries:
                only += [f"{name}/{entry.name}" for entry in entries]
    stamps = {}
    for name in filter(_STORED.fullmatch, only):
        with suppress(OSError):  # Thousands of these take much longer with Path.
            status = os.stat(f"{folder}/{name}")  # noqa: PTH116
            stamps[name] = Stamp(status.st_ino, status.st_size, status.st_ctime_ns)
    return {name: stamp for name, stamp in stamps.items() if storable(name) == name}


def in_file(folder: Path, name: str) -> dict[Hit, bool]:
    """Gives the passages of a stored file, and whether a wake may be shown each without asking."""
    try:
        saved = (folder / name).read_bytes()
    except OSError:  # The operator may be editing, and one file is no reason to find nothing.
        return {}
    if name.endswith(".jsonl"):
        records = logs.records_in(saved, Retirement)
        found = {_retired(record): _is_still_worth_knowing(record) for record in records}
    elif page := page_file.PATH.fullmatch(name):
        found = dict.fromkeys(_page(page[1], saved), True)
    elif name.startswith("days/"):
        found = dict.fromkeys(_notes(Path(name).stem, decode(saved)), False)
    else:
        found = dict.fromkeys(_diary(decode(saved)), False)
    return {
        replace(hit, text=storable(hit.text)): may_come_up
        for hit, may_come_up in found.items()
        if hit.text.strip()
    }


def with_context(hit: Hit) -> str:
    """Gives a passage's text, after the name and the heading if it is part of a page."""
    return f"{hit.id} {hit.section}\n{hit.text}" if hit.kind == PAGE else hit.text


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
        hits += map(of_entry, entries)
    hits.append(Hit("purpose", "purpose", day(memory.purpose.at), memory.purpose.text))
    return [hit for hit in hits if hit.text.strip()]


def of_entry(entry: Entry) -> Hit:
    return Hit(entry.id, _kind(entry), day(entry.at), entry.text)


def of_event(event: Event) -> Hit:
    if event.phase == Phase.ELSEWHERE:
        return Hit(event.label, f"imported {event.data.get('what')}", day(event.at), event.text)
    sender = event.data.get("sender")
    kinds: dict[str, str] = {
        Kind.MESSAGE: "operator's message",
        Kind.REVIEW: f"review by {event.data.get('account')}",
        Kind.REPLY: "creature's words",
        Kind.ACTION: "action" if event.phase == Phase.WAKE else f"{event.phase}'s command",
        Kind.HEARD: f"mail from {sender}" if sender else "watch",
        Kind.DREAM_ENDED: "dream",
        Kind.EVALUATION_ENDED: "evaluation",
    }
    return Hit(event.label, kinds[event.kind], day(event.at), searchable_text(event))


def day(moment: datetime) -> str:
    return moment.date().isoformat()


def _kind(entry: object) -> str:
    if isinstance(entry, Observation):
        return f"{entry.tier} observation"
    return type(entry).__name__.lower()


def _retired(record: Retirement) -> Hit:
    entry = record.entry
    return Hit(entry.id, _kind(entry), day(entry.at), entry.text, record.reason or "no reason")


def _is_still_worth_knowing(record: Retirement) -> bool:
    """Only what expired is. Any other entry was judged to be wrong, outdated or unwanted."""
    is_passing = isinstance(record.entry, Observation) and record.entry.tier == Tier.GRN
    return is_passing and record.by == Author.NIGHT_PASS


def _page(name: str, saved: bytes) -> Iterator[Hit]:
    """Cuts a page at its headings. Its date is left out, since a copy changes a file's time."""
    description, text = page_file.read(saved)
    if description not in text:
        yield Hit(name, PAGE, "", description)
    heading = ""
    lines: list[str] = []
    size = 0
    is_code = False
    for line in text.splitlines():
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        titled = None if is_code else _HEADING.match(line)
        for start in range(0, len(line) or 1, _SECTION):
            part = line[start : start + _SECTION]
            if (titled and not start) or size + len(part) > _SECTION:
                yield Hit(name, PAGE, "", "\n".join(lines).strip(), section=heading)
                lines = []
                size = 0
            if titled:
                heading = brief(titled[1], _LONGEST_HEADING)
            lines.append(part)
            size += len(part) + 1
    yield Hit(name, PAGE, "", "\n".join(lines).strip(), section=heading)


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
