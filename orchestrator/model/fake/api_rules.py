"""The rules by which the real API refuses a request, for the scripted model to apply too."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
_FIELDS = {
    "model",
    "max_tokens",
    "messages",
    "system",
    "tools",
    "stream",
    "cache_control",
    "tool_choice",
    "output_config",
    "metadata",
    "stop_sequences",
    "thinking",
}
_SCHEMA_WORDS = {
    "type",
    "description",
    "properties",
    "required",
    "items",
    "enum",
    "default",
    "additionalProperties",
    "anyOf",
    "title",
    "minimum",
    "maximum",
}


def complaints(request: Json) -> Iterator[str]:
    for field in request.keys() - _FIELDS:
        yield f"{field}: Extra inputs are not permitted"
    if request.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "tool_choice: forced tool use is not supported by this model"
    try:
        json.dumps(request, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        yield "The request body is not valid JSON"
    if _count_cache_marks(request) > 4:
        yield "A maximum of 4 blocks with cache_control may be provided"
    yield from _tool_complaints(request.get("tools", []))
    messages = request["messages"]
    if not messages or messages[0]["role"] != "user" or messages[-1]["role"] != "user":
        yield "messages: must begin and end with a user message"
    if any(not block["text"].strip() for block in blocks(request.get("system", []))):
        yield "system: text content blocks must contain non-whitespace text"
    prefixes = fingerprints(request)
    waiting: list[str] = []
    seen: set[str] = set()
    for number, message in enumerate(messages):
        content = blocks(message["content"])
        for problem in _message_complaints(content, waiting, prefixes[number]):
            yield f"messages.{number}: {problem}"
        waiting = [block["id"] for block in content if block["type"] == "tool_use"]
        if seen & set(waiting) or len(set(waiting)) < len(waiting):
            yield f"messages.{number}: tool_use ids must be unique"
        seen.update(waiting)


def _message_complaints(content: list[Json], waiting: list[str], prefix: str) -> Iterator[str]:
    if not content:
        yield "content must not be empty"
    results = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
    if sorted(results) != sorted(waiting):
        yield "each tool_use needs exactly one tool_result, in the next message"
    if any(block["type"] != "tool_result" for block in content[: len(results)]):
        yield "tool_result blocks must come before any text"
    for block in content:
        if block["type"] == "text" and not block["text"].strip():
            yield "text content blocks must contain non-whitespace text"
        if block["type"] == "tool_use" and not isinstance(block["input"], dict):
            yield "tool_use input must be an object"
        if block["type"] == "tool_result" and block.get("is_error") and not block.get("content"):
            yield "content cannot be empty if is_error is true"
        if block["type"] == "thinking" and block["signature"] != sign(prefix, block["thinking"]):
            yield "a thinking block, or what came before it, was modified"


def _tool_complaints(tools: list[Json]) -> Iterator[str]:
    names = [tool["name"] for tool in tools]
    if len(set(names)) < len(names):
        yield "tools: names must be unique"
    for tool in tools:
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", tool["name"]):
            yield f"tools: {tool['name']!r} is not a valid name"
        if tool["input_schema"].get("type") != "object":
            yield f"tools: the input_schema of {tool['name']} must be an object"
        for word in _keywords(tool["input_schema"]) - _SCHEMA_WORDS:
            yield f"tools: the schema of {tool['name']} has the unsupported keyword {word}"


def _keywords(schema: Json) -> set[str]:
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    if "items" in schema:
        inner.append(schema["items"])
    return set(schema).union(*map(_keywords, inner))


def _count_cache_marks(request: Json) -> int:
    parts = [request, *request.get("tools", []), *blocks(request.get("system", []))]
    parts += [block for message in request["messages"] for block in blocks(message["content"])]
    return sum("cache_control" in part for part in parts)


def blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def fingerprints(request: Json) -> list[str]:
    """Gives, for each message and for the reply to come, a hash of all that stands before it."""
    running = hashlib.sha256()
    found = []
    parts = [[*request.get("tools", []), *blocks(request.get("system", []))]]
    for part in parts + [blocks(message["content"]) for message in request["messages"]]:
        unmarked = [{k: v for k, v in block.items() if k != "cache_control"} for block in part]
        running.update(json.dumps(unmarked, sort_keys=True).encode())
        found.append(running.hexdigest())
    return found


def sign(prefix: str, thinking: str) -> str:
    return hashlib.sha256(f"{prefix}{thinking}".encode()).hexdigest()
