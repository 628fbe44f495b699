"""Brings upstream's commits into a workspace, as origin/* and tags and as nothing else."""

import hashlib
import shutil
from dataclasses import dataclass

from orchestrator.errors import NotFound
from orchestrator.home.disk import write_file
from orchestrator.home.git import GitFailed
from orchestrator.repository import bundles
from orchestrator.repository.checkout import Checkout, Listing, Repository
from orchestrator.repository.mirror import HEADS, ORIGIN, TAGS, Refs, as_lines, object_format
from orchestrator.repository.upstream import Unreachable, Upstream
from orchestrator.sandbox.protocol import Workspace
from orchestrator.settings.sections.repository import is_plain_branch
from orchestrator.text import brief, count

_STAMP = "delivered"
"""A file in the mirror, with a hash of what the workspace was last given."""
_MOST_NAMED = 8


@dataclass(frozen=True)
class Delivery:
    ref: str | None
    """The branch or the tag that work starts from, in full. An empty upstream has none."""
    commit: str | None
    news: str
    """What moved. It is empty if nothing did."""


def short_name(ref: str) -> str:
    return ref.removeprefix("refs/remotes/").removeprefix(TAGS)


def is_up_to_date(repository: Repository, upstream: Upstream) -> bool:
    """Asks upstream one question, and starts no sandbox."""
    stamp = repository.mirror.path / _STAMP
    return stamp.is_file() and stamp.read_text() == _stamp(repository, upstream.refs())


def deliver(repository: Repository, upstream: Upstream) -> Delivery:
    """Fetches, and hands on whatever the workspace lacks. The caller holds the mirror's lock."""
    try:
        return _deliver(repository, upstream)
    except GitFailed as error:
        if isinstance(error, Unreachable) or not repository.mirror.is_damaged():
            raise
    shutil.rmtree(repository.mirror.path)  # All that it held is upstream or in the workspace.
    return _deliver(repository, upstream)


def _deliver(repository: Repository, upstream: Upstream) -> Delivery:
    mirror = repository.mirror
    (mirror.path / _STAMP).unlink(missing_ok=True)
    default = upstream.fetch()
    refs = mirror.refs(ORIGIN, TAGS)
    start = _starting_ref(refs, repository.settings.repository.branch, default)
    with repository.checkout(writable=True) as checkout:
        checkout.ask("prepare", upstream.url, object_format(refs.values()))
        listing = checkout.listing() or Listing({}, None, None)
        news = _hand_over(repository, checkout, listing, refs, start)
        if start and not listing.head and not listing.under(HEADS):
            checkout.ask("start", start)
    write_file(mirror.path / _STAMP, _stamp(repository, refs).encode())
    mirror.tidy()
    return Delivery(start, refs[start] if start else None, news)


def _stamp(repository: Repository, refs: Refs) -> str:
    settings = repository.settings.repository
    workspace = Workspace(repository.creature).read_id()  # A repair can make a new, empty one.
    facts = (workspace, settings.url, settings.branch, settings.folder, sorted(refs.items()))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _starting_ref(refs: Refs, chosen: str | None, default: str | None) -> str | None:
    branches = [ref.removeprefix(ORIGIN) for ref in refs if ref.startswith(ORIGIN)]
    if not chosen:
        likely = (default, "main", "master", *branches)
        return next((f"{ORIGIN}{name}" for name in likely if name in branches), None)
    for ref in (f"{ORIGIN}{chosen}", f"{TAGS}{chosen}"):
        if ref in refs:
            return ref
    names = brief(", ".join(branches), 200) or "none"
    raise NotFound(f"Upstream has no branch {chosen}. It has: {names}.")


def _hand_over(
    repository: Repository, checkout: Checkout, listing: Listing, refs: Refs, start: str | None
) -> str:
    """Moves origin/* to where upstream is, and adds tags. A tag that is there stays as it is."""
    mirror = repository.mirror
    had = listing.refs
    updates = {
        ref: tip
        for ref, tip in refs.items()
        if ref not in had or (ref.startswith(ORIGIN) and had[ref] != tip)
    }
    updates.pop(f"{ORIGIN}HEAD", None)
    gone = [ref for ref in listing.under(ORIGIN) if ref not in refs and ref != f"{ORIGIN}HEAD"]
    present = mirror.known(set(had.values()))
    if updates:
        file = mirror.path / "outgoing.bundle"  # The next one replaces what a crash leaves.
        most = repository.settings.sandbox.workspace_mb << 20
        try:
            bundles.write_bundle(mirror, updates, present, file, most)
            checkout.give_bundle(file)
        finally:
            file.unlink(missing_ok=True)
    shallow = mirror.path / "shallow"
    checkout.give(
        {
            "deletions": as_lines(f"delete {ref}" for ref in gone),
            "updates": as_lines(f"update {ref} {tip}" for ref, tip in updates.items()),
            "shallow": shallow.read_bytes() if shallow.exists() else b"",
        }
    )
    checkout.ask("receive", start or "")
    before = {ref: tip for ref, tip in had.items() if tip in present}
    return _news(repository, before, updates, gone, start)


def _news(
    repository: Repository, before: Refs, updates: Refs, gone: list[str], start: str | None
) -> str:
    """Names only plain branches and tags, since anyone who can push upstream can name one."""
    changed = sorted([*updates, *gone], key=lambda ref: ref != start)
    named = [ref for ref in changed if is_plain_branch(short_name(ref))][:_MOST_NAMED]
    parts = []
    for ref in named:
        if ref in gone:
            parts.append(f"{short_name(ref)} was deleted")
        elif ref in before:
            parts.append(f"{short_name(ref)} {_movement(repository, before[ref], updates[ref])}")
        else:
            parts.append(f"{short_name(ref)} is new")
    if len(changed) > len(named):
        parts.append(f"{count(len(changed) - len(named), 'other ref')} changed")
    return f"{'; '.join(parts)}." if parts else ""


def _movement(repository: Repository, old: str, new: str) -> str:
    counts = repository.mirror.run("rev-list", "--left-right", "--count", f"{old}...{new}")
    lost, _, gained = counts.text.partition("\t")
    if lost != "0":
        return f"was rewritten (from {old[:10]} to {new[:10]})"
    return f"has {count(int(gained), 'new commit')} ({old[:10]}..{new[:10]})"
