"""Writes observations.md tidily, one fact a line, and reads it however a person left it."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date

from orchestrator.memory.entries import Observation, Tier, number_of
from orchestrator.text import fold

_TITLE = "# Observations"
_HELP = (
    "<!-- One fact a line: RED, YLW or GRN, then the fact. Torpor adds the date and the id. "
    "Put [pinned] before the fact to keep every model from changing it. Written up to o{}. -->"
)
_HELP_AS_SAVED = re.compile(r"(?m)^<!--\sOne\sfact\sa\sline:[^<>]{0,400}?(?:o(\d{1,9})\.\s+)?-->")
_UNREAD = "## Not understood"
TIERS = {"red": Tier.RED, "ylw": Tier.YLW, "yellow": Tier.YLW, "grn": Tier.GRN, "green": Tier.GRN}
_TIER = rf"[*_\[(`]*(?P<tier>{'|'.join(TIERS)})(?P<close>[*_\])`:]*)"
_BULLET = r"(?:[-*+•\u2013]\s*|\d+[.)]\s+)"
_BOX = r"(?:\[[ x]\] )?"
_DAY = r"\d{4}-\d\d-\d\d"
_ID = r"o[1-9]\d{0,8}"
_START = re.compile(
    rf"(?:> ?)?{_BULLET}?{_BOX}(?P<fields>(?:(?:{_DAY}|\[{_ID}\]) ){{0,2}}){_TIER}"
    r"(?P<gap> [-\u2013—:|] | |(?<=:))(?P<rest>.*)",
    re.IGNORECASE,
)
_FIELD = re.compile(
    rf"(?:(?P<day>{_DAY})(?=[\s:])|\[(?P<id>{_ID})\]|(?P<pin>\[pinned\]|📌)):?\s*", re.IGNORECASE
)
_ITEM = re.compile(rf"{_BULLET}(?<=\s){_BOX}", re.IGNORECASE)
_TIER_HEADING = re.compile(rf"#* ?{_TIER}", re.IGNORECASE)
_LAYOUT = re.compile(rf"|{_TITLE}|{_UNREAD}|[-=*_]{{3,}}|\|[-:| ]+|\| ?(?i:tier) ?\|.*")
_FROM_PROMPT = re.compile(rf"(?:- )?(\[{_ID}\]) \((RED|YLW|GRN), ([^)]*)\) (.*)")
_NO_CONTINUATION = re.compile(
    rf"#+ |<!--|// |\||~~|```|(?:\S+ )?(?:{_DAY} )?\[{_ID}\] |[A-Z]+ {_DAY} "
    r"|(?:The operator said|Seen in output) \(e\d"
)


@dataclass(frozen=True)
class Line:
    tier: Tier
    text: str
    day: date | None = None
    id: str | None = None
    pinned: bool = False


def write(observations: Iterable[Observation], unread: list[str]) -> str:
    entries = list(observations)
    lines = [_TITLE, "", _HELP.format(max((number_of(e.id) for e in entries), default=0)), ""]
    for entry in entries:
        pin = "[pinned] " if entry.pinned else ""
        lines.append(f"{entry.tier} {entry.at.date()} {pin}[{entry.id}] {entry.text}")
    if unread:
        lines += ["", _UNREAD, "", *unread]
    return "\n".join(lines) + "\n"


def numbered(observations: Iterable[Observation], unread: list[str]) -> list[tuple[int, str]]:
    """Gives the lines that are no entry, each with its number in the tidied file."""
    lines = write(observations, unread).count("\n") if unread else 0
    return list(enumerate(unread, lines - len(unread) + 1))


def written_up_to(text: str) -> int | None:
    """Gives the number of the newest entry that the file had when Torpor wrote it."""
    found = _HELP_AS_SAVED.search(text)
    return int(found[1]) if found and found[1] else None


def read(text: str, whole: Container[str] = ()) -> tuple[list[Line], list[str]]:
    """Gives the entries in the text, and the lines that are no entry.

    A fact that is known to be `whole` is continued only by an indented line.
    """
    entries: list[Line] = []
    unread: list[str] = []
    section: Tier | None = None
    may_continue = False
    for raw, is_aside in _lines(text):
        line = fold(raw)
        indented = raw[:1].isspace()
        above = None
        if may_continue and (indented or entries[-1].text not in whole):
            above = entries[-1]
        may_continue = False
        start = _START.fullmatch(_in_own_form(line))
        item = _ITEM.match(line)
        entry = None
        if is_aside:
            if line:
                unread.append(line)
        elif above and _continues(above, line, indented, start):
            entry = replace(entries.pop(), text=f"{above.text} {line}")
        elif heading := _TIER_HEADING.fullmatch(line):
            section = TIERS[heading["tier"].lower()]
        elif start and not _may_be_prose(start, in_section=bool(section and item)):
            entry = _parse_fields(TIERS[start["tier"].lower()], start["fields"] + start["rest"])
        elif _LAYOUT.fullmatch(line):
            if line.startswith("#"):
                section = None
        elif section and item:
            entry = _parse_fields(section, line[item.end() :])
        else:
            if line.startswith("#"):
                section = None
            unread.append(line)
        if entry and entry.text:
            entries.append(entry)
            may_continue = True
        elif entry:
            unread.append(line)
    return entries, unread


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Yields each line but the title and the help, with whether it is in a comment or in code."""
    text = _HELP_AS_SAVED.sub("", text).lstrip()
    if _TITLE not in text.split("\n") and not _TIER_HEADING.fullmatch(text.partition("\n")[0]):
        text = re.sub(rf"\A(?!.*\[{_ID}\])(?:#+ .*|(?!RED|YLW|GRN).*\n=+$)", "", text, flags=re.M)
    aside = r"(?ms)^([ \t]*<!--(?:(?!-->|<!--).)*-->[ \t]*|```[^\n]*\n.*?^```[ \t]*)$"
    for number, part in enumerate(re.split(aside, text)):
        yield from ((line, number % 2 == 1) for line in part.split("\n"))


