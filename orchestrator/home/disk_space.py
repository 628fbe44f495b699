"""Free space on the home's disk, as the file system reports it."""

import shutil
from pathlib import Path

from orchestrator.errors import TorporError

RESERVE_MB = 200
"""Enough for the journal and git to record whatever is under way."""


class DiskFull(TorporError):
    pass


def free_mb(path: Path) -> int:
    return shutil.disk_usage(path).free >> 20


def require_space(path: Path) -> None:
    free = free_mb(path)
    if free < RESERVE_MB:
        raise DiskFull(
            f"The disk of {path} has {free} MB free, and Torpor needs {RESERVE_MB}. Free some."
        )
