"""Takes a genome as data, and refuses whatever a review could not show plainly."""

import hashlib
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from orchestrator.home.git import run_git
from orchestrator.host import GENOME
from orchestrator.text import brief, decode

MAX_FILES = 200
MAX_BYTES = 1_000_000
TOO_LARGE = f"The genome is over its limit of {MAX_FILES} files or {MAX_BYTES:,} bytes."
PATH = re.compile(r"(?:\w[\w-]{0,60}/){0,5}\w[\w.-]{0,80}\.(?:py|md|txt|json|toml)", re.ASCII)
# Python would read such a file in another encoding than the one in which the diff shows it.
_CODING = re.compile(rb"\A(?:.*\n)?[ \t\f]*#.*?coding[:=][ \t]*(?!utf-?8\b)[-\w.]")
_CONFLICT = re.compile(rb"(?m)^(?:<{7}|>{7}) ")
Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Patch:
    before: Files
    after: Files
    problems: list[str] = field(default_factory=list)
    by_operator: bool = False
    """The operator may change what the tests demand. The Creator may not."""

    @classmethod
    def checked(
        cls, before: Files, given: Mapping[str, bytes | None], by_operator: bool = False
    ) -> "Patch":
        """Makes a patch of the `given` files, or one that changes nothing if any file is unfit.

        In `given`, None stands for a link or a special file.
        """
        if problems := list(_problems_with_files(before, given)):
            return cls(before, before, problems[:10], by_operator)
        after = {path: data for path, data in given.items() if data is not None}
        changed = (path for path, data in after.items() if data != before.get(path))
        conflicts = [
            f"{p} has a conflict to resolve." for p in changed if _CONFLICT.search(after[p])
        ]
        return cls(before, after, conflicts, by_operator)

    @property
    def changes(self) -> dict[str, bytes | None]:
        paths = sorted({*self.before, *self.after})
        return {p: self.after.get(p) for p in paths if self.before.get(p) != self.after.get(p)}

    @property
    def commits(self) -> dict[str, bytes | None]:
        """Gives the changes by their paths in the creature's repository."""
        return {f"{GENOME}/{path}": data for path, data in self.changes.items()}

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self.changes).encode()).hexdigest()[:16]

    @cached_property
    def size(self) -> int:
        """Lines added and removed. A long line counts as one for every 200 characters."""
        lines = (line for path in self.changes for line in self._hunks(path).split("\n"))
        return sum(1 + len(line) // 200 for line in lines if line.startswith(("+", "-")))

    def onto(self, other: Files) -> "Patch":
        """Gives the patch that makes the same changes of files in another genome."""
        merged = {**other, **self.changes}
        after = {path: data for path, data in merged.items() if data is not None}
        return Patch(other, after, list(_problems_with_files(other, after)), self.by_operator)

    def diff(self) -> str:
        return "".join(self._header(path) + self._hunks(path) for path in self.changes)

    def _header(self, path: str) -> str:
        old = f"a/{GENOME}/{path}"
        new = f"b/{GENOME}/{path}"
        return (
            f"diff --git {old} {new}\n"
            f"--- {old if path in self.before else '/dev/null'}\n"
            f"+++ {new if path in self.after else '/dev/null'}\n"
        )

    def _hunks(self, path: str) -> str:
        """Has git compare a file, as in a review. Python's difflib is quadratic on some texts."""
        with tempfile.TemporaryDirectory() as folder:
            for name, files in (("a", self.before), ("b", self.after)):
                Path(folder, name).write_bytes(files.get(path, b""))
            found = run_git(Path(folder), "diff", "--no-index", "--text", "a", "b", worst=1)
        return found.decode(errors="replace").partition("\n+++ b/b\n")[2]


def as_saved(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Turns a person's files into UTF-8 with plain line ends, whatever their editor wrote."""
    return {
        path: decode(data, path).encode() if PATH.fullmatch(path) else data
        for path, data in files.items()
    }


def _problems_with_files(before: Files, after: Mapping[str, bytes | None]) -> Iterator[str]:
    # A sandbox applies these limits too, but nothing that it says is taken on trust.
    if len(after) > MAX_FILES or sum(len(data or b"") for data in after.values()) > MAX_BYTES:
        yield TOO_LARGE
    if "main.py" not in after:
        yield "There is no main.py."
    spellings: dict[str, str] = {}
    for path, data in after.items():
        shown = brief(path, 80)
        module = re.match(r"\w+(?=\.py$|/__init__\.py$)", path)
        if data is not None and before.get(path) == data:
            pass
        elif data is None:
            yield f"{shown} is a link or a special file. Only plain files are allowed."
        elif not PATH.fullmatch(path):
            yield f"{shown} is not allowed: only plain names in .py, .md, .txt, .json or .toml."
        elif module and module[0] in sys.stdlib_module_names:
            yield f"{shown} would take the place of Python's own {module[0]}."
        elif not _is_text(data) or (path.endswith(".py") and _CODING.match(data)):
            yield f"{shown} is not UTF-8 text."
        elif path.endswith(".py") and b"\r" in data:  # A line end to Python, and none in a diff.
            yield f"{shown} has a carriage return."
        if spellings.setdefault(path.lower(), path) != path:
            yield f"{shown} differs from another file's name only in case."


def _is_text(data: bytes) -> bool:
    try:
        return "\0" not in data.decode("utf-8")
    except UnicodeDecodeError:
        return False
