"""Takes registered secrets out of text, also where only a piece of one is left."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from orchestrator.redaction.scanning import positions_of
from orchestrator.text import map_strings

_WINDOW = 12
"""So many characters of a secret in a row are redacted wherever they stand."""
_SHORTEST_STUMP = 3
_MOST_ANCHORS = 500
"""With more anchors, a search for each takes longer than a look at every position."""
_BEFORE_A_CUT = re.compile(r"\n\[(?:\.\.\.|…) ")
AFTER_A_CUT = re.compile(r" (?:\.\.\.|…)\]\n")


class Redactor:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._secrets = secrets
        self._windows: dict[int, dict[str, str]] = {}
        """For each size of window, the name of the secret that each run of characters is from."""
        self._anchors: dict[int, set[str]] = {}
        """For each size of window, short blocks of which every window holds at least one."""
        for name, value in secrets.items():
            for form in forms(value):
                self._index(name, form)

    def _index(self, name: str, form: str) -> None:
        size = min(_WINDOW, len(form))
        half = (size + 1) // 2
        blocks = (form[at : at + half] for at in range(0, len(form) - half + 1, half))
        self._anchors.setdefault(size, set()).update(blocks)
        windows = (form[at : at + size] for at in range(len(form) - size + 1))
        self._windows.setdefault(size, {}).update(dict.fromkeys(windows, name))

    def __call__(self, text: str) -> str:
        if not self._secrets:
            return text
        parts: list[str] = []
        done = 0
        for start, end, name in sorted([*self._whole_windows(text), *self._stumps(text)]):
            # Spans that overlap or touch share one mark.
            if not parts or start > done:
                parts += [text[done:start], f"[secret {name}]"]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def json(self, value: Any) -> Any:
        return map_strings(self, value) if self._secrets else value

    def _whole_windows(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Gives the start, the end and the secret's name for each window that the text holds."""
        for size, names in self._windows.items():
            for at in self._starts(text, size):
                if name := names.get(text[at : at + size]):
                    yield at, at + size, name

    def _stumps(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Finds the ends of secrets where output was cut short, which may be of any length."""
        before = [cut.start() for cut in _BEFORE_A_CUT.finditer(text)]
        after = [cut.end() for cut in AFTER_A_CUT.finditer(text)]
        for name, value in self._secrets.items():
            for size in range(_SHORTEST_STUMP, _WINDOW):
                head = value[:size]
                for at in before:
                    if text.endswith(head, 0, at):
                        yield at - len(head), at, name
                tail = value[-size:]
                for at in after:
                    if text.startswith(tail, at):
                        yield at, at + len(tail), name

    def _starts(self, text: str, size: int) -> Iterable[int]:
        """Gives the positions at which a window may begin, which are those near an anchor."""
        anchors = self._anchors[size]
        if len(anchors) > _MOST_ANCHORS:
            return range(len(text) - size + 1)
        starts: set[int] = set()
        for anchor in anchors:
            for found in positions_of(text, [anchor]):
                starts.update(range(max(0, found + len(anchor) - size), found + 1))
        return starts


def forms(value: str) -> Iterator[str]:
    """Spells a secret as it is, as in a URL, as in JSON, and as in base64 after any other bytes."""
    yield value
    yield quote(value, safe="")
    escaped = json.dumps(value)[1:-1]
    yield escaped
    yield json.dumps(value, ensure_ascii=False)[1:-1]
    yield escaped.replace("/", "\\/")
    for offset, unsure in enumerate((0, 2, 3)):
        data = bytes(offset) + value.encode()
        yield base64.b64encode(data).decode()[unsure : len(data) * 4 // 3]
