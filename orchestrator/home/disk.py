"""Writes that are whole or absent, and locks that die with their process."""

import fcntl
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.errors import TorporError

_DRAFT = re.compile(r"\.writing-([1-9][0-9]{0,8})-.*")


class Busy(TorporError):
    """Another process holds the lock."""


def make_folder(path: Path) -> None:
    """Makes a folder that a sandbox's user can read, whatever the operator's umask."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(0o755)


def _begin_draft(folder: Path) -> str:
    """Removes the drafts that killed processes left, and gives the prefix for one of ours.

    Drafts are told apart by process id and not by a lock, which a sandbox could hold.
    """
    for draft in folder.glob(".writing-*"):
        owner = _DRAFT.fullmatch(draft.name)
        if owner and _is_dead(int(owner[1])):
            with suppress(OSError):
                if draft.is_dir():
                    shutil.rmtree(draft)
                else:
                    draft.unlink()
    return f".writing-{os.getpid()}-"


def _is_dead(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def write_file(path: Path, data: bytes, mode: int = 0o644) -> None:
    make_folder(path.parent)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=_begin_draft(path.parent))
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
    draft = Path(tempfile.mkdtemp(dir=path.parent, prefix=_begin_draft(path.parent)))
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
