"""Reads another system's folder: no link is followed, nothing is written, nothing is unreported."""

import io
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from orchestrator.archive.container import ByteProgress, LeftOut
from orchestrator.importers.credentials import blank
from orchestrator.memory.files import CONTROL
from orchestrator.text import decode, storable

LARGEST_TEXT_MB, LONGEST_LINE = 8, 4_000_000
_MOST_RANGES = 50
_DEEPEST = 6
CREDENTIAL = "What looks like a credential is blanked out."


class FolderReader:
    """Files go by their path from the folder, in any case."""

    def __init__(self, root: Path, gauge: ByteProgress) -> None:
        self.root = root
        self._gauge = gauge
        self._visited: set[str] = set()
        self._spellings: dict[str, dict[str, str]] = {}
        self._lines: dict[tuple[str, str], list[list[int]]] = {}
        self._beyond: dict[tuple[str, str], int] = {}

    def find(self, name: str) -> str | None:
        """The name as it is spelled on disk."""
        found = ""
        for part in name.split("/"):
            if found not in self._spellings:
                names = {path.rpartition("/")[2]: path for path in self.listing(found)}
                self._spellings[found] = {n.lower(): path for n, path in names.items()} | names
            spellings = self._spellings[found]
            if not (found := spellings.get(part) or spellings.get(part.lower(), "")):
                return None
        return found

    def listing(self, folder: str) -> list[str]:
        if folder and not self.is_folder(folder):
            return []
        try:
            return sorted(f"{folder}/{n}".lstrip("/") for n in os.listdir(self.root / folder))  # noqa: PTH208
        except OSError as error:
            self.leave_out(folder, f"It cannot be read: {error.strerror}.")
            return []

    def is_folder(self, name: str) -> bool:
        return (self.root / name).is_dir() and not (self.root / name).is_symlink()

    def files(self, folder: str, ending: str) -> Iterator[str]:
        """At any depth, without what was left out before."""
        top = self.find(folder)
        for name in self.listing(top) if top else ():
            if name in self._visited or name.rpartition("/")[2].startswith("."):
                continue
            if self.is_folder(name):
                yield from self.files(name, ending) if name.count("/") < _DEEPEST else ()
            elif name.lower().endswith(ending):
                yield name

    def changed(self, name: str) -> datetime:
        return datetime.fromtimestamp(max(0, (self.root / name).lstat().st_mtime), UTC)

    @contextmanager
    def opened(self, name: str) -> Iterator[IO[bytes] | None]:
        """None, once it is reported, for what is no plain file."""
        self.claim(name)
        path, file = self.root / name, None
        try:
            if stat.S_ISREG(path.lstat().st_mode):
                file = os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")
            else:
                self.leave_out(name, "It is a link, a folder or a special file.")
        except OSError as error:
            self.leave_out(name, f"It cannot be read: {error.strerror}.")
        try:
            yield file
        finally:
            if file:
                file.close()

    def text(self, name: str) -> str:
        """With plain line ends, and without credentials."""
        with self.opened(name) as file:
            data = file.read((LARGEST_TEXT_MB << 20) + 1) if file else b""
        if len(data) > LARGEST_TEXT_MB << 20:
            self.leave_out(name, f"It is over {LARGEST_TEXT_MB} MB. Split it, and import again.")
            return ""
        text = _decoded(data)
        if text.count("\ufffd") > 10 + len(text) // 50:
            self.leave_out(name, "It is not text.")
            return ""
        # First, so that neither hides a heading or a bullet, or splits a credential.
        clean = blank(text := CONTROL.sub("", text).replace("\u00a0", " "))
        for number, pair in enumerate(zip(text.split("\n"), clean.split("\n"), strict=True), 1):
            if pair[0] != pair[1]:
                self.leave_out(name, CREDENTIAL, number)
        return clean

    def clean(self, text: str, name: str, line: int) -> str:
        """A value from a record, without credentials."""
        if (clean := blank(text)) != text:
            self.leave_out(name, CREDENTIAL, line)
        return storable(clean)

    def document(self, name: str) -> dict[str, Any]:
        """A file that is one JSON object."""
        try:
            if isinstance(values := json.loads(self.text(name) or "{}"), dict):
                return values
            self.leave_out(name, "It is no JSON object.")
        except (ValueError, RecursionError) as error:
            self.leave_out(name, "It is not valid JSON.", getattr(error, "lineno", 0))
        return {}

    def records(self, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """A JSON object a line, each with its line's number, in constant memory."""
        for number, line in self._rows(name):
            try:
                values = json.loads(line.removesuffix(","), strict=False)
            except (ValueError, RecursionError):
                values = None
            if isinstance(values, dict):
                yield number, values
            else:
                self.leave_out(name, "It is no whole JSON object.", number)

    def _rows(self, name: str) -> Iterator[tuple[int, str]]:
        with self.opened(name) as file:
            if file is None:
                return
            size, encoding = os.fstat(file.fileno()).st_size, json.detect_encoding(file.read(4))
            file.seek(0)
            is_narrow = encoding.startswith("utf-8")
            # Latin-1 keeps the bytes, so that each line can be in an encoding of its own.
            text = io.TextIOWrapper(file, "latin-1" if is_narrow else encoding, "replace")
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE and not line.endswith("\n"):
                    self.leave_out(name, f"It is over {LONGEST_LINE:,} characters long.", number)
                    while line and not line.endswith("\n"):
                        line = text.readline(LONGEST_LINE)
                    continue
                if is_narrow and not line.isascii():
                    line = decode(line.encode("latin-1"))
                if line := line.strip(" \t\n\ufeff\x1a\x00"):
                    yield number, line
                if number % 256 == 0:
                    self._gauge(name, min(file.tell(), size - 1), size)
            self._gauge(name, size, size)

    def claim(self, name: str) -> None:
        """It is dealt with."""
        self._visited.add(name)

    def skip(self, name: str, why: str) -> None:
        """Leaves out a file or a folder, if it is there."""
        if found := self.find(name):
            self.leave_out(found, why)

    def leave_out(self, name: str, why: str, line: int = 0, through: int = 0) -> None:
        self.claim(name)
        ranges, last = self._lines.setdefault((name, why), []), through or line
        if ranges and ranges[-1][0] <= line <= ranges[-1][1] + 1:
            ranges[-1][1] = max(ranges[-1][1], last)
        elif len(ranges) >= _MOST_RANGES:
            self._beyond[name, why] = self._beyond.get((name, why), 0) + 1
        elif line:
            ranges.append([line, last])

    def left_out(self, *, with_the_rest: bool) -> list[LeftOut]:
        """The rest is whatever no reader asked for."""
        ways = {str(way) for name in self._visited for way in Path(name).parents}
        waiting = self.listing("") if with_the_rest else []
        while waiting:
            if (name := waiting.pop(0)) in self._visited:
                continue
            if name in ways:
                waiting += self.listing(name)
            elif (self.root / name).is_symlink():
                self.leave_out(name, "It is a link, and none is followed.")
            else:
                self.leave_out(name, "It is no part of a memory that Torpor knows.")
        return [
            LeftOut(where=storable(name) + self._numbers(name, why), why=why)
            for name, why in sorted(self._lines)
        ]

    def _numbers(self, name: str, why: str) -> str:
        spans = [f"{a}-{b}" if b > a else str(a) for a, b in sorted(self._lines[name, why])]
        more = self._beyond.get((name, why))
        return f":{','.join(spans)}" * bool(spans) + f" and {more or 0:,} more lines" * bool(more)


def _decoded(data: bytes) -> str:
    """Line by line where one stray byte would have all the rest taken for another encoding."""
    if b"\0" in data or data.decode(errors="ignore").encode() == data:
        return decode(data)
    return "".join(map(decode, data.replace(b"\r\r\n", b"\n").splitlines(keepends=True)))
