"""Output for a pipe or a file. It needs no colour, and Rich would take longer than the work."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from orchestrator.text import visible

Piece = str | tuple[str, str]
"""Text, or text and its style."""


def is_enough(stderr: bool = False) -> bool:
    stream = sys.stderr if stderr else sys.stdout
    return not (
        stream.isatty() or os.environ.get("FORCE_COLOR") or os.environ.get("TTY_COMPATIBLE")
    )


def write(lines: Iterable[str], stderr: bool = False) -> None:
    print("\n".join(lines), file=sys.stderr if stderr else sys.stdout, flush=True)


def joined(pieces: Iterable[Piece]) -> str:
    return visible("".join(piece if isinstance(piece, str) else piece[0] for piece in pieces))


def hung(head: str, body: str) -> Iterator[str]:
    margin = " " * _width(head)
    for number, line in enumerate(body.split("\n")):
        yield (margin if number else head) + line.rstrip()


def table_lines(rows: Sequence[Sequence[Piece]]) -> Iterator[str]:
    cells = [[joined([cell]) for cell in row] for row in rows]
    widths = [max(_width(row[at]) for row in cells) + 2 for at in range(len(cells[0]) - 1)]
    for row in cells:
        padded = (c + " " * (width - _width(c)) for c, width in zip(row, widths, strict=False))
        yield from hung("".join(padded), row[-1])


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
