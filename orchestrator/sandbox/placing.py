"""Puts a copy from a workspace in its place on the host, so that nothing in it leads elsewhere."""

import filecmp
import os
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path, PurePosixPath

from orchestrator.errors import TorporError
from orchestrator.text import brief


def add_link(copy: Path, source: PurePosixPath, name: str, target: str) -> bool:
    """Makes a link if it stays inside the copy, whatever other links there are, and says if so.

    It may climb only at its start, where every step is a real folder. `source` is where the copy
    was in the sandbox, so that a full path into it can be made relative.
    """
    place = PurePosixPath(name)
    way = PurePosixPath(target)
    if way.is_relative_to(source) and ".." not in way.parts:
        way = PurePosixPath(os.path.relpath(way, source / place.parent))
    after_climbing = list(dropwhile(lambda part: part == "..", way.parts))
    climbs = len(way.parts) - len(after_climbing)
    if way.is_absolute() or ".." in after_climbing or climbs >= len(place.parts):
        return False
    folder = copy / place.parent
    if not folder.is_dir() or folder.resolve() != copy.resolve() / place.parent:
        return False
    if os.path.lexists(copy / place):
        return False
    (copy / place).symlink_to(way)
    return True


def merge(copy: Path, target: Path, *, force: bool) -> None:
    """Moves the copy to the target, or into it if both are folders. It follows no link there.

    Without `force` it does nothing if that would change a file, or add one to a .git.
    """
    moves = list(_moves(copy, target))
    for new, old in moves:
        if os.path.lexists(old) and _is_folder(new) != _is_folder(old):
            raise TorporError(f"{old} exists, and only one of the two is a folder. Move it away.")
    changed = [old for _, old in moves if os.path.lexists(old) or _is_in_a_git(old)]
    if changed and not force:
        others = f", as do {len(changed) - 1:,} more" if len(changed) > 1 else ""
        first = changed[0] if os.path.lexists(changed[0]) else changed[0].parent
        raise TorporError(
            f"{brief(str(first), 300)} exists and differs{others}. "
            "Name another place, or pass --force to write over what is there."
        )
    for new, old in moves:
        new.replace(old)


def _moves(copy: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    waiting = [(copy, target)]
    while waiting:
        new, old = waiting.pop()
        if _is_folder(new) and _is_folder(old):
            waiting += [(child, old / child.name) for child in sorted(new.iterdir(), reverse=True)]
        elif not _is_same(new, old):
            yield new, old


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_same(new: Path, old: Path) -> bool:
    if new.is_symlink() or old.is_symlink():
        return new.is_symlink() and old.is_symlink() and new.readlink() == old.readlink()
    if not (new.is_file() and old.is_file()):
        return False
    is_as_executable = os.access(new, os.X_OK) == os.access(old, os.X_OK)
    return is_as_executable and filecmp.cmp(new, old, shallow=False)


def _is_in_a_git(path: Path) -> bool:
    """A new hook in the operator's own .git would run as the operator."""
    return ".git" in (part.lower() for part in path.parent.parts)
