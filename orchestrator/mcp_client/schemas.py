"""Rewrites a server's JSON schema in the few keywords that every model's API accepts.

One schema that an API refuses would have it refuse every request of the creature's. What the other
keywords say goes into the descriptions, and the server still checks it.
"""

import json
import re
from typing import Any

from orchestrator.journal.payloads import Json

_MOST_CHARACTERS = 9000
_MOST_PARTS = 300
_DEEPEST = 20
_TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")
_PROPERTY = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_SAYS_NOTHING = ("title", "$defs", "definitions", "$id", "$comment")


class _Unfit(Exception):
    """The schema is wrong, recursive or too large."""


def portable(schema: Json) -> Json | None:
    """Gives None for a schema that cannot go into a prompt."""
    try:
        plain = _Rewriter(schema).rewrite(schema, 0)
        size = len(json.dumps(plain, allow_nan=False))
    except (_Unfit, ValueError):
        return None
    if plain.get("type") != "object" or "anyOf" in plain or size > _MOST_CHARACTERS:
        return None
    return {"properties": {}, **plain}


class _Rewriter:
    def __init__(self, whole: Json) -> None:
        self._whole = whole
        self._parts = 0

    def rewrite(self, schema: object, depth: int) -> Json:
        self._parts += 1
        _require(self._parts <= _MOST_PARTS and depth <= _DEEPEST)
        if schema is True:
            return {}
        if not isinstance(schema, dict):
            raise _Unfit
        rest = {key: value for key, value in schema.items() if key not in _SAYS_NOTHING}
        if "$ref" in rest:
            referred = self._referred(rest.pop("$ref"))
            return self.rewrite(referred | rest, depth + 1)
        if rest.get("additionalProperties") is False:
            del rest["additionalProperties"]
        if "oneOf" in rest and "anyOf" not in rest:
            rest["anyOf"] = rest.pop("oneOf")
        description = rest.pop("description", "")
        _require(isinstance(description, str))
        plain = {}
        for key in ("type", "enum", "required", "properties", "items", "anyOf"):
            if key in rest:
                plain[key] = self._checked(key, rest.pop(key), depth + 1)
        if rest:
            _require('"$ref"' not in json.dumps(rest))
            description = f"{description} {json.dumps(rest, ensure_ascii=False)}".strip()
        return {**plain, "description": description} if description else plain

    def _checked(self, key: str, value: Any, depth: int) -> Any:
        match key, value:
            case "type", str() if value in _TYPES:
                return value
            case "type", [_, *_] if all(name in _TYPES for name in value):
                return list(dict.fromkeys(value))
            case "enum", [_, *_]:
                return value
            case "required", list() if all(isinstance(name, str) for name in value):
                return list(dict.fromkeys(value))
            case "properties", dict() if all(map(_PROPERTY.fullmatch, value)):
                return {name: self.rewrite(part, depth) for name, part in value.items()}
            case "items", _:
                return self.rewrite(value, depth)
            case "anyOf", [_, *_]:
                return [self.rewrite(option, depth) for option in value]
        raise _Unfit

    def _referred(self, reference: object) -> Json:
        start, *path = str(reference).split("/")
        found: object = self._whole if start == "#" else None
        for step in path:
            found = found.get(step) if isinstance(found, dict) else None
        if not isinstance(found, dict):
            raise _Unfit
        return found


def _require(condition: bool) -> None:
    if not condition:
        raise _Unfit
