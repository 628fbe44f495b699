"""What was read from another system's agent, and the parsing of its dates and long texts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from orchestrator.memory.entries import Tier
from orchestrator.memory.skill_source import SkillFolder

_DAY = re.compile(r"(?<!\d)(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_SPELLED = ("%B %d %Y", "%d %B %Y", "%b %d %Y", "%d %b %Y")
_CALENDAR = re.compile(
    r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)"
    r"(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember|day|sday|nesday|rsday|urday)?\b"
    r"|(?<=\d)(?:st|nd|rd|th|t|z)|\(dream #\d+\)|\butc\b",
    re.IGNORECASE,
)
_EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)
_LATEST = datetime(2999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Item:
    """A text, and where it stood."""

    text: str
    at: datetime
    file: str
    line: int = 0
    tier: Tier = Tier.YLW
    pinned: bool = False
    name: str = ""
    """The heading of a section."""


@dataclass(frozen=True)
class PastEvent:
    """Something from the agent's past that goes into the journal, for recall to find."""

    at: datetime
    what: str
    text: str


@dataclass
class ParsedAgent:
    system: str
    purpose: list[Item] = field(default_factory=list)
    observations: list[Item] = field(default_factory=list)
    rules: list[Item] = field(default_factory=list)
    skills: list[SkillFolder] = field(default_factory=list)
    """The agent's own come first."""
    candidates: list[Item] = field(default_factory=list)
    """The most trusted candidates come first."""
    notes: list[Item] = field(default_factory=list)
    diary: list[Item] = field(default_factory=list)
    briefing: list[Item] = field(default_factory=list)
    history: list[Iterable[PastEvent]] = field(default_factory=list)
    """The history is read only when it is used, since it may not fit in memory."""
    settings: dict[str, Any] = field(default_factory=dict)
    workspace: str | None = None
    pages: list[Item] = field(default_factory=list)
    """Whole files. The most important come first."""


def day_in(text: str) -> datetime | None:
    """Finds a date in a heading or a file's name, but no ambiguous one such as 01/02/2026."""
    with suppress(ValueError):
        if found := _DAY.search(text):
            return parse_time(date(*map(int, found.groups())).isoformat())
    unpunctuated = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|[,.]", " ", text[:60])
    words = " ".join(unpunctuated.split()[-3:])
    if not words[-4:].isdigit():
        return None
    for spelling in _SPELLED:
        with suppress(ValueError):
            return parse_time(datetime.strptime(words, spelling).date().isoformat())  # noqa: DTZ007
    return None


def is_only_a_day(heading: str) -> bool:
    return day_in(heading) is not None and not re.search(r"[^\W\d]", _CALENDAR.sub("", heading))


def parse_time(value: object) -> datetime | None:
    """Parses ISO 8601 (UTC unless it says otherwise), or seconds or milliseconds since 1970."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float) or re.fullmatch(r"\d{9,13}(\.\d+)?", str(value)):
            seconds = float(str(value))
            if seconds > 1e11:  # So large a number counts milliseconds.
                seconds /= 1000
            found = datetime.fromtimestamp(seconds, UTC)
        else:
            found = datetime.fromisoformat(str(value).strip().upper().removesuffix(" UTC"))
        found = found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
        return found if _EARLIEST < found < _LATEST else None
    return None


def split_text(text: str, limit: int) -> Iterator[str]:
    """Cuts a text at the end of a paragraph, a sentence or a word, whichever is late enough."""
    start = 0
    while len(text) - start > limit:
        window = text[start : start + limit + 1]
        cuts = (window.rfind(end) + len(end.rstrip()) for end in ("\n\n", "\n", ". ", "; ", " "))
        cut = next((cut for cut in cuts if limit // 3 < cut <= limit), limit)
        if piece := window[:cut].strip():
            yield piece
        start += cut
    if rest := text[start:].strip():
        yield rest
