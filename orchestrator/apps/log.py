"""An app's output, as dated lines in two files that together stay within a size."""

import codecs
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from orchestrator.home import app_files
from orchestrator.home.paths import CreaturePaths
from orchestrator.text import clip

_LONGEST_LINE = 2000
_LONGEST_HELD = 65_536
_MOST_LINES_AT_ONCE = 1000


def _files(creature: CreaturePaths) -> tuple[Path, Path]:
    """Gives the older file and the present one."""
    folder = app_files.folder(creature)
    return folder / "output.1.log", folder / "output.log"


class AppLog:
    """The writing end, which only the app's keeper has."""

    def __init__(
        self,
        creature: CreaturePaths,
        size_kb: int,
        redact: Callable[[str], str],
        stamp: Callable[[], str],
    ) -> None:
        self.last_lines: deque[str] = deque(maxlen=30)
        """The end of the command's output."""
        self._older, self._present = _files(creature)
        self._file_size = size_kb * 1024 // 2
        self._redact = redact
        self._stamp = stamp
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""

    def add_output(self, data: bytes) -> None:
        """Holds a line back until it is whole, so that no secret is split past recognition."""
        text = self._unfinished + self._decoder.decode(data)
        whole, newline, self._unfinished = text.rpartition("\n")
        if newline:
            self._add_text(whole + newline)
        if len(self._unfinished) > _LONGEST_HELD:
            self.end_line()

    def end_line(self) -> None:
        self._add_text(self._unfinished)
        self._unfinished = ""

    def note(self, text: str) -> None:
        """Adds a line of Torpor's own. The command's lines have a bar, so none can pass for one."""
        self._write([f"torpor: {line}" for line in self._redact(text).splitlines()])

    def _add_text(self, text: str) -> None:
        lines = self._redact(text).splitlines()
        if len(lines) > _MOST_LINES_AT_ONCE:
            self.note(f"{len(lines) - _MOST_LINES_AT_ONCE:,} lines came too fast to keep.")
        kept = [clip(line, _LONGEST_LINE) for line in lines[-_MOST_LINES_AT_ONCE:]]
        kept = [line.replace("\n", " ") for line in kept]
        self.last_lines.extend(kept)
        self._write([f"| {line}" for line in kept])

    def _write(self, lines: list[str]) -> None:
        stamp = self._stamp()
        data = "".join(f"{stamp} {line}\n" for line in lines).encode()
        if len(data) > self._file_size:
            data = data[-self._file_size :].partition(b"\n")[2]
        with suppress(OSError):  # A full disk must not take the app down.
            if (
                self._present.exists()
                and self._present.stat().st_size + len(data) > self._file_size
            ):
                self._present.replace(self._older)
            with self._present.open("ab") as file:
                file.write(data)


def last_lines(creature: CreaturePaths, number: int) -> list[str]:
    lines: deque[str] = deque(maxlen=number)
    for path in _files(creature):
        with suppress(FileNotFoundError), path.open(encoding="utf-8", errors="replace") as file:
            lines.extend(line.removesuffix("\n") for line in file)
    return list(lines)


class LogFollower:
    """Gives the lines that were added since it last looked, also across a change of files."""

    def __init__(self, creature: CreaturePaths) -> None:
        self._paths = _files(creature)
        self._read_so_far: dict[tuple[int, bytes], int] = {}

    def new_lines(self) -> list[str]:
        lines: list[str] = []
        read_now = {}
        for path in self._paths:
            with suppress(FileNotFoundError), path.open("rb") as file:
                # A new file can get the number of one that was just deleted.
                identity = (path.stat().st_ino, file.readline())
                start = self._read_so_far.get(identity, 0)
                file.seek(start)
                whole, newline, _ = file.read().rpartition(b"\n")
                read_now[identity] = start + len(whole + newline)
                lines += whole.decode(errors="replace").splitlines()
        self._read_so_far = read_now
        return lines
