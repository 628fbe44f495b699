"""What a patch does to the genome's tests, read from their text. None of it runs on the host."""

import re
from dataclasses import dataclass

from orchestrator.creator.patch import Files, Patch
from orchestrator.text import brief

FOLDER = "tests/"
# A test's decorators, its first line, and every deeper or empty line after that.
_TEST = re.compile(
    r"(?m)^(?:[ \t]*@.*\n){0,9}([ \t]*)(?:async )?def (test\w*).*\n(?:\1[ \t].*\n|\n)*"
)
# An import, a comment, or the first line of a class.
_HARMLESS = re.compile(r"(?:import|from) [\w., ]+|[ \t]*#.*|class (?P<name>\w+)\([\w., ]+\):")
_SKIP = re.compile(rb"\bskip(?:If|Unless|Test)?\(|\bSkipTest\b")


@dataclass(frozen=True)
class SuiteChanges:
    removed: list[str]
    changed: list[str]
    support: list[str]
    """Files in which code outside any test was added, changed or removed."""

    @classmethod
    def of(cls, patch: Patch) -> "SuiteChanges":
        before = tests(patch.before)
        after = tests(patch.after)
        touched = (
            path
            for path in patch.changes
            if path.startswith(FOLDER) and (path in patch.before or path.endswith(".py"))
        )
        return cls(
            removed=sorted(before.keys() - after.keys()),
            changed=sorted(
                name for name in before if after.get(name, before[name]) != before[name]
            ),
            support=[path for path in touched if not _only_gained_tests(patch, path)],
        )

    @property
    def warnings(self) -> list[str]:
        found = {
            "removes tests": self.removed,
            "changes tests": self.changed,
            "changes what supports the tests in": self.support,
        }
        return [
            f"It {what}: {brief(', '.join(names), 1000)}." for what, names in found.items() if names
        ]


def tests(files: Files) -> dict[str, list[str]]:
    """Gives the source of each test, by name."""
    found: dict[str, list[str]] = {}
    test_files = [path for path in files if re.fullmatch(rf"{FOLDER}(.*/)?test[^/]*\.py", path)]
    for path in sorted(test_files):
        for test in _TEST.finditer(_text(files, path)):
            found.setdefault(test[2], []).append(test[0].strip())
    return found


def size(files: Files) -> int:
    return sum(map(len, tests(files).values()))


def may_skip(files: Files) -> bool:
    return any(_SKIP.search(data) for path, data in files.items() if path.startswith(FOLDER))


def with_earlier_tests(patch: Patch) -> dict[str, bytes]:
    code = {path: data for path, data in patch.after.items() if not path.startswith(FOLDER)}
    return code | {path: data for path, data in patch.before.items() if path.startswith(FOLDER)}


def _text(files: Files, path: str) -> str:
    return files.get(path, b"").decode(errors="replace") + "\n"


def _lines_outside_tests(files: Files, path: str) -> list[str]:
    rest = _TEST.sub("", _text(files, path))
    return [line for line in rest.split("\n") if line.strip()]


def _only_gained_tests(patch: Patch, path: str) -> bool:
    """Tells whether a file, outside its tests, gained only imports, comments and new classes.

    Any other new line could switch an old test off, as `del` or a second class of a name do.
    """
    old = _lines_outside_tests(patch.before, path)
    old_words = set(re.findall(r"\w+", "\n".join(old)))
    kept = 0
    for line in _lines_outside_tests(patch.after, path):
        if kept < len(old) and line == old[kept]:
            kept += 1
            continue
        harmless = _HARMLESS.fullmatch(line)
        if not harmless or harmless["name"] in old_words:
            return False
    return kept == len(old)
