"""The files of .self/ that only grow. Full ones move aside, so a commit's cost stays level."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from orchestrator.memory.entries import FORMAT
from orchestrator.text import decode

DREAMS = "dreams.jsonl"
RETIRED = "retired.jsonl"
CHANGES = "changes.jsonl"
DIARY = "diary.md"
NIGHTS = "DREAMS.md"
_FULL = 512_000
Record = TypeVar("Record", bound=BaseModel)


def appended(files: Mapping[str, bytes], name: str, text: str) -> dict[str, bytes]:
    """The changes that add text to a log."""
    present = decode(files.get(name, b"")).encode()
    if len(present) < _FULL or "/" in name:
        gap = b"\n" if present and not present.endswith(b"\n") else b""
        return {name: present + gap + text.encode()}
    stem, suffix = name.split(".")
    number = sum(path.startswith(f"archive/{stem}-") for path in files) + 1
    while (aside := f"archive/{stem}-{number:05}.{suffix}") in files:
        number += 1
    return {aside: present, name: text.encode()}


def line(record: BaseModel) -> str:
    """Without the fields that have their defaults, but always with the format."""
    body = record.model_dump_json(exclude_defaults=True, exclude={"format"})
    return f'{{"format":{FORMAT},{body[1:]}\n'


def newest_first(folder: Path, name: str) -> Iterator[str]:
    """The text of each part of a log."""
    stem, suffix = name.split(".")
    for path in [folder / name, *sorted(folder.glob(f"archive/{stem}-*.{suffix}"), reverse=True)]:
        if path.is_file():
            yield decode(path.read_bytes())


def records(folder: Path, name: str, shape: type[Record], holding: str = "") -> Iterator[Record]:
    """Newest first. A line that someone has damaged stays in the file, and is passed over."""
    for text in newest_first(folder, name):
        for row in reversed(text.split("\n")):
            try:
                if holding in row:
                    yield shape.model_validate_json(row)
            except ValidationError:
                continue
