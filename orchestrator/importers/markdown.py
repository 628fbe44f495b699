"""Reads free Markdown by its sections, and takes one apart only if it is a plain list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from markdown_it import MarkdownIt

from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import Item, day_in, is_only_a_day
from orchestrator.memory.entries import OBSERVATION_LIMIT, Tier
from orchestrator.memory.observations_file import TIERS
from orchestrator.text import fold

DEBRIS = "It is the other system's dream output."
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=[\w-]+\s*:)(.*?)\n---[ \t]*$", re.DOTALL | re.M)
_DREAMING = re.compile(r"<!--\s*openclaw:dreaming:[^>]{0,100}?:(start|end)\s*-->", re.IGNORECASE)
_CANDIDATE = re.compile(
    r"(?im)^[ \t]*(?:[-*+][ \t]+)?Candidate:(?:.*\n(?![-*+#]|\s*$)){0,12}?.*status:\s*staged.*"
)
_SCORES = re.compile(r"\s*\[score=[^\]]{0,500}\]")
_CODE_OR_COMMENT = re.compile(r"(?ms)(^```.{0,5000}?^```|`[^`\n]+`)|<!--(?:(?!<!--).){0,5000}?-->")
_PIN = re.compile(r"📌\ufe0f?|\[pinned\]", re.IGNORECASE)
_PROMOTED = "Promoted From Short-Term Memory"
"""This heading is OpenClaw's bookkeeping, like the scores."""
_TIERED = re.compile(r"[*\[]*(RED|YLW|GRN)[*\]:]*\s+")
_BULLET = re.compile(r"[ \t]*[-*+][ \t]*")
_MOST_LINES = 100_000
"""The parser takes kilobytes for each line."""
_PARSER = MarkdownIt("commonmark", {"html": False}).disable(["inline", "reference"])


@dataclass(frozen=True)
class Section:
    """All that stands between one heading and the next."""

    item: Item
    heading: str
    """Its heading and those above it, without the file's title and without dates."""
    bullets: list[Item]
    """Its top bullets with all that is under each, if it holds nothing else."""


def without_debris(source: FolderReader, name: str) -> str:
    """Gives a file's text without OpenClaw's dream output. Every line keeps its number."""
    lines = source.text(name).split("\n")
    _blank_dream_sections(source, name, lines)
    _blank_dream_candidates(source, name, lines)
    return "\n".join(lines)


def _blank_dream_sections(source: FolderReader, name: str, lines: list[str]) -> None:
    start = None
    for at, line in enumerate(lines):
        for mark in _DREAMING.findall(line):
            if start is None:
                start = at
            if mark.lower() != "start":
                _blank_lines(source, name, lines, start, at)
                start = None
    if start is not None:  # It is never closed, so it ends where the next section begins.
        later = (at for at in range(start + 2, len(lines)) if re.match(r"#{1,2} ", lines[at]))
        _blank_lines(source, name, lines, start, next(later, len(lines)) - 1)


def _blank_dream_candidates(source: FolderReader, name: str, lines: list[str]) -> None:
    text = "\n".join(lines)
    at = 0
    counted_to = 0
    for leaked in _CANDIDATE.finditer(text):
        at += text.count("\n", counted_to, leaked.start())
        counted_to = leaked.start()
        _blank_lines(source, name, lines, at, at + leaked[0].count("\n"))


def _blank_lines(source: FolderReader, name: str, lines: list[str], first: int, last: int) -> None:
    source.leave_out(name, DEBRIS, first + 1, last + 1)
    lines[first : last + 1] = [""] * (last + 1 - first)


def without_comments(text: str) -> str:
    """Takes out comments and front matter, and leaves code alone. Every line keeps its number."""
    text = FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    return _CODE_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)


def sections(file: Item) -> Iterator[Section]:
    """Gives nothing for a file of too many lines, which is still whole in its pages."""
    lines = without_comments(file.text).split("\n")
    tokens = _PARSER.parse("\n".join(lines)) if len(lines) <= _MOST_LINES else []
    blocks = [token for token in tokens if token.level == 0 and token.map]
    has_title = [token.tag for token in blocks].count("h1") == 1 and blocks[0].tag == "h1"
    above: dict[str, str] = {}
    spans: list[list[int]] = []
    bullets: list[list[int]] = []
    is_a_list = True

    def part(first: int, end: int) -> Item:
        days = filter(None, map(day_in, reversed(above.values())))
        return Item("\n".join(lines[first:end]).strip(), next(days, file.at), file.file, first + 1)

    def section() -> Section:
        named = (words for tag, words in above.items() if not (has_title and tag == "h1"))
        telling = (w for w in named if not (is_only_a_day(w) or w.startswith(_PROMOTED)))
        heading = ": ".join(telling)
        parts = [part(*span) for span in bullets] if is_a_list else []
        return Section(part(spans[0][0], spans[-1][1]), heading, parts)

    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.markup[0] == "#":
            if spans:
                yield section()
            above = {tag: words for tag, words in above.items() if tag < token.tag}
            above[token.tag] = fold(tokens[at + 1].content).rstrip(":")
            spans = []
            bullets = []
            is_a_list = True
        elif token.map and token.level == 0 and token.type != "hr":
            spans.append(token.map)
            is_a_list = is_a_list and token.type == "bullet_list_open"
        elif token.map and token.level == 1 and token.type == "list_item_open":
            bullets.append(token.map)
    if spans:
        yield section()


def facts(file: Item) -> Iterator[Item]:
    """Gives each bullet of a plain list and each other section, if it fits one observation."""
    for section in sections(file):
        bullets = [replace(b, text=_BULLET.sub("", b.text, count=1)) for b in section.bullets]
        for part in bullets or [section.item]:
            found = entry(part.text, part.at, part.file, part.line, section.heading)
            yield from (item for item in found if len(item.text) <= OBSERVATION_LIMIT)


def entry(text: str, at: datetime, file: str, line: int, context: str = "") -> Iterator[Item]:
    """Makes a text into one statement, with the pin and the tier that its words give it."""
    text, pins = _PIN.subn("", _SCORES.sub("", fold(text)))
    tier = Tier.YLW
    text = fold(text)
    if tiered := _TIERED.match(text):
        tier = Tier(tiered[1])
        text = text[tiered.end() :]
    elif context.lower() in TIERS:
        tier = TIERS[context.lower()]
        context = ""
    if text:
        yield Item(f"{context}: {text}" if context else text, at, file, line, tier, bool(pins))
