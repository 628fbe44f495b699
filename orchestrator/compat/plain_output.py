"""The released functions that laid out text for a pipe, on top of today's one renderer."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from orchestrator.cli import terminal
from orchestrator.cli.terminal import Piece as Piece


def is_enough(stderr: bool = False) -> bool:
    stream = sys.stderr if stderr else sys.stdout
    return not (stream.isatty() or os.getenv("FORCE_COLOR") or os.getenv("TTY_COMPATIBLE"))


def write(lines: Iterable[str], stderr: bool = False) -> None:
    print("\n".join(lines), file=sys.stderr if stderr else sys.stdout, flush=True)


def joined(pieces: Iterable[Piece]) -> str:
    return terminal.styled(pieces).plain


def hung(head: str, body: str) -> Iterator[str]:
    return (line.plain for line in terminal.hung_lines([head], [body], None))


def table_lines(rows: Sequence[Sequence[Piece]]) -> Iterator[str]:
    return (line.plain for line in terminal.table_lines(rows, None))
