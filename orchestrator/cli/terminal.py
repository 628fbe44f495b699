"""All output goes through here, where text is never markup and escapes are spelled out."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from orchestrator import text as words
from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.text import fold, to_json, visible

if TYPE_CHECKING:  # Rich waits for its first use, to keep --help and --json quick.
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

Piece = str | tuple[str, str]
"""Text, or text and its style."""
_WORTH_A_BAR = 5_000_000
_Result = TypeVar("_Result")


@cache
def _console(stderr: bool, /) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def stdout_console() -> "Console":
    """Gives the console, for output that has been through `visible` already."""
    return _console(False)


def styled(pieces: Iterable[Piece]) -> "Text":
    from rich.text import Text

    pairs = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
    return Text.assemble(*((visible(text), style) for text, style in pairs))


def _print(lines: Iterable["Text"], stderr: bool = False) -> None:
    console = _console(stderr)
    if console.is_terminal:
        console.print(styled(["\n"]).join(lines), soft_wrap=True)
    else:  # Rich would turn tabs into spaces, and end with a status of its own at a closed pipe.
        print("\n".join(line.plain for line in lines), file=console.file, flush=True)


def _width() -> int | None:
    """Gives the terminal's width. A pipe or a file has none, so nothing is wrapped for it."""
    console = _console(False)
    return console.width if console.is_terminal else None


def say(*pieces: Piece, stderr: bool = False) -> None:
    _print([styled(pieces)], stderr)


def hang(label: Sequence[Piece], *pieces: Piece) -> None:
    """Prints text beside a label. Every later line is indented, so none can pass for a label."""
    _print(hung_lines(label, pieces, _width()))


def hung_lines(
    label: Sequence[Piece], pieces: Sequence[Piece], width: int | None
) -> Iterator["Text"]:
    head = styled(label)
    margin = styled([" " * head.cell_len])
    if width is None:
        lines = styled(pieces).split("\n", allow_blank=True)
    else:
        lines = styled(pieces).wrap(_console(False), max(20, width - head.cell_len))
    for number, line in enumerate(lines):
        line.rstrip()
        yield (margin if number else head) + line


def table(headings: Sequence[str], rows: Iterable[Sequence[Piece]]) -> None:
    _print(table_lines(_with_headings(headings, rows), _width()))


def _with_headings(
    headings: Sequence[str], rows: Iterable[Sequence[Piece]]
) -> list[Sequence[Piece]]:
    return [[(heading, "bold") for heading in headings], *rows]


def table_lines(rows: Sequence[Sequence[Piece]], width: int | None) -> Iterator["Text"]:
    """Aligns columns. The last takes what room is left, or else lines of its own."""
    sizes = [[styled([cell]).cell_len for cell in row] for row in rows]
    *widths, last_width = (max(column) for column in zip(*sizes, strict=True))
    taken = sum(widths) + 2 * len(widths)
    goes_below = width is not None and width - taken < min(30, last_width)
    for number, row in enumerate(rows):
        label: list[Piece] = []
        for cell, size, column_width in zip(row, sizes[number], widths, strict=False):
            label += [cell, " " * (column_width + 2 - size)]
        if not goes_below:
            yield from hung_lines(label, [row[-1] or " "], width)
            continue
        yield styled(label[:-1])
        if number > 0 and styled(row[-1:]):
            yield from hung_lines(["    "], row[-1:], width)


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
    """Draws a bar for each long reading, from its title and its bytes done and in all.

    Off a terminal, it is a line for each tenth.
    """
    bars: dict[str, Progress] = {}
    shown: dict[str, int] = {}
    console = _console(True)

    def move(title: str, done: int, total: int) -> None:
        steps = 1000 if console.is_terminal else 10
        step = done * steps // max(total, 1)
        if total < _WORTH_A_BAR or shown.get(title) == step:
            return
        shown[title] = step
        if not console.is_terminal:
            progress(f"{title} [{'#' * step:<10}] {step * 10}% of {total / 1e6:,.0f} MB")
            return
        if title not in bars:
            bars[title] = _bar(title, total)
        bars[title].update(bars[title].task_ids[0], completed=done)
        if done >= total:
            bars.pop(title).stop()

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


def warn_if(text: str) -> None:
    """Warns, unless the text is empty."""
    if text:
        warn(text)


def complain(text: str) -> None:
    print(f"torpor: {visible(fold(text))}", file=sys.stderr)


def emit(value: object) -> None:
    print(to_json(value), flush=True)


def output(result: _Result, as_json: bool, show: Callable[[_Result], None]) -> None:
    """Prints a result as JSON, or else has `show` lay it out for a person."""
    if as_json:
        emit(result)
    else:
        show(result)


def ask(question: str) -> str | None:
    """Gives the answer, or None when there is nobody to give one."""
    print(f"{visible(question)} ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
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
    """Gives a function that draws a table again in place, from its rows and a caption."""
    from rich.console import Group
    from rich.live import Live

    with Live(console=_console(False), auto_refresh=False) as live:

        def draw(rows: Iterable[Sequence[Piece]], caption: str) -> None:
            lines = table_lines(_with_headings(headings, rows), _width())
            live.update(Group(*lines, styled([caption])), refresh=True)

        yield draw
