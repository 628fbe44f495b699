"""All output goes through here, where text is never markup and escapes are spelled out."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

from orchestrator import text as words
from orchestrator.cli import plain
from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.text import fold, to_json, visible

if TYPE_CHECKING:  # Rich waits for its first use, to keep --help and --json quick.
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

Piece = plain.Piece
_WORTH_A_BAR = 5_000_000


@cache
def _console(stderr: bool, /) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def _text(pieces: Iterable[Piece]) -> "Text":
    from rich.text import Text

    styled = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
    return Text.assemble(*((visible(text), style) for text, style in styled))


def say(*pieces: Piece, stderr: bool = False) -> None:
    if plain.is_enough(stderr):
        return plain.write([plain.joined(pieces)], stderr)
    return _console(stderr).print(_text(pieces), soft_wrap=True)


def hang(label: Sequence[Piece], *pieces: Piece) -> None:
    """Text beside a label. Every later line is indented, so none can pass for a label."""
    if plain.is_enough():
        return plain.write(plain.hung(plain.joined(label), plain.joined(pieces)))
    return _print(_hung(label, *pieces))


def _print(lines: Iterable["Text"]) -> None:
    _console(False).print(_text(["\n"]).join(lines), soft_wrap=True)


def _hung(label: Sequence[Piece], *pieces: Piece) -> Iterator["Text"]:
    from rich.text import Text

    console, head, body = _console(False), _text(label), _text(pieces)
    width = max(20, console.width - head.cell_len)
    lines = body.wrap(console, width) if console.is_terminal else body.split("\n")
    for number, line in enumerate(lines):
        line.rstrip()
        yield (Text(" " * head.cell_len) if number else head) + line


def table(headings: Sequence[str], rows: Iterable[Sequence[Piece]]) -> None:
    if plain.is_enough():
        return plain.write(plain.table_lines([headings, *rows]))
    return _print(_table_lines(headings, rows))


def _table_lines(headings: Sequence[str], rows: Iterable[Sequence[Piece]]) -> Iterator["Text"]:
    """The last column takes what room is left, or lines of its own if that is too little."""
    console, cells = _console(False), [[(heading, "bold") for heading in headings], *rows]
    widths = [max(_text([row[at]]).cell_len for row in cells) for at in range(len(headings) - 1)]
    room = console.width - sum(widths) - 2 * len(widths)
    below = console.is_terminal and room < min(30, max(_text(row[-1:]).cell_len for row in cells))
    for row in cells:
        label: list[Piece] = []
        for cell, width in zip(row, widths, strict=False):
            label += [cell, " " * (width + 2 - _text([cell]).cell_len)]
        if not below:
            yield from _hung(label, row[-1] or " ")
            continue
        yield _text(label[:-1])
        if row is not cells[0] and _text(row[-1:]):
            yield from _hung(["    "], row[-1])


@contextmanager
def paged() -> Iterator[None]:
    """On a terminal, what is said within goes through the pager."""
    if not (sys.stdout.isatty() and sys.stdin.isatty()):
        yield
        return
    os.environ["LESS"] = f"{os.environ.get('LESS', '')} -FRX"  # Colour, and no pager for a page.
    with _console(False).pager(styles=True):
        yield


def progress(text: str) -> None:
    say((text, "dim"), stderr=True)


@contextmanager
def gauge() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each long reading, from its title and its bytes done and in all.

    Off a terminal, it is a line for each tenth.
    """
    bars: dict[str, Progress] = {}
    shown: dict[str, int] = {}
    console = _console(True)

    def move(title: str, done: int, total: int) -> None:
        step = done * (1000 if console.is_terminal else 10) // max(total, 1)
        if total < _WORTH_A_BAR or shown.get(title) == step:
            return None
        shown[title] = step
        if not console.is_terminal:
            return progress(f"{title} [{'#' * step:<10}] {step * 10}% of {total / 1e6:,.0f} MB")
        if title not in bars:
            bars[title] = _bar(title, total)
        bars[title].update(bars[title].task_ids[0], completed=done)
        return bars.pop(title).stop() if done >= total else None

    try:
        yield move
    finally:
        for bar in bars.values():
            bar.stop()


def _bar(title: str, total: int) -> "Progress":
    from rich import progress as parts

    columns = parts.BarColumn(), parts.DownloadColumn(), parts.TimeRemainingColumn()
    label = parts.TextColumn("{task.description}", markup=False)
    bar = parts.Progress(label, *columns, console=_console(True), refresh_per_second=4)
    bar.add_task(visible(fold(title)), total=total)
    bar.start()
    return bar


def warn(text: str) -> None:
    say(("Note: ", "yellow"), text, stderr=True)


def complain(text: str) -> None:
    print(f"torpor: {visible(fold(text))}", file=sys.stderr)


def emit(value: object) -> None:
    print(to_json(value), flush=True)


def ask(question: str) -> str | None:
    """The answer, or None when there is nobody to give one."""
    print(f"{visible(question)} ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer or not sys.stdin.isatty():
        print(file=sys.stderr)
    return answer.strip() if answer else None


def confirm(question: str) -> None:
    answer = ask(f"{question} [y/N]")
    if answer is None:
        raise TorporError("No answer, so nothing was done. Pass --yes to go ahead unasked.")
    if answer.lower() not in ("y", "yes"):
        raise TorporError("Nothing was done.")


def moment(at: datetime | None) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M}" if at else "-"


def near(at: datetime | None) -> str:
    return words.near(at, Clock().now())


@contextmanager
def live_table(
    headings: Sequence[str],
) -> Iterator[Callable[[Iterable[Sequence[Piece]], str], None]]:
    """A table that is drawn again in place, from its rows and a caption."""
    from rich.console import Group
    from rich.live import Live

    with Live(console=_console(False), auto_refresh=False) as live:

        def draw(rows: Iterable[Sequence[Piece]], caption: str) -> None:
            live.update(Group(*_table_lines(headings, rows), _text([caption])), refresh=True)

        yield draw
