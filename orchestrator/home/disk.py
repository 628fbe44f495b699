"""Writes that are whole or absent, and locks that die with their process."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from orchestrator.errors import TorporError


class Busy(TorporError):
    """Another process holds the lock."""


def make_folder(path: Path) -> None:
    """Readable by a sandbox's user, whatever the operator's umask."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(0o755)


def write_file(path: Path, data: bytes, mode: int = 0o644) -> None:
    make_folder(path.parent)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".writing-")
    try:
        with os.fdopen(handle, "wb") as file:
            os.fchmod(handle, mode)
            file.write(data)
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


def write_folder(path: Path, files: Mapping[str, bytes]) -> Path:
    """Makes a folder that is named for its content, unless it is there already."""
    if path.is_dir():
        return path
    make_folder(path.parent)
    draft = Path(tempfile.mkdtemp(dir=path.parent, prefix=".writing-"))
    try:
        draft.chmod(0o755)
        for name, data in files.items():
            write_file(draft / name, data)
        draft.rename(path)
    except OSError:
        if not path.is_dir():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return path


@contextmanager
def lock(path: Path, *, busy: str | None = None) -> Iterator[int]:
    """Holds the lock and gives its descriptor. Waits for it, unless `busy` says what to raise."""
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        if busy is None:
            fcntl.flock(file, fcntl.LOCK_EX)
        elif not _take_soon(file.fileno()):
            raise Busy(busy)
        yield file.fileno()


def _take_soon(descriptor: int) -> bool:
    # More than one try, because `is_locked` holds the lock for an instant.
    for _ in range(10):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
        else:
            return True
    return False


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
