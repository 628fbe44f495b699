"""Reads what is still sound in a damaged git folder, without running git in it."""

import hashlib
import re
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

from orchestrator.home.git import GitFailed, run_git

_HASH = re.compile(r"[0-9a-f]{40}")
_ANY_STATUS = 255


def copy_sound_objects(damaged: Path, root: Path) -> None:
    """Copies into the repository at `root` each object that still matches its hash."""
    objects = root / ".git/objects"
    for loose in damaged.glob("objects/??/*"):
        target = objects / loose.parent.name / loose.name
        if _hash_of(loose) == loose.parent.name + loose.name and not target.exists():
            target.parent.mkdir(exist_ok=True)
            shutil.copy(loose, target)
    for pack in damaged.glob("objects/pack/*.pack"):
        try:
            run_git(root, "index-pack", "--stdin", feed=pack.read_bytes())
        except GitFailed:
            run_git(root, "unpack-objects", "-q", "-r", feed=pack.read_bytes(), worst=_ANY_STATUS)


def _hash_of(loose: Path) -> str:
    try:
        content = zlib.decompress(loose.read_bytes())
    except zlib.error:
        return ""
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()


def read_refs(damaged: Path) -> dict[str, str]:
    """Gives the commit of each branch and tag, which is "" if its file cannot be read."""
    packed = re.findall(r"(?m)^([0-9a-f]{40}) (refs/\S+)$", _text(damaged / "packed-refs"))
    refs = {name: commit for commit, name in packed}
    for path in damaged.glob("refs/**/*"):
        if path.is_file() and path.suffix != ".lock":
            refs[path.relative_to(damaged).as_posix()] = read_hash(path)
    return refs


def read_hash(path: Path) -> str:
    text = _text(path).strip()
    return text if _HASH.fullmatch(text) else ""


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""


def is_whole(root: Path, commit: str) -> bool:
    """Says whether the repository has a commit with all its files and all its ancestors."""
    try:
        run_git(root, "rev-list", "--objects", "--quiet", commit, "--")
    except GitFailed:
        return False
    return True


def commits_among(root: Path, hashes: set[str] | None = None) -> set[str]:
    """Gives the commits that the repository has, of these or else of all."""
    listing = "--batch-check=%(objecttype) %(objectname)"
    if hashes is None:
        rows = run_git(root, "cat-file", listing, "--batch-all-objects")
    else:
        rows = run_git(root, "cat-file", listing, feed="".join(f"{h}\n" for h in hashes).encode())
    return set(re.findall(r"(?m)^commit (\w+)$", rows.decode()))
