"""provenance/: Torpor's own record of every item's origin, and of how far each process has come.

Items are spread over files by id, so a change rewrites one small file however large memory grows.
"""

import json
from collections import defaultdict
from collections.abc import Mapping

from pydantic import TypeAdapter, ValidationError

from orchestrator.caches import cached
from orchestrator.errors import TorporError
from orchestrator.home.versions import require_known_version
from orchestrator.memory.entries import FORMAT, Item, Memory, number_of

FOLDER = "provenance/"
STATE = f"{FOLDER}state.json"
_IDS_PER_FILE = 250
_ITEM: TypeAdapter[Item] = TypeAdapter(Item)


class Damaged(TorporError):
    pass


def write(memory: Memory, present: Mapping[str, bytes]) -> dict[str, bytes | None]:
    """Gives the files of the record that differ from those `present`."""
    parts: dict[tuple[str, int], list[Item]] = defaultdict(list)
    for items_by_id in (memory.observations, memory.rules, memory.skills, memory.candidates):
        for item_id in sorted(items_by_id, key=number_of):
            parts[item_id[0], number_of(item_id) // _IDS_PER_FILE].append(items_by_id[item_id])
    changes: dict[str, bytes | None] = {path: None for path in present if _is_part(path)}
    for (letter, number), items in parts.items():
        path = f"{FOLDER}{letter}-{number:05}.jsonl"
        if path in present and _parse_items(present[path]) == tuple(items):
            del changes[path]
        else:
            lines = (f"{item.model_dump_json(exclude_defaults=True)}\n" for item in items)
            changes[path] = "".join(lines).encode()
    changes[STATE] = f"{memory.model_dump_json(indent=1)}\n".encode()
    return {path: data for path, data in changes.items() if present.get(path) != data}


def read(files: Mapping[str, bytes]) -> Memory:
    """Reads the memory as Torpor last wrote it."""
    try:
        values = json.loads(files[STATE])
        require_known_version("This memory", values["format"], FORMAT)
        memory = Memory.model_validate(values)
        for path in sorted(filter(_is_part, files)):
            memory.fill(_parse_items(files[path]))
    except (ValidationError, ValueError, LookupError, TypeError) as error:
        raise Damaged(f"A commit has damaged .self/{FOLDER}. Revert that commit.") from error
    return memory


def _is_part(path: str) -> bool:
    return path.startswith(FOLDER) and path.endswith(".jsonl")


def _parse_items(data: bytes) -> tuple[Item, ...]:
    return tuple(map(_parse_item, data.splitlines()))


@cached(most=8192)
def _parse_item(line: bytes) -> Item:
    """A cache of whole files would fill with old versions, since each dream changes one."""
    return _ITEM.validate_json(line)
