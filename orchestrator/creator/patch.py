"""Takes a patched genome as data, and refuses whatever a review could not show plainly."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from orchestrator.text import brief

if TYPE_CHECKING:
    from orchestrator.sandbox.bench import Collected

MAX_FILES = 200
MAX_BYTES = 1_000_000
_PATH = re.compile(r"(?:\w[\w-]{0,60}/){0,5}\w[\w.-]{0,80}\.(?:py|md|txt|json|toml)", re.ASCII)
# Python would read such a file in another encoding than the one in which the diff shows it.
_CODING = re.compile(rb"\A(?:.*\n)?[ \t\f]*#.*?coding[:=][ \t]*(?!utf-?8\b)[-\w.]")
_TEST = re.compile(rb"def (test\w*)")
Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Patch:
    before: Files
    after: Files
    problems: list[str]

    @classmethod
    def between(cls, before: Files, collected: "Collected") -> "Patch":
        if collected.too_large:
            limits = f"{MAX_FILES} files or {MAX_BYTES:,} bytes"
            return cls(before, before, [f"The genome is over its limit of {limits}."])
        after = {file.path: file.content for file in collected.files}
        problems = list(_problems(before, after))
        plain = {path: data for path, data in after.items() if data is not None}
        return cls(before, before if problems else plain, problems[:10])

    @property
    def changes(self) -> dict[str, bytes | None]:
        paths = sorted({*self.before, *self.after})
        return {p: self.after.get(p) for p in paths if self.before.get(p) != self.after.get(p)}

    @property
    def warnings(self) -> list[str]:
        """What a reviewer must not miss: the gate runs the tests that the patch left it."""
        removed = sorted(_tests(self.before) - _tests(self.after))
        found = [f"It removes tests: {', '.join(removed)}."] if removed else []
        for path, data in self.changes.items():
            lines = iter((data or b"").splitlines())
            only_grew = all(line in lines for line in self.before.get(path, b"").splitlines())
            if path.startswith("tests/") and not only_grew:
                found.append(f"It changes or removes existing lines of {path}.")
        return found


def _problems(before: Files, after: Mapping[str, bytes | None]) -> Iterator[str]:
    # The sandbox applied these limits too, but nothing that it says is taken on trust.
    if len(after) > MAX_FILES or sum(len(data or b"") for data in after.values()) > MAX_BYTES:
        yield "The genome is over its limits on size."
    if "main.py" not in after:
        yield "There is no main.py."
    spellings: dict[str, str] = {}
    for path, data in after.items():
        shown = brief(path, 80)
        if data is not None and before.get(path) == data:
            pass
        elif data is None:
            yield f"{shown} is a link or a special file. Only plain files are allowed."
        elif not _PATH.fullmatch(path):
            yield f"{shown} is not allowed: only plain names in .py, .md, .txt, .json or .toml."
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


def _tests(files: Files) -> set[str]:
    sources = (data for path, data in files.items() if path.startswith("tests/"))
    return {name.decode() for data in sources for name in _TEST.findall(data)}
