"""Reads another system's folder without following links or writing, and reports what it skips."""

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
from orchestrator.importers.line_ranges import LineRanges
from orchestrator.memory.files import CONTROL
from orchestrator.redaction.credential_shapes import redact
from orchestrator.text import decode, storable

LARGEST_TEXT_MB = 8
LONGEST_LINE = 4_000_000
_DEEPEST = 6
CREDENTIAL = "What looks like a credential is blanked out."


class FolderReader:
    """Reads files by their path from the folder, whatever the case of their letters."""

    def __init__(self, root: Path, gauge: ByteProgress) -> None:
        self.root = root
        self._progress = gauge
        self._visited: set[str] = set()
        self._spellings: dict[str, dict[str, str]] = {}
        self._left_out: dict[tuple[str, str], LineRanges] = {}
        """The lines that were left out, by file and reason."""

    def find(self, name: str) -> str | None:
        """Gives the name as it is spelled on disk, or None if there is no such file."""
        found = ""
        for part in name.split("/"):
            spellings = self._spellings_in(found)
            found = spellings.get(part) or spellings.get(part.lower(), "")
            if not found:
                return None
        return found

    def _spellings_in(self, folder: str) -> dict[str, str]:
        """Gives the paths in a folder, by their exact names and by those in lower case."""
        if folder not in self._spellings:
            exact = {path.rpartition("/")[2]: path for path in self.listing(folder)}
            lower = {name.lower(): path for name, path in exact.items()}
            self._spellings[folder] = lower | exact
        return self._spellings[folder]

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

    def files(self, folder: str, ending: str, deepest: int = _DEEPEST) -> Iterator[str]:
        """Gives the files with this ending in a folder and below, unless they were dealt with."""
        top = self.find(folder)
        if folder and not top:
            return
        for name in self.listing(top or ""):
            if name in self._visited or name.rpartition("/")[2].startswith("."):
                continue
            if self.is_folder(name):
                if name.count("/") < deepest:
                    yield from self.files(name, ending)
            elif name.lower().endswith(ending):
                yield name

    def changed(self, name: str) -> datetime:
        return datetime.fromtimestamp(max(0, (self.root / name).lstat().st_mtime), UTC)

    @contextmanager
    def opened(self, name: str) -> Iterator[IO[bytes] | None]:
        """Opens a plain file. Anything else is reported as left out, and gives None."""
        self.claim(name)
        path = self.root / name
        file = None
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
        """Gives a file's text with plain line ends, and without credentials."""
        with self.opened(name) as file:
            data = file.read((LARGEST_TEXT_MB << 20) + 1) if file else b""
        if len(data) > LARGEST_TEXT_MB << 20:
            self.leave_out(name, f"It is over {LARGEST_TEXT_MB} MB. Split it, and import again.")
            return ""
        text = decode(data, self.root / name)
        if text.count("\ufffd") > 10 + len(text) // 50:
            self.leave_out(name, "It is not text.")
            return ""
        # These go first, so that neither hides a heading or a bullet, or splits a credential.
        text = CONTROL.sub("", text).replace("\u00a0", " ")
        clean = redact(text)
        if (name, CREDENTIAL) in self._left_out:  # It has been read, and reported, before.
            return clean
        pairs = zip(text.split("\n"), clean.split("\n"), strict=True)
        for number, (before, after) in enumerate(pairs, 1):
            if before != after:
                self.leave_out(name, CREDENTIAL, number)
        return clean

    def clean(self, text: str, name: str, line: int) -> str:
        """Gives a value from a record without its credentials."""
        clean = redact(text)
        if clean != text:
            self.leave_out(name, CREDENTIAL, line)
        return storable(clean)

    def document(self, name: str) -> dict[str, Any]:
        """Reads a file that is one JSON object. Any other is reported, and counts as empty."""
        try:
            values = json.loads(self.text(name) or "{}")
            if isinstance(values, dict):
                return values
            self.leave_out(name, "It is no JSON object.")
        except (ValueError, RecursionError) as error:
            self.leave_out(name, "It is not valid JSON.", getattr(error, "lineno", 0))
        return {}

    def records(self, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """Gives the JSON object on each line with the line's number, in constant memory."""
        for number, line in self._nonblank_lines(name):
            try:
                values = json.loads(line.removesuffix(","), strict=False)
            except (ValueError, RecursionError):
                values = None
            if isinstance(values, dict):
                yield number, values
            else:
                self.leave_out(name, "It is no whole JSON object.", number)

    def _nonblank_lines(self, name: str) -> Iterator[tuple[int, str]]:
        with self.opened(name) as file:
            if file is None:
                return
            size = os.fstat(file.fileno()).st_size
            encoding = json.detect_encoding(file.read(4))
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
                line = line.strip(" \t\n\ufeff\x1a\x00")
                if line:
                    yield number, line
                if number % 256 == 0:
                    self._progress(name, min(file.tell(), size - 1), size)
            self._progress(name, size, size)

    def claim(self, name: str) -> None:
        """Marks a file or a folder as dealt with, so that it is not reported as unknown."""
        self._visited.add(name)

    def skip(self, name: str, why: str) -> None:
        """Leaves out a file or a folder, if it is there."""
        if found := self.find(name):
            self.leave_out(found, why)

    def leave_out(self, name: str, why: str, line: int = 0, through: int = 0) -> None:
        self.claim(name)
        self._left_out.setdefault((name, why), LineRanges()).add(line, through or line)

    def left_out(self, *, with_the_rest: bool) -> list[LeftOut]:
        """Lists what was left out. `with_the_rest` adds whatever no reader asked for."""
        if with_the_rest:
            self._leave_out_unvisited()
        return [
            LeftOut(where=storable(name) + self._left_out[name, why].as_suffix(), why=why)
            for name, why in sorted(self._left_out)
        ]

    def _leave_out_unvisited(self) -> None:
        entered = {str(folder) for name in self._visited for folder in Path(name).parents}
        waiting = self.listing("")
        while waiting:
            name = waiting.pop(0)
            if name in self._visited:
                continue
            if name in entered:
                waiting += self.listing(name)
            elif (self.root / name).is_symlink():
                self.leave_out(name, "It is a link, and none is followed.")
            else:
                self.leave_out(name, "It is no part of a memory that Torpor knows.")