def _in_own_form(line: str) -> str:
    """Rewrites a row of a table, or a line pasted from the prompt, in the file's own form."""
    if pasted := _FROM_PROMPT.fullmatch(line):
        entry_id, tier, about, fact = pasted.groups()
        pin = "[pinned] " if ", pinned" in about else ""
        return f"{tier} {pin}{entry_id} {fact}"
    return fold(re.sub(r"(?<!\\)\|", " ", line)) if line.startswith("|") else line


def _may_be_prose(start: re.Match[str], in_section: bool = False) -> bool:
    """Tells whether a line's colour may be the first word of a fact, as in "Green tea is out"."""
    word = start["tier"]
    is_bare = not (start["close"] or start["gap"].strip() or start["fields"])
    is_colour = word.lower() in ("red", "green", "yellow") and not word.isupper()
    return (
        is_bare and is_colour and not _FIELD.match(start["rest"]) and (word.istitle() or in_section)
    )


def _continues(above: Line, line: str, indented: bool, start: re.Match[str] | None) -> bool:
    """Tells whether a line is the rest of the fact above it."""
    if _LAYOUT.fullmatch(line) or _ITEM.match(line) or _NO_CONTINUATION.match(line):
        return False
    is_open = not above.text.endswith((".", "!", "?"))
    if line.rstrip(".") in ("red", "green", "yellow"):
        return is_open
    if start:  # The rest of a sentence can begin with a colour: "green on Fridays".
        is_prose = _may_be_prose(start, in_section=True)
        return is_prose and is_open and (indented or line[: start.start("rest") + 1].islower())
    return not _TIER_HEADING.fullmatch(line)


def _parse_fields(tier: Tier, rest: str) -> Line:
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
