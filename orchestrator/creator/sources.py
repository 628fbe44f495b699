"""Reads a genome from a folder or a git URL as data, and writes one out. Nothing in it runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from orchestrator.creator import patch
from orchestrator.creator.patch import Files
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file
from orchestrator.home.file_listing import URL, Listed, listing
from orchestrator.home.paths import refuse_workspace
from orchestrator.host import GENOME

_MOST_LISTED = 20_000


@dataclass(frozen=True)
class GenomeSource:
    files: dict[str, bytes | None]
    """None for a link or a special file."""
    left_out: list[str]
    """Files of kinds that no genome has, such as a LICENSE."""


def read_genome(given: str) -> GenomeSource:
    with listing(given, "genome", _is_hidden) as files:
        return _select_genome(files, "that repository" if URL.match(given) else given)


def extract(files: Files, folder: Path) -> None:
    refuse_workspace(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TorporError(f"{folder} is in use. Name a new or an empty folder.")
    for path, data in files.items():
        write_file(folder / path, data)


def _select_genome(files: Iterator[Listed], where: str) -> GenomeSource:
    listed = {item.path: item for item in islice(files, _MOST_LISTED)}
    top = next((top for top in ("", f"{GENOME}/") if f"{top}main.py" in listed), None)
    if top is None:
        raise TorporError(f"There is no main.py in {where}, so it is no genome.")
    inside = {path.removeprefix(top): item for path, item in listed.items() if path.startswith(top)}
    wanted = {path: item for path, item in inside.items() if patch.PATH.fullmatch(path)}
    too_many = len(wanted) > patch.MAX_FILES or len(listed) == _MOST_LISTED
    if too_many or sum(item.size for item in wanted.values()) > patch.MAX_BYTES:
        raise TorporError(patch.TOO_LARGE)
    plain = patch.as_saved({path: item.read() for path, item in wanted.items() if item.read})
    return GenomeSource(
        {path: plain.get(path) for path in wanted}, sorted(inside.keys() - wanted.keys())
    )


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"
