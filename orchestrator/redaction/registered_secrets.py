"""Takes registered secrets out of text, also where only a piece of one is left."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from orchestrator.text import map_strings

_WINDOW = 12
"""So many characters of a secret in a row are redacted wherever they stand."""
_SHORTEST_STUMP = 3
_MOST_ANCHORS = 500
"""With more, a search for each takes longer than a look at every position."""
_BEFORE_A_CUT = re.compile(r"\n\[(?:\.\.\.|…) ")
_AFTER_A_CUT = re.compile(r" (?:\.\.\.|…)\]\n")


class Redactor:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._secrets = secrets
        self._pieces: dict[int, dict[str, str]] = {}
        self._anchors: dict[int, set[str]] = {}
        for name, value in secrets.items():
            for form in forms(value):
                size = min(_WINDOW, len(form))
                half = (size + 1) // 2
                blocks = (form[at : at + half] for at in range(0, len(form) - half + 1, half))
                self._anchors.setdefault(size, set()).update(blocks)
                windows = (form[at : at + size] for at in range(len(form) - size + 1))
                self._pieces.setdefault(size, {}).update(dict.fromkeys(windows, name))

    def __call__(self, text: str) -> str:
        parts: list[str] = []
        done = 0
        for start, end, name in sorted(self._spans(text)):
            if start >= done and not (parts and start == done):
                parts += [text[done:start], f"[secret {name}]"]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def json(self, value: Any) -> Any:
        return map_strings(self, value) if self._secrets else value

    def _spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        for size, pieces in self._pieces.items():
            for at in self._starts(text, size):
                if name := pieces.get(text[at : at + size]):
                    yield at, at + size, name
        # Where output was cut short, a stump of any length may be left.
        before = [cut.start() for cut in _BEFORE_A_CUT.finditer(text)] if self._secrets else []
        after = [cut.end() for cut in _AFTER_A_CUT.finditer(text)] if self._secrets else []
        for name, value in self._secrets.items():
            for size in range(_SHORTEST_STUMP, _WINDOW):
                for at in before:
                    if text.endswith(head := value[:size], 0, at):
                        yield at - len(head), at, name
                for at in after:
                    if text.startswith(tail := value[-size:], at):
                        yield at, at + len(tail), name

    def _starts(self, text: str, size: int) -> Iterable[int]:
        """Where a window may begin. Each holds one of the blocks into which its form is cut."""
        if len(anchors := self._anchors[size]) > _MOST_ANCHORS:
            return range(len(text) - size + 1)
        starts: set[int] = set()
        for anchor in anchors:
            found = -1
            while (found := text.find(anchor, found + 1)) >= 0:
                starts.update(range(max(0, found + len(anchor) - size), found + 1))
        return starts


def forms(value: str) -> Iterator[str]:
    """As it is, in a URL, in JSON, and in base64 after any number of other bytes."""
    yield value
    yield quote(value, safe="")
    yield (escaped := json.dumps(value)[1:-1])
    yield json.dumps(value, ensure_ascii=False)[1:-1]
    yield escaped.replace("/", "\\/")
    for offset, unsure in enumerate((0, 2, 3)):
        data = bytes(offset) + value.encode()
        yield base64.b64encode(data).decode()[unsure : len(data) * 4 // 3]
