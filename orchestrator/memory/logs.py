"""Appends to the logs of .self/. A full one moves aside, so that a commit's cost stays level."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from orchestrator.caches import cached
from orchestrator.home.snapshot import Stamp, stamp_of
from orchestrator.memory.changes import ChangeRecord
from orchestrator.memory.entries import FORMAT, Purpose
from orchestrator.text import decode

DREAMS = "dreams.jsonl"
RETIRED = "retired.jsonl"
CHANGES = "changes.jsonl"
DIARY = "diary.md"
NIGHTS = "DREAMS.md"
_FULL_BYTES = {".md": 512_000, ".jsonl": 128_000}
"""Git stores a log whole each time that it grows, which the JSON logs do in every dream."""
Record = TypeVar("Record", bound=BaseModel)


def appended(files: Mapping[str, bytes], name: str, text: str) -> dict[str, bytes]:
    """Gives the changes of files that add text to a log."""
    present = files.get(name, b"")
    if name.endswith(".md") or _is_utf16(present):
        present = decode(present).encode()
    if len(present) < _FULL_BYTES[Path(name).suffix] or "/" in name:
        gap = b"\n" if present and not present.endswith(b"\n") else b""
        return {name: present + gap + text.encode()}
    stem, suffix = name.split(".")
    number = sum(path.startswith(f"archive/{stem}-") for path in files) + 1
    while (aside := f"archive/{stem}-{number:05}.{suffix}") in files:
        number += 1
    return {aside: present, name: text.encode()}


def line(record: BaseModel) -> str:
    """Writes a record as one line of JSON, with its format and without any default values."""
    body = record.model_dump_json(exclude_defaults=True, exclude={"format"})
    return f'{{"format":{FORMAT},{body[1:]}\n'


def newest_first(folder: Path, name: str) -> Iterator[str]:
    """Yields the text of each file of a log, beginning with the newest."""
    return (decode(path.read_bytes()) for path in _files_of_log(folder, name))


def records(
    folder: Path,
    name: str,
    shape: type[Record],
    holding: str | Sequence[str] = "",
    too_new: Callable[[Record], bool] | None = None,
) -> Iterator[Record]:
    """Yields a log's records, newest first. A damaged line stays in the file, and is skipped.

    With `holding`, it yields only the lines that have that text, or one of those texts. A file that
    lacks them, or whose oldest record is `too_new`, is not parsed, so an old log is quick to
    search.
    """
    texts = (holding,) if isinstance(holding, str) else tuple(holding)
    for path in _files_of_log(folder, name):
        if too_new and any(map(too_new, _parsed([_first_line(path)], shape))):
            continue
        if path.name == name or _may_hold(path, stamp_of(path), texts):
            rows = reversed(_json_lines(path.read_bytes()).split("\n"))
            found = _parsed((row for row in rows if any(text in row for text in texts)), shape)
            yield from dropwhile(too_new, found) if too_new else found


def records_in(content: bytes, shape: type[Record]) -> Iterator[Record]:
    """Yields the records of one file of a log, oldest first."""
    return _parsed(_json_lines(content).split("\n"), shape)


def purposes(folder: Path) -> Iterator[Purpose]:
    """Yields the wordings that the purpose has had, newest first."""
    for record in records(folder, CHANGES, ChangeRecord, holding='"operator_text"'):
        items = (item for step in record.steps for item in (step.after, step.before))
        yield from (item for item in items if isinstance(item, Purpose))


@cached(most=512)
def _may_hold(archived: Path, _stamp: Stamp, texts: tuple[str, ...]) -> bool:
    """Each new entry has the same search made, which would otherwise read the whole archive."""
    content = archived.read_bytes()
    return _is_utf16(content) or any(text.encode() in content for text in texts)


def _is_utf16(content: bytes) -> bool:
    return b"\0" in content[:8]


def _json_lines(content: bytes) -> str:
    """Decodes a log. Torpor writes UTF-8, but an editor may have saved it as UTF-16."""
    return decode(content) if _is_utf16(content) else content.decode("utf-8-sig", "replace")


def _files_of_log(folder: Path, name: str) -> Iterator[Path]:
    stem, suffix = name.split(".")
    older = sorted(folder.glob(f"archive/{stem}-*.{suffix}"), reverse=True)
    return filter(Path.is_file, [folder / name, *older])


def _first_line(path: Path) -> str:
    with path.open("rb") as file:
        first = file.readline()
    return _json_lines(path.read_bytes() if _is_utf16(first) else first).partition("\n")[0]


def _parsed(rows: Iterable[str], shape: type[Record]) -> Iterator[Record]:
    for row in rows:
        try:
            yield shape.model_validate_json(row)
        except ValidationError:
            continue
