"""A workspace on its way into an archive or out of one. Only a sandbox touches its files."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote_to_bytes

from orchestrator.archive.container import WORKSPACE, InvalidArchive, LeftOut, Put, Reader, Writer
from orchestrator.archive.redaction import ExportRedactor
from orchestrator.errors import TorporError
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner, Part, PartHeader
from orchestrator.sandbox.inside.pieces import SIZE
from orchestrator.sandbox.transfer import MOST_ENTRIES
from orchestrator.text import brief

_MOST_NAMED = 1000
_WHY_LEFT_OUT = {
    "special": "It is a pipe, a socket or a device.",
    "unreadable": "The creature's user cannot read it. `torpor shell` can chmod it.",
}


@dataclass
class WorkspaceCheck:
    """Holds a stream of parts to a tree in which no link is ever on the way to anything."""

    limit_mb: int
    files: int = 0
    size: int = 0
    left_out: list[LeftOut] = field(default_factory=list)
    _entries: int = 0
    _open: list[bytes] = field(default_factory=list)
    """The folder that is being filled."""
    _last: tuple[str, str] = ("", "")

    def take(self, part: Part) -> None:
        *folder, name = unquote_to_bytes(part.path).split(b"/")
        if part.kind == "more":
            is_sound = self._last in ((part.path, "file"), (part.path, "more"))
        else:
            is_plain = name not in (b"", b".", b"..") and b"\0" not in name
            is_sound = is_plain and folder == self._open[: len(folder)]
            self._open = [*folder, name] if part.kind == "folder" else folder
            self._entries += 1
        if not is_sound or part.kind in _WHY_LEFT_OUT or len(part.data) > SIZE:
            raise InvalidArchive(
                f"its workspace has the forbidden or misplaced entry {shown(part)!r}"
            )
        self._last = part.path, part.kind
        if part.kind == "file":
            self.files += 1
        self.size += len(part.data)
        if self.size > self.limit_mb << 20 or self._entries > MOST_ENTRIES:
            raise InvalidArchive(
                f"its workspace is over {MOST_ENTRIES:,} entries or sandbox.workspace_mb "
                f"({self.limit_mb:,} MB)"
            )

    def leave_out(self, where: str, why: str) -> None:
        if len(self.left_out) < _MOST_NAMED:
            self.left_out.append(LeftOut(where=f"workspace/{where}", why=why))
        elif len(self.left_out) == _MOST_NAMED:
            self.left_out.append(LeftOut(where="workspace/", why="More than can be named here."))


def shown(part: Part) -> str:
    return brief(unquote_to_bytes(part.path).decode(errors="replace"), 200)


def write(
    bench: CommandRunner, archive: Writer, scrub: ExportRedactor, limit_mb: int, spool: Path
) -> WorkspaceCheck:
    """A file with a secret in it is left out whole, because redaction would corrupt it."""
    check = WorkspaceCheck(limit_mb)
    with archive.member(WORKSPACE) as put:
        for _, parts in groupby(bench.pack(layout.WORKSPACE), key=lambda part: part.path):
            _write_entry(parts, put, scrub, check, spool)
    return check


def _write_entry(
    parts: Iterator[Part], put: Put, scrub: ExportRedactor, check: WorkspaceCheck, spool: Path
) -> None:
    with tempfile.SpooledTemporaryFile(4 * SIZE, dir=os.fspath(spool)) as content:
        first = None
        tail = b""
        for part in parts:
            first = first or part
            why = _WHY_LEFT_OUT.get(part.kind)
            found = scrub.found_in(tail + part.data) or scrub.found_in(unquote_to_bytes(part.path))
            if found or why:
                check.leave_out(scrub.text(shown(part)), why or f"It holds the secret {found}.")
                return
            tail = (tail + part.data)[-scrub.overlap :] if scrub.overlap else b""
            content.write(part.data)
            if content.tell() > check.limit_mb << 20:
                break
        assert first
        content.seek(0)
        kind = first.kind
        while (data := content.read(SIZE)) or kind != "more":
            part = first.model_copy(update={"kind": kind, "data": data})
            check.take(part)
            put(PartHeader(**vars(part)), data)
            kind = "more"


def _checked(archive: Reader, check: WorkspaceCheck, title: str) -> Iterable[Part]:
    for header, data in archive.records(WORKSPACE, PartHeader, title):
        part = Part.model_construct(**vars(header), data=data)
        check.take(part)
        yield part


def examine(archive: Reader, limit_mb: int) -> WorkspaceCheck:
    check = WorkspaceCheck(limit_mb)
    for _ in _checked(archive, check, "Checking"):
        pass
    return check


def restore(archive: Reader, bench: CommandRunner, limit_mb: int) -> None:
    parts = _checked(archive, WorkspaceCheck(limit_mb), "Workspace")
    if trouble := bench.unpack(layout.WORKSPACE, parts):
        raise TorporError(f"Could not write the workspace: {brief(trouble, 300)}")
