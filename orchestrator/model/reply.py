"""Assembles a model's reply from its stream, trusting no server to be tidy."""

import json
import re
import uuid
from dataclasses import dataclass, field, replace
from typing import Any

from orchestrator.model.prices import Usage
from orchestrator.text import storable_json

Block = dict[str, Any]
_USAGE_FIELDS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_creation_input_tokens": "cache_write",
    "cache_read_input_tokens": "cache_read",
}
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")
_DETAILS = ("category", "explanation")


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    input: dict[str, Any]
    malformed: bool = False
    """The input was not a JSON object."""


@dataclass(frozen=True)
class Reply:
    blocks: list[Block]
    """The content as it must go back to the API, in order."""
    calls: list[Call]
    stop_reason: str
    words: str = ""
    """All that the model showed in prose: the summary of its thinking, and its text."""
    stop_details: dict[str, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.blocks if block["type"] == "text").strip()


class ReplyAssembler:
    """Collects the events of a stream into a reply.

    The SDK's own accumulator takes half a tool input for a whole one, and fails on null.
    """

    def __init__(self) -> None:
        self.stop_reason: str | None = None
        self._stop_details: dict[str, str] = {}
        self._usage = Usage()
        self._blocks: dict[int, Block] = {}
        self._streamed = 0

    @property
    def usage(self) -> Usage:
        """The usage that was reported. A broken stream reports no output, so that is estimated."""
        if self.stop_reason:
            return self._usage
        return replace(self._usage, output=max(self._usage.output, self._streamed // 3))

    def add(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        delta = event.get("delta") or {}
        if kind == "message_start":
            self._count(event["message"].get("usage"))
        elif kind == "content_block_start":
            self._blocks[event["index"]] = dict(event["content_block"])
        elif kind == "content_block_delta":
            block = self._blocks[event["index"]]
            for key in _DELTA_FIELDS:
                if piece := delta.get(key):
                    block[key] = (block.get(key) or "") + piece
                    self._streamed += len(piece)
        elif kind == "message_delta":
            self.stop_reason = delta.get("stop_reason")
            details = delta.get("stop_details") or {}
            self._stop_details = {key: str(details[key]) for key in _DETAILS if details.get(key)}
            self._count(event.get("usage"))

    def _count(self, usage: dict[str, Any] | None) -> None:
        """Takes the reported counts. They are running totals, and some servers leave some out."""
        if not usage:
            return
        for theirs, ours in _USAGE_FIELDS.items():
            tokens = usage.get(theirs)
            if isinstance(tokens, int) and tokens > 0:
                self._usage = replace(self._usage, **{ours: tokens})

    def reply(self, used_ids: set[str]) -> Reply:
        blocks: list[Block] = []
        calls: list[Call] = []
        words: list[str] = []
        for block in map(storable_json, self._blocks.values()):
            kind = block.get("type")
            if kind in ("thinking", "text"):
                words.append(str(block.get(kind) or "").strip())
            if kind == "tool_use":
                call = _call(block, used_ids)
                calls.append(call)
                blocks.append({"type": kind, "id": call.id, "name": call.name, "input": call.input})
            elif kind == "text" and (block.get("text") or "").strip():
                blocks.append({"type": kind, "text": block["text"]})
            elif kind == "redacted_thinking" or (kind == "thinking" and block.get("signature")):
                blocks.append(block)
        said = "\n".join(filter(None, words))
        return Reply(blocks, calls, self.stop_reason or "", said, self._stop_details)


def _call(block: Block, used_ids: set[str]) -> Call:
    given = block.get("input")
    if block.get("partial_json"):
        try:
            given = storable_json(json.loads(block["partial_json"], parse_constant=str))
            json.dumps(given, allow_nan=False)
        except (ValueError, RecursionError):
            given = block["partial_json"]
    call_id = str(block.get("id") or "")
    if call_id in used_ids or not re.fullmatch(r"[\w-]{1,200}", call_id, re.ASCII):
        call_id = f"toolu_{uuid.uuid4().hex}"
    used_ids.add(call_id)
    name = str(block.get("name") or "unnamed")[:128]
    if given is None or isinstance(given, dict):
        return Call(call_id, name, given or {})
    return Call(call_id, name, {}, malformed=True)
