"""Takes a creature's branches out of its workspace and into the mirror, awake or asleep."""

import tempfile
from dataclasses import dataclass

from orchestrator.errors import NotFound, TorporError
from orchestrator.home.disk_space import require_space
from orchestrator.repository import bundles
from orchestrator.repository.bundles import BundleRefused
from orchestrator.repository.checkout import Checkout, Listing, Repository, TooLarge
from orchestrator.repository.mirror import HEADS, ORIGIN, Mirror, Refs, as_lines
from orchestrator.settings.sections.repository import is_plain_branch
from orchestrator.text import brief

MOST_BRANCHES = 1000


@dataclass(frozen=True)
class Taken:
    listing: Listing
    branches: dict[str, str]
    """The commit of each branch that is now in the mirror."""
    left_out: list[str]
    """Branches whose names are not plain."""


def take_branch(repository: Repository, branch: str) -> str:
    """Makes a branch of the workspace refs/heads/BRANCH in the mirror, and gives its commit.

    It raises NotFound, BundleRefused or another TorporError, in words that suit a model too.
    """
    with repository.mirror.exclusive(), repository.checkout() as checkout:
        return take(repository, checkout, branch).branches[branch]


def take(repository: Repository, checkout: Checkout, only: str | None = None) -> Taken:
    """Takes one branch, or all of them. The caller holds the mirror's lock."""
    listing = checkout.listing()
    if listing is None:
        name = repository.creature.name
        raise NotFound(
            f"{name} has no git repository in its workspace. To give it one: "
            f"torpor repo set {name} URL"
        )
    found = {ref.removeprefix(HEADS): tip for ref, tip in listing.under(HEADS).items()}
    if only is not None:
        found = {only: _tip_of(only, found)}
    if len(found) > MOST_BRANCHES:
        raise TorporError(f"The workspace has over {MOST_BRANCHES:,} branches. Name one.")
    branches = {name: tip for name, tip in found.items() if is_plain_branch(name)}
    refs = {f"{HEADS}{name}": tip for name, tip in branches.items()}
    mirror = repository.mirror
    if refs:
        mirror.create(refs.values())
        _bring(repository, checkout, listing, refs)
    if mirror.exists():
        _record(mirror, refs, listing)
    return Taken(listing, branches, sorted(found.keys() - branches.keys()))


def _tip_of(branch: str, found: dict[str, str]) -> str:
    if branch not in found:
        names = brief(", ".join(filter(is_plain_branch, found)), 300) or "none"
        raise NotFound(f"The workspace has no branch {brief(branch, 80)}. It has: {names}.")
    if not is_plain_branch(branch):
        raise TorporError("Rename that branch, with only letters, digits and . _ - / in its name.")
    return found[branch]


def _bring(repository: Repository, checkout: Checkout, listing: Listing, refs: Refs) -> None:
    mirror = repository.mirror
    tips = set(refs.values())
    known = mirror.known({*tips, *listing.under(ORIGIN).values()})
    if tips - known:
        _require_room(repository)
        present = known | set(mirror.refs(HEADS, ORIGIN).values())
        given = {"wanted": as_lines(tips - known), "present": as_lines(present)}
        checkout.give({"header": bundles.header(refs), **given})
        limit = repository.settings.repository.bundle_mb
        with tempfile.TemporaryFile(dir=mirror.path) as bundle:
            try:
                checkout.ask_into(bundle, limit << 20, "bundle")
            except TooLarge:
                raise BundleRefused(
                    f"The new commits are over repository.bundle_mb ({limit:,} MB). "
                    "Large files must come out of them, or that limit must be raised."
                ) from None
            bundles.admit(mirror, bundle, tips)
    if mirror.known(tips, "commit") != tips:
        raise BundleRefused("A branch of the workspace points to something that is no commit.")


def _require_room(repository: Repository) -> None:
    mirror = repository.mirror
    require_space(mirror.path)
    limit = repository.settings.sandbox.workspace_mb
    if mirror.size() > limit << 20:
        raise BundleRefused(
            f"The host's repository.git is over sandbox.workspace_mb ({limit:,} MB). "
            "The operator can delete that folder, and it is made again."
        )


def _record(mirror: Mirror, refs: Refs, listing: Listing) -> None:
    before = mirror.refs(HEADS)
    # In two steps, because git cannot delete `a` and make `a/b` in one.
    deletions = [f"delete {ref}" for ref in before if ref not in listing.refs]
    updates = [f"update {ref} {tip}" for ref, tip in refs.items() if before.get(ref) != tip]
    for commands in filter(None, (deletions, updates)):
        mirror.git("update-ref", "--stdin", feed=as_lines(commands))
    if updates:
        mirror.tidy()
