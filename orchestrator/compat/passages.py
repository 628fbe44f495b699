"""The past of a memory as one list, from before it had an index on disk."""

from collections.abc import Hashable
from pathlib import Path

from orchestrator.memory.passages import PAGE, Hit, in_file, stored_files


def past(folder: Path) -> list[Hit]:
    hits = [hit for name in sorted(stored_files(folder)) for hit in in_file(folder, name)]
    return list({(hit.id, hit.date, hit.text): hit for hit in hits if hit.kind != PAGE}.values())


def past_version(folder: Path) -> Hashable:
    return frozenset(stored_files(folder).items())
