"""Splits free Markdown into statements that each make sense alone, with their headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import Item, day_in, is_only_a_day
from orchestrator.memory.entries import Tier
from orchestrator.memory.observations_file import TIERS
from orchestrator.text import brief, fold

DEBRIS = "It is the other system's dream output."
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=[\w-]+\s*:)(.*?)\n---[ \t]*$", re.DOTALL | re.M)
_DREAMING = re.compile(r"<!--\s*openclaw:dreaming:[^>]{0,100}?:(start|end)\s*-->", re.IGNORECASE)
_CANDIDATE = re.compile(
    r"(?im)^[ \t]*(?:[-*+][ \t]+)?Candidate:(?:.*\n(?![-*+#]|\s*$)){0,12}?.*status:\s*staged.*"
)
_SCORES = re.compile(r"\s*\[score=[^\]]{0,500}\]")
_COMMENT = re.compile(r"<!--(?:(?!<!--).){0,5000}?-->", re.DOTALL)
_PIN = re.compile(r"📌\ufe0f?|\[pinned\]", re.IGNORECASE)
_TIERED = re.compile(r"[*\[]*(RED|YLW|GRN)[*\]:]*\s+")
# Headings that say nothing about what stands under them.
_EMPTY_WORDS = re.compile(
    r"(?:my |long.term |key |general |other )?(?:memor(?:y|ies)|notes?|facts?|observations|rules"
    r"|misc\w*)|promoted from .*|\w+\.md\b.*",
    re.IGNORECASE,
)
_REPAIRS = (
    (re.compile(r"(?m)^( {0,3}#{2,6})(?=[^#\s])|^(#)(?=[A-Z][a-z])"), r"\1\2 "),
    (re.compile(r"(?m)^([ \t]*)[•◦‣·\u2013\u2014][ \t\u00a0]*(?=\S)"), r"\1- "),
    (re.compile(r"(?m)^(?:\*\*|__)([^*_\n]{1,60}?)(?<![.!?]):?(?:\*\*|__):?[ \t]*$"), r"###### \1"),
    (re.compile(r"(?m)^[ \t]*§[ \t]*$"), "***"),
)
_MOST_LINES = 100_000
_PARSER = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    .enable("table")
    .disable(["inline", "reference"])
)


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


def statements(source: FolderReader, name: str) -> list[Item]:
    """Gives an item for each paragraph, list item, table row and block of code in a file."""
    text = without_debris(source, name)
    if text.count("\n") > _MOST_LINES:  # The parser takes kilobytes for each.
        source.leave_out(name, f"It is over {_MOST_LINES:,} lines. Split it, and import again.")
        return []
    text = _without_matches(source, name, text, FRONT_MATTER, "It is front matter.")
    text = _without_matches(source, name, text, _COMMENT, "It is a comment.")
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    tokens = _PARSER.parse(text)
    lines = text.split("\n")
    collector = _StatementCollector(source, name, source.changed(name), lines)
    collector.take_all(SyntaxTreeNode(tokens).children)
    collector.close_heading()
    read = _lines_parsed(tokens)
    for at, line in enumerate(lines):
        if at not in read and any(map(str.isalpha, line)):
            source.leave_out(name, "It is nested too deeply to be read.", at + 1)
    return collector.items


def _lines_parsed(tokens: list[Token]) -> set[int]:
    lines: set[int] = set()
    for token in tokens:
        if token.map and (token.content or token.type == "tr_open"):
            lines.update(range(*token.map))
    return lines


def _without_matches(
    source: FolderReader, name: str, text: str, pattern: re.Pattern[str], why: str
) -> str:
    """Removes and reports each match of a pattern. Every line keeps its number."""
    line = 1
    counted_to = 0

    def report(found: re.Match[str]) -> str:
        nonlocal line, counted_to
        line += text.count("\n", counted_to, found.start())
        counted_to = found.start()
        if "openclaw" not in found[0][:20]:  # Those are its bookkeeping, like the scores.
            source.leave_out(name, why, line, line + found[0].count("\n"))
        return "\n" * found[0].count("\n")

    return pattern.sub(report, text)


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


class _Heading(NamedTuple):
    level: int
    words: str
    day: datetime | None


@dataclass
class _StatementCollector:
    source: FolderReader
    file: str
    changed: datetime
    lines: list[str]
    items: list[Item] = field(default_factory=list)
    _headings: list[_Heading] = field(default_factory=list)
    """The headings above the node that is being read, with the outermost first."""
    _unused_heading: tuple[str, int] | None = None
    """The words and line of a heading with nothing under it yet, which must not just vanish."""

    def take_all(self, nodes: list[SyntaxTreeNode], lead: str = "") -> None:
        """Reads sibling nodes. `lead` is the start of the sentence that a list goes on with."""
        label = ""
        for node, after in zip_longest(nodes, nodes[1:]):
            words = _introduction(node, after)
            is_label = words.endswith(":") and len(words) <= 120
            if not is_label:
                self._take(node, ": ".join(filter(None, [lead[-120:], label])))
            is_in_list = node.parent is not None and node.parent.type == "list_item"
            label = ""
            if is_label or is_in_list:
                label = brief(_PIN.sub("", words), 120).strip("*_:. ")

    def _take(self, node: SyntaxTreeNode, lead: str) -> None:
        if node.type == "heading" and not _is_a_sentence(_words(node)):
            self._take_heading(node)
        elif node.type in ("heading", "paragraph", "fence", "code_block"):
            self._add(_words(node), node, lead)
        elif node.type == "table":
            self._take_table(node, lead)
        else:
            self.take_all(node.children, lead)

    def _take_table(self, table: SyntaxTreeNode, lead: str) -> None:
        """Makes each row a statement, in which each cell follows the name of its column."""
        head, *rows = (row for part in table.children for row in part.children)
        names = self._cells(head) if rows else []
        for row in rows or [head]:
            cells = zip_longest(names, self._cells(row), fillvalue="")
            said = (f"{name}: {cell}".removeprefix(": ") for name, cell in cells if cell)
            self._add("; ".join(said), row, lead)

    def _take_heading(self, node: SyntaxTreeNode) -> None:
        level = int(node.tag[1])
        words = fold(_words(node)).strip("*_:# ")
        if self._headings and self._headings[-1].level >= level:
            self.close_heading()
        day = day_in(words)
        is_first = node is node.siblings[0] and not self._headings
        if is_only_a_day(words) or _EMPTY_WORDS.fullmatch(words):
            words = ""
        elif is_first and level == 1 and not any(n.tag == "h1" for n in node.siblings[1:]):
            self.source.leave_out(self.file, "It is the file's title.", _line(node))
            words = ""
        self._headings = [heading for heading in self._headings if heading.level < level]
        self._headings.append(_Heading(level, words, day))
        self._unused_heading = (words, _line(node)) if words else None

    def close_heading(self) -> None:
        """Takes a heading with nothing under it as a statement, or reports it if it is short."""
        if self._unused_heading is None:
            return
        words, line = self._unused_heading
        if len(words.split()) > 3:
            self.items += entry(words, self._date_here(), self.file, line)
        else:
            self.source.leave_out(self.file, "It is a heading over nothing.", line)
        self._unused_heading = None

    def _cells(self, row: SyntaxTreeNode) -> list[str]:
        """Splits the row's own line, since Markdown drops the cells that have no heading."""
        line = self.lines[_line(row) - 1].strip(" \t>").removeprefix("|")
        return [cell.strip() for cell in re.split(r"(?<!\\)\|", line)]

    def _date_here(self) -> datetime:
        return next((day for _, _, day in reversed(self._headings) if day), self.changed)

    def _add(self, text: str, node: SyntaxTreeNode, lead: str) -> None:
        above = [words for _, words, _ in self._headings if words]
        context = ": ".join(filter(None, [*above, lead]))
        self.items += entry(text, self._date_here(), self.file, _line(node), context)
        self._unused_heading = None


def _introduction(node: SyntaxTreeNode, after: SyntaxTreeNode | None) -> str:
    """Gives the words of a paragraph that a list or a table follows, and of no other node."""
    if node.type == "paragraph" and after and after.type.endswith(("_list", "table")):
        return fold(_words(node)).rstrip("*_")
    return ""


def _words(node: SyntaxTreeNode) -> str:
    return node.children[0].content if node.children else node.content


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 0


def _is_a_sentence(heading: str) -> bool:
    """Tells a real heading from a line of prose that happens to stand above `---`."""
    return len(heading) > 120 or (heading.endswith(".") and len(heading.split()) > 2)
