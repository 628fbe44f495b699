"""Brings a creature's branches from the mirror into a repository of the operator's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.home.paths import expand_user
from orchestrator.repository.branches import take
from orchestrator.repository.checkout import Repository
from orchestrator.repository.git_process import GitResult, environment, run_git
from orchestrator.repository.mirror import HEADS, Mirror, as_lines, parse_refs
from orchestrator.repository.upstream import require_operators_own
from orchestrator.text import brief

Outcome = Literal["new", "updated", "rewritten", "unchanged", "checked_out", "yours", "blocked"]
_MOVED = ("new", "updated", "rewritten")
_SECONDS = 1800
_SIGNATURE = "torpor pull"
"""The name under which a move stands in a reflog."""


@dataclass(frozen=True)
class PulledBranch:
    name: str
    """As it is called in the operator's repository."""
    commit: str
    outcome: Outcome
    """It stays where it was if it is `checked_out`, has commits that are `yours`, or is `blocked`
    by another branch's name."""
    before: str | None


@dataclass(frozen=True)
class Pulled:
    to: str
    branches: list[PulledBranch]
    left_out: list[str]
    """Branches whose names are not plain."""


class _OperatorsRepository:
    def __init__(self, folder: Path) -> None:
        folder = expand_user(folder).absolute()
        require_operators_own(folder)
        self.folder = folder
        found = self.run("rev-parse", "--absolute-git-dir") if folder.is_dir() else None
        if not found or found.status:
            raise TorporError(f"{folder} is no git repository. Run this in yours, or name it.")
        require_operators_own(Path(found.text))

    def run(self, *arguments: str, feed: bytes = b"") -> GitResult:
        variables = environment() | {"GIT_ALLOW_PROTOCOL": "file", "GIT_COMMITTER_NAME": _SIGNATURE}
        return run_git(self.folder, arguments, variables, Deadline(_SECONDS), feed=feed)

    def git(self, *arguments: str, feed: bytes = b"") -> bytes:
        done = self.run(*arguments, feed=feed)
        if done.status:
            raise TorporError(f"git failed in {self.folder}: {brief(done.complaint, 300)}")
        return done.output


def pull(repository: Repository, folder: Path | None) -> Pulled:
    """Moves only branches under torpor/NAME/, and none that holds work of the operator's."""
    target = _OperatorsRepository(folder or Path.cwd())
    mirror = repository.mirror
    name = repository.creature.name
    with mirror.exclusive():
        with repository.checkout() as checkout:
            taken = take(repository, checkout)
        if taken.branches and folder is None and not _shares_history(target, mirror):
            raise TorporError(
                f"{target.folder} has no commit in common with the work of {name}. "
                f"If you do want it here, name the folder: torpor pull {name} ."
            )
        if taken.branches:
            options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-prune", "--stdin"]
            wanted = as_lines(f"{HEADS}{branch}" for branch in taken.branches)
            target.git("fetch", *options, str(mirror.path), feed=wanted)
        branches = [
            _move(target, f"torpor/{name}/{branch}", tip)
            for branch, tip in sorted(taken.branches.items())
        ]
    return Pulled(str(target.folder), branches, taken.left_out)


def _shares_history(target: _OperatorsRepository, mirror: Mirror) -> bool:
    theirs = target.git("rev-list", "--all", "--max-count=100000").decode().split()
    return not theirs or bool(mirror.known(theirs))


def _move(target: _OperatorsRepository, branch: str, tip: str) -> PulledBranch:
    ref = f"{HEADS}{branch}"
    listing = target.git("for-each-ref", "--format=%(objectname) %(refname)", ref)
    before = parse_refs(listing).get(ref)
    outcome = _outcome(target, ref, before, tip)
    # Unlike update-ref, this refuses a branch that any worktree is on, or is rebasing.
    move = ["branch", "--force", "--no-track", "--create-reflog", branch, tip]
    if outcome in _MOVED and target.run(*move).status:
        outcome = "checked_out" if before else "blocked"
    return PulledBranch(branch, tip, outcome, before)


def _outcome(target: _OperatorsRepository, ref: str, before: str | None, tip: str) -> Outcome:
    if before is None:
        return "new"
    if before == tip:
        return "unchanged"
    if target.run("merge-base", "--is-ancestor", before, tip).status == 0:
        return "updated"
    return "rewritten" if _was_pulled(target, ref) else "yours"


def _was_pulled(target: _OperatorsRepository, ref: str) -> bool:
    """Says whether the branch is where a pull left it. Its reflog tells."""
    last = target.run("reflog", "show", "-n1", "--format=%gn", ref, "--")
    return last.text == _SIGNATURE
