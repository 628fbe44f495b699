"""The host's own bare repository for one creature. It is never checked out.

It has upstream's branches as refs/remotes/origin/*, upstream's tags, and as refs/heads/* those of
the creature's branches that have been taken out of its workspace.
"""

import os
import shutil
import threading
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import IO

from orchestrator.clock import Deadline
from orchestrator.home.disk import lock
from orchestrator.home.git import GitFailed
from orchestrator.home.paths import CreaturePaths
from orchestrator.repository.git_process import MOST_OUTPUT, GitResult, environment, run_git
from orchestrator.text import brief

HEADS = "refs/heads/"
ORIGIN = "refs/remotes/origin/"
TAGS = "refs/tags/"
ROLE = "repository"
"""The name of its lock, and of the sandboxes that run under that lock."""
Refs = dict[str, str]
"""The id of an object for each full name of a ref."""
_SECONDS = 600
_SHA256_DIGITS = 64
_ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "none",
}
# Some versions of git read attributes from HEAD, so that must never be a branch of the creature's.
_NO_BRANCH = "(none)"


def object_format(ids: Iterable[str]) -> str:
    return "sha256" if len(next(iter(ids), "")) == _SHA256_DIGITS else "sha1"


def parse_refs(listing: bytes) -> Refs:
    """Reads lines that each have an id, a space and a name."""
    lines = (os.fsdecode(line).partition(" ") for line in listing.splitlines())
    return {name: object_id for object_id, _, name in lines}


def as_lines(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\n" for line in lines))


class Mirror:
    def __init__(self, creature: CreaturePaths, stop: threading.Event | None = None) -> None:
        self.creature = creature
        self.path = creature.root / "repository.git"
        self.stop = stop or threading.Event()

    def exclusive(self) -> AbstractContextManager[int]:
        """Waits for the lock that every change needs. It cannot be taken twice."""
        return lock(self.creature.lock(ROLE))

    def exists(self) -> bool:
        return (self.path / "HEAD").is_file()

    def create(self, ids: Iterable[str]) -> None:
        """Makes the repository if there is none, for ids of the same sort as these."""
        if self.exists():
            return
        draft = self.path.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        options = [f"--initial-branch={_NO_BRANCH}", f"--object-format={object_format(ids)}"]
        arguments = ["init", "--bare", "--template=", *options, draft.name]
        variables = environment() | _ISOLATED
        _checked(run_git(self.creature.root, arguments, variables, Deadline(_SECONDS)), "init")
        shutil.rmtree(self.path, ignore_errors=True)
        draft.rename(self.path)

    def run(
        self,
        *arguments: str,
        feed: bytes | IO[bytes] = b"",
        into: IO[bytes] | None = None,
        most: int = MOST_OUTPUT,
        seconds: float = _SECONDS,
        variables: Mapping[str, str] | None = None,
    ) -> GitResult:
        """Runs git here, deaf to the operator's settings and with no way to another repository."""
        chosen = {**environment(), **_ISOLATED, "GIT_DIR": str(self.path), **(variables or {})}
        deadline = Deadline(seconds, self.stop)
        return run_git(
            self.creature.root, arguments, chosen, deadline, feed=feed, into=into, most=most
        )

    def git(self, *arguments: str, feed: bytes = b"") -> bytes:
        """Gives git's output, or raises GitFailed."""
        return _checked(self.run(*arguments, feed=feed), arguments[0]).output

    def refs(self, *prefixes: str) -> Refs:
        if not self.exists():
            return {}
        return parse_refs(self.git("for-each-ref", "--format=%(objectname) %(refname)", *prefixes))

    def known(self, ids: Iterable[str], kind: str | None = None) -> set[str]:
        """Gives those of the ids whose objects are here, and are of that kind if one is named."""
        listing = self.git("cat-file", "--batch-check", feed=as_lines(ids))
        rows = (line.split() for line in listing.decode().splitlines())
        return {row[0] for row in rows if row[1] != "missing" and kind in (None, row[1])}

    def size(self) -> int:
        packs = (self.path / "objects/pack").iterdir()
        return sum(pack.stat().st_size for pack in packs)

    def is_damaged(self) -> bool:
        """Looks for what a power cut leaves: lock files and broken objects. It can take a while."""
        if not self.exists():
            return False
        has_locks = any(self.path.glob("*.lock")) or any(self.path.glob("refs/**/*.lock"))
        return has_locks or self.run("fsck", "--connectivity-only", "--no-dangling").status != 0

    def tidy(self) -> None:
        self.run("gc", "--auto", "--quiet")


def _checked(result: GitResult, command: str) -> GitResult:
    if result.status or result.is_cut:
        reason = brief(result.complaint, 300) or "it wrote too much."
        raise GitFailed(f"git {command} failed in the host's repository.git: {reason}")
    return result
