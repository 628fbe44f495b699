"""Keeps a pod's copy of a folder of the host's the same as the folder."""

import base64
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from orchestrator.sandbox.kubernetes.courier import Courier
from orchestrator.sandbox.protocol import SandboxUnavailable

Change = tuple[str, int | None, str | None]
"""A path, its mode unless it is to be removed, and its content unless it is a folder."""
_BATCH_BYTES = 500_000


class _Version(NamedTuple):
    mode: int
    size: int = 0
    inode: int = 0
    changed_ns: int = 0


class FolderCopy:
    """Links and special files are left out."""

    def __init__(self, source: Path, target: str) -> None:
        if not source.is_dir():
            raise SandboxUnavailable(f"Cannot mount {source}, which is missing.")
        self._source = source
        self._target = target
        self._sent: dict[str, _Version] = {}

    def size(self) -> int:
        """Gives the memory that the copy takes, where every file fills whole pages."""
        return sum(version.size + 4096 for _, version in _scan(self._source))

    def changes(self) -> Iterator[Change]:
        present = dict(_scan(self._source))
        for name in sorted(self._sent, reverse=True):  # A folder's contents come before it.
            was_folder = stat.S_ISDIR(self._sent[name].mode)
            if name not in present or stat.S_ISDIR(present[name].mode) != was_folder:
                del self._sent[name]
                yield f"{self._target}/{name}", None, None
        for name, version in present.items():
            if self._sent.get(name) != version:
                with suppress(FileNotFoundError):  # It was only a draft of another file.
                    yield self._change(name, version)
                    self._sent[name] = version

    def _change(self, name: str, version: _Version) -> Change:
        path = f"{self._target}/{name}"
        if stat.S_ISDIR(version.mode):
            return path, 0o755, None
        mode = 0o755 if version.mode & stat.S_IXUSR else 0o644
        return new_file(path, (self._source / name).read_bytes(), mode)


def new_file(path: str, content: bytes, mode: int = 0o644) -> Change:
    return path, mode, base64.b64encode(content).decode()


def deliver(courier: Courier, changes: Iterable[Change]) -> None:
    batch = []
    size = 0
    for change in changes:
        batch.append(change)
        size += len(change[0]) + len(change[2] or "")
        if size > _BATCH_BYTES:
            courier.ask("change", changes=batch)
            batch = []
            size = 0
    if batch:
        courier.ask("change", changes=batch)


def _scan(folder: Path, prefix: str = "") -> Iterator[tuple[str, _Version]]:
    """Gives each folder before what it holds."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                yield name, _Version(stat.S_IFDIR)
                yield from _scan(Path(entry.path), f"{name}/")
            elif entry.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    about = entry.stat()
                    yield (
                        name,
                        _Version(about.st_mode, about.st_size, about.st_ino, about.st_ctime_ns),
                    )
