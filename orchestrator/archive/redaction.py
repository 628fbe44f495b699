"""Keeps secrets out of an export, also those that were registered after they had been recorded."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from orchestrator.journal.redaction import Redactor, forms
from orchestrator.memory.credential_shapes import redact
from orchestrator.text import decode, map_strings

_SHORTEST_KEY = 20
"""A shorter one is a local server's placeholder, and may be any word."""


class ExportRedactor:
    def __init__(self, secrets: Mapping[str, str], model_key: str) -> None:
        """The key counts only whole, since all of a provider's keys begin alike."""
        self._registered = Redactor(secrets)
        self._key = model_key if len(model_key) >= _SHORTEST_KEY else ""
        secrets = {**secrets, "ANTHROPIC_API_KEY": self._key} if self._key else secrets
        self._wanted = {
            spelling: name
            for name, value in secrets.items()
            for spelling in (*map(str.encode, forms(value)), value.encode("utf-16-le")[:-1])
        }
        self.overlap = max(map(len, self._wanted), default=0)
        """How much of one piece of a file must be searched again with the next."""
        self.changed = 0

    def text(self, text: str) -> str:
        self.changed += (clean := self._clean(text)) != text
        return clean

    def _clean(self, text: str) -> str:
        text = text.replace(self._key, "[credential]") if self._key else text
        return redact(self._registered(text))

    def json(self, value: Any) -> Any:
        return map_strings(self.text, value)

    def file(self, path: str, data: bytes) -> bytes:
        """The same bytes, unless a secret is in them."""
        text = decode(data)
        if not path.startswith(".self/"):  # In code, the shape of a token is often a test's.
            clean = self._registered(text)
            self.changed += clean != text
        elif self._clean(text) == text:
            return data
        elif path.endswith((".json", ".jsonl")):
            parts = text.split("\n") if path.endswith("l") else [text]
            clean = "\n".join(map(self._serialised, parts))
        else:
            clean = self.text(text)
        return data if clean == text else clean.encode()

    def _serialised(self, text: str) -> str:
        """Value by value, since a replacement across a quote or an escape would break the JSON."""
        if self._clean(text) == text:
            return text
        with suppress(ValueError, RecursionError):
            value = self.json(json.loads(text))
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return self.text(text)

    def found_in(self, data: bytes) -> str:
        """The name of a secret that stands whole in these bytes, or nothing."""
        return next((name for spelling, name in self._wanted.items() if spelling in data), "")
