"""Replaces one text wherever it stands, in each form in which Torpor may have stored it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from orchestrator.dreaming.dream_log import DreamRecord
from orchestrator.errors import TorporError
from orchestrator.journal.events import PAYLOADS
from orchestrator.memory.changes import ChangeRecord
from orchestrator.memory.entries import Memory, Retirement
from orchestrator.memory.pages import PagesRecord
from orchestrator.redaction.registered_secrets import AFTER_A_CUT, forms
from orchestrator.text import decode, fold, map_strings, storable

MARK = "[erased]"
SHORTEST = 6
LONGEST = 10_000

_GAP = r"(?:\s|\\[nrt])(?:\s|\\[nrt]|> )*"
"""What may stand between two words: white space, also as JSON spells it, and quoted lines."""
_BEFORE_A_CUT = re.compile(r"…|\n\[(?:\.\.\.|…) ")
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_HASH_OR_TIME = re.compile(r"[0-9a-f]{40}|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)")


class Eraser:
    def __init__(self, text: str) -> None:
        self._text = storable(text).strip()
        self._line = fold(self._text)
        if not SHORTEST <= len(self._line) <= LONGEST:
            raise TorporError(
                f"The text to erase must have {SHORTEST} to {LONGEST:,} characters, and it has "
                f"{len(self._line):,}."
            )
        if any(self._line in word for word in (MARK, *_own_words())):
            raise TorporError("Torpor's own records are made of that word. Give a longer text.")
        spellings = sorted({*forms(self._text)}, key=len, reverse=True)
        patterns = (_GAP.join(map(re.escape, spelling.split())) for spelling in spellings)
        self._pattern = re.compile("|".join(patterns))
        ends = (self._line[:SHORTEST], self._line[-SHORTEST:])
        hints = [*spellings, *(form for end in ends for form in (end, _as_in_json(end)))]
        # Every match holds one of these, and looking for them is far quicker than matching.
        words = {max(hint.split(), key=len) for hint in hints}
        self._hints = [w for w in words if not any(other in w for other in words - {w})]

    def text(self, text: str) -> str:
        if not self._may_hold(text):
            return text
        return self._without_stumps(self._pattern.sub(MARK, text))

    def value(self, text: str) -> str:
        """Erases from a stored value. A hash or a time holds the text only by chance."""
        is_chance = text != self._text and _HASH_OR_TIME.fullmatch(text)
        return text if is_chance else self.text(text)

    def json(self, value: Any) -> Any:
        return map_strings(self.value, value)

    def file(self, data: bytes) -> bytes:
        """Erases from a file in any encoding. JSON stays valid, and all else stays as it was."""
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.decode(errors="surrogateescape")
            is_utf8 = False
        else:
            is_utf8 = "\0" not in text
        if self._may_hold(text):
            data = self._file_text(text).encode(errors="surrogateescape")
        if is_utf8:
            return data
        decoded = decode(data)
        erased = self._file_text(decoded)
        return data if erased == decoded else erased.encode()

    def is_in(self, data: bytes) -> bool:
        return self.file(data) != data

    def _may_hold(self, text: str) -> bool:
        return any(hint in text for hint in self._hints)

    def _file_text(self, text: str) -> str:
        if _is_json_object(text):
            return self._json_text(text)
        if not text.startswith("{"):
            return self.text(text)
        return "\n".join(map(self._log_line, text.split("\n")))

    def _log_line(self, line: str) -> str:
        if not self._may_hold(line):
            return line
        return self._json_text(line) if _is_json_object(line) else self.text(line)

    def _json_text(self, text: str) -> str:
        def erased(string: re.Match[str]) -> str:
            if not self._may_hold(string[0]):
                return string[0]
            old = json.loads(string[0])
            new = self.value(old)
            return string[0] if new == old else json.dumps(new, ensure_ascii=False)

        return _JSON_STRING.sub(erased, text)

    def _without_stumps(self, text: str) -> str:
        """Erases what is left of the text where a quote or an output was cut short."""
        sizes = range(len(self._line) - 1, SHORTEST - 1, -1)
        for cut in reversed(list(_BEFORE_A_CUT.finditer(text))):
            at = cut.start()
            size = next((n for n in sizes if text.endswith(self._line[:n], 0, at)), 0)
            if size:
                text = text[: at - size] + MARK + text[at:]
        for cut in reversed(list(AFTER_A_CUT.finditer(text))):
            at = cut.end()
            size = next((n for n in sizes if text.startswith(self._line[-n:], at)), 0)
            if size:
                text = text[:at] + MARK + text[at + size :]
        return text


def _as_in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _own_words() -> Iterator[str]:
    """Yields the keys and the fixed values without which a record could not be read."""
    for shape in (Memory, PagesRecord, ChangeRecord, Retirement, DreamRecord, *PAYLOADS.values()):
        schema = TypeAdapter(shape).json_schema()
        for definition in (schema, *schema.get("$defs", {}).values()):
            properties = definition.get("properties", {})
            yield from properties
            for part in (definition, *properties.values()):
                yield from map(str, part.get("enum", ()))
