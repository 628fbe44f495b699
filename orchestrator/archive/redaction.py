"""Keeps secrets out of an export, also those that were registered after they had been recorded."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from orchestrator.journal.told_credentials import blank
from orchestrator.redaction.credential_shapes import MARK, redact, redact_tokens
from orchestrator.redaction.registered_secrets import Redactor, forms
from orchestrator.text import decode, map_strings

_SHORTEST_KEY = 20
"""A shorter key is a local server's placeholder, and may be any word."""


class ExportRedactor:
    def __init__(
        self, secrets: Mapping[str, str], model_key: str, told: Sequence[str] = ()
    ) -> None:
        """The model's key is redacted only whole, since all of a provider's keys begin alike.

        `told` has the credentials that stand in the operator's messages.
        """
        self._told = told
        self._registered = Redactor(secrets)
        self._key = model_key if len(model_key) >= _SHORTEST_KEY else ""
        if self._key:
            secrets = {**secrets, "ANTHROPIC_API_KEY": self._key}
        self._spellings: dict[bytes, str] = {}
        for name, value in secrets.items():
            for form in forms(value):
                self._spellings[form.encode()] = name
            self._spellings[value.encode("utf-16-le")[:-1]] = name
        self.overlap = max(map(len, self._spellings), default=0)
        """How much of one piece of a file must be searched again with the next."""
        self.changed = 0
        """How many texts had something taken out."""

    def text(self, text: str) -> str:
        return self._counted(text, self._redacted(text))

    def _counted(self, text: str, clean: str) -> str:
        if clean != text:
            self.changed += 1
        return clean

    def _redacted(self, text: str, by_shape: Callable[[str], str] = redact) -> str:
        if self._key:
            text = text.replace(self._key, MARK)
        return blank(self._told, by_shape(self._registered(text)))

    def json(self, value: Any) -> Any:
        return map_strings(self.text, value)

    def file(self, path: str, data: bytes) -> bytes:
        """Redacts a file of the history. One without a secret keeps its exact bytes."""
        text = decode(data)
        if not path.startswith(".self/"):  # In code, the shape of a token is often a test's.
            clean = self._counted(text, self._registered(text))
        elif path.startswith(".self/skills/") and not path.endswith("/SKILL.md"):
            clean = self._counted(text, self._redacted(text, redact_tokens))  # It may be a script.
        elif self._redacted(text) == text:
            return data
        elif path.endswith(".jsonl"):
            clean = "\n".join(map(self._redact_json_text, text.split("\n")))
        elif path.endswith(".json"):
            clean = self._redact_json_text(text)
        else:
            clean = self.text(text)
        return data if clean == text else clean.encode()

    def _redact_json_text(self, text: str) -> str:
        """Redacts value by value, as a replacement across a quote or an escape breaks JSON."""
        if self._redacted(text) == text:
            return text
        with suppress(ValueError, RecursionError):
            value = self.json(json.loads(text))
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return self.text(text)

    def found_in(self, data: bytes) -> str:
        """Gives the name of a secret that stands whole in these bytes, or an empty string."""
        return next((name for spelling, name in self._spellings.items() if spelling in data), "")
