"""A folder's files at one moment, with the hashes that git would give them."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

_SETTLED_SECONDS = 3
"""A file's times can be this coarse, so a younger one could change again without a trace."""


class Snapshot(Mapping[str, bytes]):
    """Leaves out what editors and interpreters leave behind.

    Files under the `cold` prefixes pile up and seldom change, so they are read only when asked for.
    """

    def __init__(self, top: Path, cold: tuple[str, ...] = ()) -> None:
        self.hashes: dict[str, str] = {}
        self._top = top
        self._read: dict[str, bytes] = {}
        settled = time.time() - _SETTLED_SECONDS
        for name, file in _walk(str(top), ""):
            try:
                if name.startswith(cold) and file.stat().st_ctime < settled:
                    about = file.stat()
                    stamp = about.st_ino, about.st_size, about.st_ctime_ns
                    self.hashes[name] = _hash_of(file.path, stamp)
                else:
                    self.hashes[name] = blob_hash(self._load(name))
            except FileNotFoundError:  # An editor is in the middle of saving it.
                continue

    def follow(self, changes: Mapping[str, bytes | None]) -> None:
        """Takes note of what was written since."""
        for name, data in changes.items():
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


def blob_hash(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


@lru_cache(maxsize=8192)
def _hash_of(path: str, _stamp: tuple[int, int, int]) -> str:
    return blob_hash(Path(path).read_bytes())


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        found = sorted(os.scandir(folder), key=lambda file: file.name)
    except FileNotFoundError:
        return
    for file in found:
        if file.name.startswith((".", "#", "__pycache__")) or file.name.endswith(("~", ".swp")):
            continue
        if file.is_dir(follow_symlinks=False):
            yield from _walk(file.path, f"{prefix}{file.name}/")
        elif file.is_file():
            yield prefix + file.name, file
