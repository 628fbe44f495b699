"""Prepares pictures for the model. The host reads their headers, and never decodes one."""

import base64
import struct
from typing import Any

from orchestrator.errors import Refused
from orchestrator.model.reply import Block

LONGEST_EDGE = 2000
"""The API allows this many pixels in a request that has many pictures."""
MOST_TOKENS = 5400
MOST_IN_A_CONVERSATION = 20
"""So many stay well within the API's 32 MB, since the channel carries none over 750 KB."""
_FRAME_MARKERS = {0xC0, 0xC1, 0xC2}


def image_block(data: bytes) -> Block:
    kind = "png" if data.startswith(b"\x89PNG\r\n\x1a\n") else "jpeg"
    try:
        size = struct.unpack(">II", data[16:24]) if kind == "png" else _jpeg_size(data)
    except struct.error:
        raise Refused("That is no PNG or JPEG picture.") from None
    if not 0 < min(size) <= max(size) <= LONGEST_EDGE:
        raise Refused(
            f"The picture is {size[0]} by {size[1]} pixels. Scale it to {LONGEST_EDGE} or less."
        )
    encoded = base64.b64encode(data).decode()
    return {
        "type": "image",
        "source": {"type": "base64", "media_type": f"image/{kind}", "data": encoded},
    }


def with_images_as_tokens(value: Any) -> Any:
    """Replaces each picture's data with one byte for each token that a picture can cost."""
    if isinstance(value, dict):
        if value.get("type") == "image" and "source" in value:
            return "x" * MOST_TOKENS
        return {
            key: with_images_as_tokens(item) if key in ("content", "messages") else item
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [with_images_as_tokens(item) for item in value]
    return value


def _jpeg_size(data: bytes) -> tuple[int, int]:
    at = 2 if data.startswith(b"\xff\xd8") else len(data)
    while True:
        _, marker, length, _, height, width = struct.unpack_from(">BBHBHH", data, at)
        if marker in _FRAME_MARKERS:
            return width, height
        at += 2 + length
