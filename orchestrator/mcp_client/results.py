"""Reads the result of an MCP tool: its text for a model, and its bytes for a file."""

import base64
import json
from dataclasses import dataclass
from typing import Any

from orchestrator.journal.payloads import Json
from orchestrator.text import brief


@dataclass(frozen=True)
class Result:
    failed: bool
    text: str
    """Each part that is no text is named in it."""
    files: list[bytes]
    picture: bytes | None
    structured: Any


def read_result(result: Json) -> Result:
    texts = []
    files = []
    pictures = []
    for block in result.get("content", []):
        part = block.get("resource", block)
        encoded = part.get("data") or part.get("blob")
        if "text" in part:
            texts.append(part["text"])
        elif encoded:
            content = _decoded(encoded)
            media_type = brief(part.get("mimeType", "data"), 100)
            texts.append(f"[{media_type}, {len(content):,} bytes]")
            files.append(content)
            if media_type.startswith("image/"):
                pictures.append(content)
        else:
            texts.append(f"[{block['type']}: {part.get('name', '')} {part.get('uri', '')}]")
    structured = result.get("structuredContent")
    if not texts and structured is not None:
        texts.append(json.dumps(structured, ensure_ascii=False))
    picture = pictures[0] if pictures else None
    return Result(bool(result.get("isError")), "\n".join(texts), files, picture, structured)


def _decoded(encoded: str) -> bytes:
    try:
        return base64.b64decode(encoded)
    except ValueError:
        return b""
