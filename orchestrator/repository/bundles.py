"""Writes a bundle for a workspace, and lets one from a workspace into the mirror."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from orchestrator.errors import TorporError
from orchestrator.home.git import GitFailed
from orchestrator.repository.mirror import Mirror, Refs, as_lines, object_format
from orchestrator.text import brief

_SIGNATURE = re.compile(rb"# v[23] git bundle\n")
_MOST_HEADER_LINES = 2000
_LONGEST_HEADER_LINE = 1000
_CHECK_SECONDS = 300
_LARGEST_OBJECT_MB = 512
# Old projects have these slips in their history, and no harm can come of them.
_FORGIVEN = ("zeroPaddedFilemode", "badTimezone", "missingSpaceBeforeDate")


class BundleRefused(TorporError):
    """What came out of a workspace is too large, or is not sound. Nothing of it was kept."""


def header(refs: Refs) -> bytes:
    """Begins a bundle. `git bundle create` would drop each ref that brings no new commit."""
    first = ["# v3 git bundle", f"@object-format={object_format(refs.values())}"]
    return as_lines([*first, *(f"{object_id} {name}" for name, object_id in refs.items()), ""])


def write_bundle(mirror: Mirror, refs: Refs, present: Iterable[str], file: Path, most: int) -> None:
    """Writes all that the refs need, for a repository that has the `present` commits."""
    wanted = as_lines([*refs.values(), *(f"^{commit}" for commit in present)])
    options = ["--revs", "--thin", "--delta-base-offset", "--stdout", "--quiet"]
    with file.open("wb", buffering=0) as bundle:
        bundle.write(header(refs))
        done = mirror.run("pack-objects", *options, feed=wanted, into=bundle, most=most)
    if done.is_cut:
        raise TorporError(f"Upstream is over sandbox.workspace_mb ({most >> 20:,} MB).")
    if done.status:
        raise GitFailed(f"git could not pack upstream's commits: {brief(done.complaint, 300)}")


def admit(mirror: Mirror, bundle: IO[bytes], tips: Iterable[str]) -> None:
    """Adds a bundle's objects, if fsck passes them all and the tips' histories are then whole.

    The names in the bundle are passed over, so it moves no ref. Its objects wait in a folder of
    their own, because git keeps a pack whose .gitmodules it has refused.
    """
    quarantine = mirror.path / "quarantine"
    shutil.rmtree(quarantine, ignore_errors=True)
    (quarantine / "pack").mkdir(parents=True)
    (quarantine / "info").mkdir()
    (quarantine / "info/alternates").write_text("../objects\n")
    variables = {
        "GIT_OBJECT_DIRECTORY": str(quarantine),
        "GIT_ALLOC_LIMIT": f"{_LARGEST_OBJECT_MB}m",  # A small bundle can claim any size.
    }

    def check(*arguments: str, feed: bytes | IO[bytes]) -> None:
        done = mirror.run(*arguments, feed=feed, seconds=_CHECK_SECONDS, variables=variables)
        if done.status:
            raise BundleRefused(f"Its commits fail git's checks: {brief(done.complaint, 300)}")

    try:
        _skip_header(bundle)
        strict = "--strict=" + ",".join(f"{slip}=ignore" for slip in _FORGIVEN)
        check("index-pack", "--stdin", "--fix-thin", "--threads=1", strict, feed=bundle)
        check("rev-list", "--objects", "--quiet", "--stdin", "--not", "--all", feed=as_lines(tips))
        # Git takes a pack for complete once it has an index, so that comes last.
        for file in sorted((quarantine / "pack").iterdir(), key=lambda f: f.suffix == ".idx"):
            file.replace(mirror.path / "objects/pack" / file.name)
    finally:
        shutil.rmtree(quarantine, ignore_errors=True)


def _skip_header(bundle: IO[bytes]) -> None:
    bundle.seek(0)
    if _SIGNATURE.fullmatch(bundle.readline(_LONGEST_HEADER_LINE)):
        for _ in range(_MOST_HEADER_LINES):
            if bundle.readline(_LONGEST_HEADER_LINE) == b"\n":
                os.lseek(bundle.fileno(), bundle.tell(), os.SEEK_SET)  # Python has read ahead.
                return
    raise BundleRefused("What its sandbox sent is no git bundle.")
