"""Prices a series of requests by the documented rules of prompt caching, with no expiry."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from orchestrator.model.fake.api_rules import blocks

READ = 0.1
WRITE = 1.25
_LOOKBACK = 20
_SHORTEST = 4 * 1024
"""In bytes: 1,024 tokens. A shorter prefix is not cached."""


class _Prefix(NamedTuple):
    key: bytes
    size: int
    is_marked: bool


def input_cost(requests: Iterable[bytes]) -> float:
    """Returns the cost in bytes of uncached input. What belongs to no block is never cached."""
    cache: set[bytes] = set()
    cost = 0.0
    for body in requests:
        prefixes = list(_prefixes(json.loads(body)))
        marks = [at for at, p in enumerate(prefixes) if p.is_marked and p.size >= _SHORTEST]
        in_reach = (p for at in marks for p in prefixes[max(0, at + 1 - _LOOKBACK) : at + 1])
        read = max((prefix.size for prefix in in_reach if prefix.key in cache), default=0)
        marked = prefixes[marks[-1]].size if marks else 0
        cost += READ * read + WRITE * (marked - read) + len(body) - marked
        cache.update(prefixes[at].key for at in marks)
    return cost


def _prefixes(request: dict[str, Any]) -> Iterator[_Prefix]:
    """Yields a prefix for each block, in the cache's order: tools, system, messages."""
    parts = [
        (block, 0) for block in (*request.get("tools", []), *blocks(request.get("system", [])))
    ]
    for message in request["messages"]:
        wrapping = len(_encoded({**message, "content": []}))
        for at, block in enumerate(blocks(message["content"])):
            parts.append(({**block, "role": message["role"]}, 0 if at else wrapping))
    running = hashlib.sha256(request["model"].encode())
    size = 0
    for number, (block, wrapping) in enumerate(parts, 1):
        running.update(_encoded({k: v for k, v in block.items() if k != "cache_control"}))
        size += wrapping + len(_encoded({k: v for k, v in block.items() if k != "role"})) + 1
        # A mark on the request stands for one on its last block.
        is_marked = "cache_control" in block or (
            number == len(parts) and "cache_control" in request
        )
        yield _Prefix(running.digest(), size, is_marked)


def _encoded(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
