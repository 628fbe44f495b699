"""observations.md: one fact a line, written tidily and read however a person left it."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from datetime import date

from orchestrator.memory.entries import Observation, Tier
from orchestrator.text import fold

_TITLE = "# Observations"
_HELP = (
    "<!-- One fact a line: RED, YLW or GRN, then the fact. Torpor adds the date and the id. "
    "Put [pinned] before the fact to keep every model from changing it. -->"
)
_UNREAD = "## Not understood"
TIERS = {"red": Tier.RED, "ylw": Tier.YLW, "yellow": Tier.YLW, "grn": Tier.GRN, "green": Tier.GRN}
_BULLET = r"(?:[-*+•\u2013]\s*|\d+[.)]\s+)"
_START = re.compile(
    rf"{_BULLET}?[*_\[(`]*(?P<tier>{'|'.join(TIERS)})[*_\])`:]*(?:\s+[-\u2013—:|]\s+|\s+)(?P<rest>.*)",
    re.IGNORECASE,
)
_FIELD = re.compile(
    r"(?:(?P<day>\d{4}-\d\d-\d\d)(?=[\s:])|\[(?P<id>o[1-9]\d{0,8})\]|(?P<pin>\[pinned\]|📌)):?\s*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Line:
    tier: Tier
    text: str
    day: date | None = None
    id: str | None = None
    pinned: bool = False


def write(observations: Iterable[Observation], unread: list[str]) -> str:
    lines = [_TITLE, "", _HELP, ""]
    for entry in observations:
        pin = "[pinned] " * entry.pinned
        lines.append(f"{entry.tier} {entry.at.date()} {pin}[{entry.id}] {entry.text}")
    if unread:
        lines += ["", _UNREAD, "", *unread]
    return "\n".join(lines) + "\n"


def numbered(observations: Iterable[Observation], unread: list[str]) -> list[tuple[int, str]]:
    """The lines that are no entry, each with the number that it has in the tidied file."""
    lines = write(observations, unread).count("\n") if unread else 0
    return list(enumerate(unread, lines - len(unread) + 1))


def read(text: str, whole: Container[str] = ()) -> tuple[list[Line], list[str]]:
    """The entries, and the lines that are none.

    A fact that is known to be `whole` is continued only by an indented line.
    """
    entries: list[Line] = []
    unread: list[str] = []
    may_continue = False
    for raw in text.split("\n"):
        line = fold(raw)
        start = _START.fullmatch(line)
        may_continue = may_continue and (raw[:1].isspace() or entries[-1].text not in whole)
        if start and not (may_continue and _is_wrapped(raw, line, entries[-1])):
            entry = _entry(TIERS[start["tier"].lower()], start["rest"])
            if entry.text:
                entries.append(entry)
            else:
                unread.append(line)
            may_continue = bool(entry.text)
        elif not line or line == _HELP or re.fullmatch(r"#+ .*|[-=*_]{3,}", line):
            may_continue = False
        elif may_continue and not re.match(rf"{_BULLET}(?<=\s)|<!--", line):
            entries[-1] = replace(entries[-1], text=f"{entries[-1].text} {line}")
        else:
            unread.append(line)
            may_continue = False
    return entries, unread


def _is_wrapped(raw: str, line: str, above: Line) -> bool:
    """Whether a line that begins with a colour is the rest of a sentence: "green on Fridays"."""
    word, _, rest = line.partition(" ")
    is_prose = word in ("red", "green", "yellow") and not _FIELD.match(rest)
    return (
        is_prose
        and not above.text.endswith((".", "!", "?"))
        and (raw[0].isspace() or rest[:1].islower())
    )


def _entry(tier: Tier, rest: str) -> Line:
    entry = Line(tier, rest)
    # The id comes last, so a fact that itself begins with a date or with [pinned] stays whole.
    while entry.id is None and (field := _FIELD.match(entry.text)):
        rest = entry.text[field.end() :]
        if field["day"]:
            try:
                day = date.fromisoformat(field["day"])
            except ValueError:
                break
            if entry.day:
                break
            entry = replace(entry, day=day, text=rest)
        elif field["id"]:
            entry = replace(entry, id=field["id"].lower(), text=rest)
        else:
            entry = replace(entry, pinned=True, text=rest)
    return entry
