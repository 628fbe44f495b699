"""Finds what a commit refers to and a fetch does not bring: submodules and files in Git LFS."""

import os

from orchestrator.repository.mirror import Mirror
from orchestrator.text import brief, count

_LFS_POINTER = "^version https://git-lfs.github.com/spec/v1$"
_SUBMODULE = b"160000 "


def gaps(mirror: Mirror, commit: str) -> list[str]:
    """Gives a warning for each sort of thing that the checkout lacks."""
    entries = mirror.git("ls-tree", "-r", "-z", commit).split(b"\0")
    submodules = [entry.partition(b"\t")[2] for entry in entries if entry.startswith(_SUBMODULE)]
    warnings = []
    if submodules:
        warnings.append(
            f"Submodules are not fetched, so these folders are empty: {_named(submodules)}. "
            "`torpor cp` can fill them from a checkout of yours."
        )
    if pointers := _lfs_pointers(mirror, commit):
        warnings.append(
            f"Git LFS is not fetched, so it has only a pointer for {count(len(pointers), 'file')}: "
            f"{_named(pointers)}. `torpor cp` can bring the real ones."
        )
    return warnings


def _lfs_pointers(mirror: Mirror, commit: str) -> list[bytes]:
    attributes = ":(glob)**/.gitattributes"
    if mirror.run("grep", "--quiet", "-F", "filter=lfs", commit, "--", attributes).status:
        return []
    found = mirror.run("grep", "-l", "-z", "-I", "-e", _LFS_POINTER, commit).output
    return [name.partition(b":")[2] for name in found.split(b"\0") if name]


def _named(paths: list[bytes]) -> str:
    return brief(", ".join(map(os.fsdecode, paths)), 200)
