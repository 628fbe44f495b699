"""Tells whether a watched output has changed, and writes the change as a difference."""

import json
import re
import tempfile
from pathlib import Path

from orchestrator.home.git import run_git
from orchestrator.text import clip

_COMPARED_CHARACTERS = 1000
_HASH = re.compile(r"(?m)^\[.*\bhash (\w{12})(?: \.\.\.)?\]$")
"""Of the whole of an output that was shortened."""
_REMARK = re.compile(r"(?m)^\[(?:no output|a background job is still running\..*)\]\Z")
_BETWEEN_ITEMS = re.compile(r'(?<=,)(?= ?["{])|(?<=>)(?=<[^/])')
_LONG_LINE = 200
_HUNK_HEADING = re.compile(r"(?m)^@@ .*$")
_SHOWN = 12_000


def is_shortened(output: str) -> bool:
    return bool(_HASH.search(output))


def differ(*outputs: str) -> bool:
    old, new = map(_without_remarks, outputs)
    old_hash = _HASH.findall(old)
    new_hash = _HASH.findall(new)
    if old_hash and new_hash and old_hash != new_hash:
        return True
    if old_hash or new_hash:  # Another genome may shorten in its own way, and give no hash.
        return _ends(old) != _ends(new)
    return old != new


def difference(old: str, new: str) -> str:
    """Gives a unified diff without file names. It is empty if only the layout of JSON changed."""
    # By git, because difflib is slow and wordy when many lines are alike, as those of JSON are.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, output in (("old", old), ("new", new)):
            (folder / file).write_text("\n".join([*_lines(output), ""]), "utf-8", "replace")
        patch = run_git(folder, "diff", "--no-index", "--text", "-U2", "old", "new", worst=1)
    hunks = _HUNK_HEADING.split(patch.decode(errors="replace"))[1:]
    return clip("@@".join(hunks).strip("\n"), _SHOWN)


def _without_remarks(output: str) -> str:
    return _REMARK.sub("", output.strip()).strip()


def _ends(output: str) -> tuple[str, str]:
    return output[:_COMPARED_CHARACTERS], output[-_COMPARED_CHARACTERS:]


def _lines(output: str) -> list[str]:
    """Spreads out JSON and markup that came on one line, or any change would be to all of it."""
    return [part for line in _without_remarks(output).splitlines() for part in _spread(line)]


def _spread(line: str) -> list[str]:
    if line.startswith(("{", "[")):
        try:
            return json.dumps(json.loads(line), indent=1, ensure_ascii=False).split("\n")
        except (ValueError, RecursionError):
            pass
    return _BETWEEN_ITEMS.split(line) if len(line) > _LONG_LINE else [line]
