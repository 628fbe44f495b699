"""A diff as numbered rows, with the syntax coloured."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Literal

from pygments.lexer import Lexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype

from orchestrator.creator.patch import Patch
from orchestrator.host import GENOME

_LARGEST_COLOURED = 40_000
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_COLOURS = {
    Comment: "comment",
    String: "string",
    Keyword: "keyword",
    Number: "number",
    Name.Function: "defined",
    Name.Class: "defined",
}
Pieces = tuple[tuple[str, str], ...]
"""A line is a series of texts, each with its colour."""
_Beginning = tuple[str, tuple[Pieces, ...], tuple[Pieces, ...]]
"""A file's path, and its coloured lines before and after."""


@dataclass(frozen=True)
class Row:
    kind: Literal["hunk", "same", "added", "removed"]
    old: int | None
    new: int | None
    pieces: Pieces


@dataclass
class FileDiff:
    path: str
    rows: list[Row] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(row.kind == kind for row in self.rows)


def file_diffs(diff: str, patch: Patch) -> list[FileDiff]:
    """Splits a diff into files and rows. All text is the diff's, and the patch only colours it."""

    def begin(header: str) -> _Beginning:
        path = header.rpartition(f" b/{GENOME}/")[2]
        before = _coloured(path, patch.before.get(path, b""))
        return path, before, _coloured(path, patch.after.get(path, b""))

    return _split(diff, begin)


def plain_diffs(diff: str) -> list[FileDiff]:
    """Does the same without colours, for a diff of any repository."""
    return _split(diff, lambda header: (_path_in(header), (), ()))


def _path_in(header: str) -> str:
    """Gives the whole of both names, unless they are the same. A name may have ` b/` in it."""
    both = header.removeprefix("diff --git ")
    path = both[2 : len(both) // 2]
    return path if both == f"a/{path} b/{path}" else both


def _split(diff: str, begin: Callable[[str], _Beginning]) -> list[FileDiff]:
    files: list[FileDiff] = []
    before: tuple[Pieces, ...] = ()
    after: tuple[Pieces, ...] = ()
    old = new = 0
    lines = diff.removesuffix("\n").split("\n") if diff else []
    for line in lines:
        if line.startswith("diff --git "):
            path, before, after = begin(line)
            files.append(FileDiff(path))
        elif not files:
            continue
        elif hunk := _HUNK.match(line):
            old = int(hunk[1])
            new = int(hunk[2])
            files[-1].rows.append(Row("hunk", None, None, ((line, ""),)))
        elif not files[-1].rows:
            continue  # This line belongs to the file's header.
        elif line.startswith("+"):
            files[-1].rows.append(Row("added", None, new, _pieces(line[1:], after, new)))
            new += 1
        elif line.startswith("-"):
            files[-1].rows.append(Row("removed", old, None, _pieces(line[1:], before, old)))
            old += 1
        elif line.startswith(" "):
            files[-1].rows.append(Row("same", old, new, _pieces(line[1:], after, new)))
            old += 1
            new += 1
        else:  # This line says that the file does not end in a newline.
            files[-1].rows.append(Row("hunk", None, None, ((line, ""),)))
    return files


def _pieces(text: str, lines: tuple[Pieces, ...], number: int) -> Pieces:
    found = lines[number - 1] if 0 < number <= len(lines) else ()
    return found if "".join(piece for piece, _ in found) == text else ((text, ""),)


@cache
def python_lexer() -> Lexer:
    return PythonLexer()


@lru_cache(maxsize=64)
def _coloured(path: str, data: bytes) -> tuple[Pieces, ...]:
    """Colours a whole file, since a hunk that begins inside a string would be misread."""
    if not path.endswith(".py") or len(data) > _LARGEST_COLOURED:
        return ()
    lines: list[list[tuple[str, str]]] = [[]]
    for _, token, text in python_lexer().get_tokens_unprocessed(data.decode(errors="replace")):
        colour = next(
            (name for kind, name in _COLOURS.items() if is_token_subtype(token, kind)), ""
        )
        first, *rest = text.split("\n")
        if lines[-1] and lines[-1][-1][1] == colour:
            first = lines[-1].pop()[0] + first
        lines[-1].append((first, colour))
        lines += [[(part, colour)] for part in rest]
    return tuple(map(tuple, lines))
