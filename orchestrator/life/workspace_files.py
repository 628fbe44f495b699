"""Looks at one folder or file of a workspace, through a sandbox that can only read it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from orchestrator.errors import NotFound
from orchestrator.home.disk import lock
from orchestrator.host import Records
from orchestrator.life.workspace_access import visit
from orchestrator.sandbox import layout, transfer
from orchestrator.sandbox.command_runner import LookedAt
from orchestrator.sandbox.protocol import Progress
from orchestrator.sandbox.workspaces import open_workspace
from orchestrator.text import brief

MOST_ENTRIES = 1000
MOST_BYTES = 200_000
FileKind = Literal["folder", "file", "link", "special"]


@dataclass(frozen=True)
class FileEntry:
    name: str
    kind: FileKind
    size: int
    modified: datetime


@dataclass(frozen=True)
class WorkspaceFile:
    """A folder with its entries, a file with its text, or a link with its target as the text."""

    path: str
    kind: FileKind
    size: int
    entries: list[FileEntry]
    text: str | None
    """None for a folder, and for a file that is not text."""
    is_cut: bool
    """Whether there are more entries, or more text."""


def look(records: Records, typed: str, progress: Progress) -> WorkspaceFile:
    place = transfer.inside(typed)
    path = str(place.relative_to(layout.WORKSPACE))
    with (
        lock(records.creature.lock("files-queue")),  # A second look waits, and is not turned away.
        visit(records, "files", progress) as (sandbox, guest),
        open_workspace(sandbox, guest, records.settings.sandbox) as runner,
    ):
        found = runner.look(str(place), MOST_ENTRIES + 1, MOST_BYTES)
    if found.trouble:
        raise NotFound(f"Could not read {brief(path, 200)}: {found.trouble}.")
    entries = [
        FileEntry(entry.name, entry.kind, entry.size, datetime.fromtimestamp(entry.mtime, UTC))
        for entry in found.entries[:MOST_ENTRIES]
    ]
    is_long = found.kind == "file" and found.size > MOST_BYTES
    is_cut = is_long or len(found.entries) > MOST_ENTRIES
    return WorkspaceFile(path, found.kind, found.size, entries, _text(found), is_cut)


def _text(found: LookedAt) -> str | None:
    if found.kind not in ("file", "link") or b"\0" in found.data:
        return None
    return found.data[:MOST_BYTES].decode(errors="replace")
