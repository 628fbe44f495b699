"""A folder's files at one moment, with the hashes that git would give them."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from orchestrator.caches import cached

_SETTLED_SECONDS = 3
"""A file's times can be this coarse, so a younger one could change again without a trace."""
_IGNORED_STARTS = (".", "#", "__pycache__")
_IGNORED_ENDS = ("~", ".swp")
Stamp = tuple[int, int, int]
"""The inode, size and time of a file, which change whenever it does."""


class Snapshot(Mapping[str, bytes]):
    """Leaves out what editors and interpreters leave behind.

    Files under the `cold` prefixes pile up and seldom change, so they are read only when asked for.
    """

    def __init__(
        self, top: Path, cold: tuple[str, ...] = (), earlier: "Snapshot | None" = None
    ) -> None:
        """What has not changed since an `earlier` snapshot is not read again.

        A cold file that is still the same file is not even looked at, unless it is the last of its
        folder. So an edit in place of an old one shows only in a snapshot without `earlier`.
        """
        self.hashes: dict[str, str] = {}
        self._top = top
        self._read: dict[str, bytes] = {}
        self._stamps: dict[str, Stamp] = {}
        """For each file that has settled."""
        settled = (time.time() - _SETTLED_SECONDS) * 1e9
        known = earlier._stamps if earlier else {}
        for name, file, is_last in _walk(str(top), ""):
            is_cold = name.startswith(cold)
            stamp = known.get(name)
            try:
                if not (stamp and is_cold and not is_last and stamp[0] == file.inode()):
                    stamp = stamp_of(file)
                if stamp[2] >= settled:
                    self.hashes[name] = blob_hash(self._load(name))
                    continue
                if earlier and known.get(name) == stamp:
                    self._take_over(name, earlier)
                elif is_cold:
                    self.hashes[name] = _hash_of(file.path, stamp)
                else:
                    self.hashes[name] = blob_hash(self._load(name))
                self._stamps[name] = stamp
            except FileNotFoundError:  # An editor is in the middle of saving it.
                continue

    def _take_over(self, name: str, earlier: "Snapshot") -> None:
        self.hashes[name] = earlier.hashes[name]
        if name in earlier._read:
            self._read[name] = earlier._read[name]

    def follow(self, changes: Mapping[str, bytes | None]) -> None:
        """Takes note of what was written since."""
        for name, data in changes.items():
            self._stamps.pop(name, None)
            if data is None:
                self.hashes.pop(name, None)
            else:
                self.hashes[name] = blob_hash(data)
                self._read[name] = data

    def _load(self, name: str) -> bytes:
        if name not in self._read:
            self._read[name] = (self._top / name).read_bytes()
        return self._read[name]

    def __getitem__(self, name: str) -> bytes:
        if name not in self.hashes:
            raise KeyError(name)
        return self._load(name)

    def __contains__(self, name: object) -> bool:
        return name in self.hashes

    def __iter__(self) -> Iterator[str]:
        return iter(self.hashes)

    def __len__(self) -> int:
        return len(self.hashes)


def stamp_of(file: str | os.PathLike[str]) -> Stamp:
    about = os.stat(file)  # noqa: PTH116
    return about.st_ino, about.st_size, about.st_ctime_ns


def blob_hash(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


@cached(most=8192)
def _hash_of(path: str, _stamp: Stamp) -> str:
    return blob_hash(Path(path).read_bytes())


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str], bool]]:
    """Yields each file's path below the folder, its entry, and whether it is its folder's last."""
    try:
        found = sorted(os.scandir(folder), key=lambda file: file.name)
    except FileNotFoundError:
        return
    found = [
        f
        for f in found
        if not (f.name.startswith(_IGNORED_STARTS) or f.name.endswith(_IGNORED_ENDS))
    ]
    for file in found:
        if file.is_dir(follow_symlinks=False):
            yield from _walk(file.path, f"{prefix}{file.name}/")
        elif file.is_file():
            yield prefix + file.name, file, file is found[-1]
