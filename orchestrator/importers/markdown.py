"""Free Markdown as statements that each make sense alone, under the headings that they had."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest

from markdown_it import MarkdownIt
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
    """A file's text without OpenClaw's dreams. Every line keeps its number."""
    lines, start = source.text(name).split("\n"), None
    for at, line in enumerate(lines):
        for mark in _DREAMING.findall(line):
            if mark.lower() == "start":
                start = at if start is None else start
            else:
                _blank(source, name, lines, at if start is None else start, at)
                start = None
    if start is not None:  # Never closed, so it ends where the next section begins.
        later = (at for at in range(start + 2, len(lines)) if re.match(r"#{1,2} ", lines[at]))
        _blank(source, name, lines, start, next(later, len(lines)) - 1)
    text, at, done = "\n".join(lines), 0, 0
    for leaked in _CANDIDATE.finditer(text):
        at, done = at + text.count("\n", done, leaked.start()), leaked.start()
        _blank(source, name, lines, at, at + leaked[0].count("\n"))
    return "\n".join(lines)


def _blank(source: FolderReader, name: str, lines: list[str], first: int, last: int) -> None:
    source.leave_out(name, DEBRIS, first + 1, last + 1)
    lines[first : last + 1] = [""] * (last + 1 - first)


def statements(source: FolderReader, name: str) -> list[Item]:
    """Each paragraph, list item, table row and block of code."""
    text = without_debris(source, name)
    if text.count("\n") > _MOST_LINES:  # The parser takes kilobytes for each.
        source.leave_out(name, f"It is over {_MOST_LINES:,} lines. Split it, and import again.")
        return []
    for pattern, why in ((FRONT_MATTER, "It is front matter."), (_COMMENT, "It is a comment.")):
        text = _without(source, name, text, pattern, why)
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    tokens, lines = _PARSER.parse(text), text.split("\n")
    reading = _Reading(source, name, source.changed(name), lines)
    reading.take_all(SyntaxTreeNode(tokens).children)
    reading.close_heading()
    leaves = (t.map for t in tokens if t.map and (t.content or t.type == "tr_open"))
    read = {at for first, end in leaves for at in range(first, end)}
    for at, line in enumerate(lines):
        if at not in read and any(map(str.isalpha, line)):
            source.leave_out(name, "It is nested too deeply to be read.", at + 1)
    return reading.items


def _without(source: FolderReader, name: str, text: str, pattern: re.Pattern[str], why: str) -> str:
    line, done = 1, 0

    def report(found: re.Match[str]) -> str:
        nonlocal line, done
        line, done = line + text.count("\n", done, found.start()), found.start()
        if "openclaw" not in found[0][:20]:  # Those are its bookkeeping, like the scores.
            source.leave_out(name, why, line, line + found[0].count("\n"))
        return "\n" * found[0].count("\n")

    return pattern.sub(report, text)


def entry(text: str, at: datetime, file: str, line: int, context: str = "") -> Iterator[Item]:
    """One statement, with the pin and the tier that its words give it."""
    text, pins = _PIN.subn("", _SCORES.sub("", fold(text)))
    tier = Tier.YLW
    if tiered := _TIERED.match(text := fold(text)):
        tier, text = Tier(tiered[1]), text[tiered.end() :]
    elif context.lower() in TIERS:
        tier, context = TIERS[context.lower()], ""
    if text:
        yield Item(f"{context}: {text}" if context else text, at, file, line, tier, bool(pins))


@dataclass
class _Reading:
    source: FolderReader
    file: str
    changed: datetime
    lines: list[str]
    items: list[Item] = field(default_factory=list)
    _headings: list[tuple[int, str, datetime | None]] = field(default_factory=list)
    """Those above this point: level, words and date."""
    _bare: tuple[str, int] | None = None
    """A heading with nothing under it yet. If it stays so, it must not just vanish."""

    def take_all(self, nodes: list[SyntaxTreeNode], lead: str = "") -> None:
        """`lead` is the start of the sentence that a list goes on with."""
        label = ""
        for node, after in zip_longest(nodes, nodes[1:]):
            leads_on = (
                node.type == "paragraph" and after and after.type.endswith(("_list", "table"))
            )
            words = fold(_words(node)).rstrip("*_") if leads_on else ""
            is_label = words.endswith(":") and len(words) <= 120
            if not is_label:
                self._take(node, ": ".join(filter(None, [lead[-120:], label])))
            is_parent = node.parent is not None and node.parent.type == "list_item"
            label = brief(_PIN.sub("", words), 120).strip("*_:. ") * (is_label or is_parent)

    def _take(self, node: SyntaxTreeNode, lead: str) -> None:
        if node.type == "heading" and not _is_a_sentence(_words(node)):
            self._heading(node)
        elif node.type in ("heading", "paragraph", "fence", "code_block"):
            self._add(_words(node), node, lead)
        elif node.type == "table":
            head, *rows = (row for part in node.children for row in part.children)
            names = self._cells(head) if rows else []
            for row in rows or [head]:
                cells = zip_longest(names, self._cells(row), fillvalue="")
                said = (f"{name}: {cell}".removeprefix(": ") for name, cell in cells if cell)
                self._add("; ".join(said), row, lead)
        else:
            self.take_all(node.children, lead)

    def _heading(self, node: SyntaxTreeNode) -> None:
        level, words = int(node.tag[1]), fold(_words(node)).strip("*_:# ")
        if self._headings and self._headings[-1][0] >= level:
            self.close_heading()
        day, is_first = day_in(words), node is node.siblings[0] and not self._headings
        if is_only_a_day(words) or _EMPTY_WORDS.fullmatch(words):
            words = ""
        elif is_first and level == 1 and not any(n.tag == "h1" for n in node.siblings[1:]):
            self.source.leave_out(self.file, "It is the file's title.", _line(node))
            words = ""
        self._headings = [*(h for h in self._headings if h[0] < level), (level, words, day)]
        self._bare = (words, _line(node)) if words else None

    def close_heading(self) -> None:
        if self._bare and len(self._bare[0].split()) > 3:
            self.items += entry(self._bare[0], self._at(), self.file, self._bare[1])
        elif self._bare:
            self.source.leave_out(self.file, "It is a heading over nothing.", self._bare[1])
        self._bare = None

    def _cells(self, row: SyntaxTreeNode) -> list[str]:
        """From the line itself, since Markdown drops the cells that have no heading."""
        line = self.lines[_line(row) - 1].strip(" \t>").removeprefix("|")
        return [cell.strip() for cell in re.split(r"(?<!\\)\|", line)]

    def _at(self) -> datetime:
        return next((day for _, _, day in reversed(self._headings) if day), self.changed)

    def _add(self, text: str, node: SyntaxTreeNode, lead: str) -> None:
        above = [words for _, words, _ in self._headings if words]
        context = ": ".join(filter(None, [*above, lead]))
        self.items += entry(text, self._at(), self.file, _line(node), context)
        self._bare = None


def _words(node: SyntaxTreeNode) -> str:
    return node.children[0].content if node.children else node.content


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 0


def _is_a_sentence(heading: str) -> bool:
    """As a line is that happens to stand above `---`."""
    return len(heading) > 120 or (heading.endswith(".") and len(heading.split()) > 2)
