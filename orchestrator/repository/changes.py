"""What a creature has done in its repository: its branches' commits, and what is uncommitted.

The host's git describes the commits, so they are exactly what `torpor pull` brings.
"""

import io
from dataclasses import dataclass
from datetime import UTC, datetime

from orchestrator.repository.branches import take
from orchestrator.repository.checkout import Checkout, Repository
from orchestrator.repository.mirror import ORIGIN, TAGS, Mirror, as_lines

MOST_PATCH_BYTES = 4 << 20
"""For all of the patches together."""
_MOST_COMMITS = 200
_MOST_DESCRIBED = 50
_MOST_LISTING_BYTES = 1 << 20
_DIFF_SECONDS = 60
_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--find-renames", "--submodule=short")
_COUNTS = ("--numstat", "-z", "--no-renames")


@dataclass(frozen=True)
class CommitSummary:
    id: str
    at: datetime
    author: str
    subject: str


@dataclass(frozen=True)
class ChangedFile:
    path: str
    added: int | None
    """None for a file that is not text."""
    removed: int | None


@dataclass(frozen=True)
class Difference:
    files: list[ChangedFile]
    patch: str
    is_cut: bool
    """Whether the patch or the list of files is too long, and only its start is here."""


@dataclass(frozen=True)
class BranchWork:
    name: str
    commit: str
    base: str | None
    """The commit that its work starts from, if it has one."""
    commits: list[CommitSummary]
    """The latest of those that upstream lacks, newest first."""
    changes: Difference


@dataclass(frozen=True)
class Work:
    upstream: str | None
    checked_out: str | None
    """The branch, unless HEAD is detached."""
    branches: list[BranchWork]
    uncommitted: Difference | None
    """None if one branch was asked for, and another is checked out."""
    left_out: list[str]
    """Branches whose names are not plain, or that are beyond the number shown."""


_NOTHING = Difference([], "", False)


def work(repository: Repository, born: datetime, only: str | None, with_patches: bool) -> Work:
    mirror = repository.mirror
    room = MOST_PATCH_BYTES if with_patches else 0
    with mirror.exclusive():
        with repository.checkout() as checkout:
            taken = take(repository, checkout, only)
            listing = taken.listing
            uncommitted = None
            if only in (None, listing.branch):
                uncommitted = _uncommitted(checkout, listing.head, room // 2)
                room -= len(uncommitted.patch)
        names = sorted(taken.branches, key=lambda name: name != listing.branch)
        published = _published(mirror)
        branches = []
        for name in names[:_MOST_DESCRIBED]:
            tip = taken.branches[name]
            bases = published or _before_the_creature(mirror, tip, repository.creature.name, born)
            most = room if with_patches else None
            branches.append(describe_branch(mirror, name, tip, bases, most))
            room = max(0, room - len(branches[-1].changes.patch))
    left_out = [*taken.left_out, *names[_MOST_DESCRIBED:]]
    return Work(repository.settings.repository.url, listing.branch, branches, uncommitted, left_out)


def _published(mirror: Mirror) -> list[str]:
    """Gives upstream's commits. Under torpor/ it has only creatures' work, pulled or pushed."""
    refs = mirror.refs(ORIGIN, TAGS)
    return [tip for ref, tip in refs.items() if not ref.startswith(f"{ORIGIN}torpor/")]


def _before_the_creature(mirror: Mirror, tip: str, name: str, born: datetime) -> list[str]:
    """Without an upstream, finds the latest commit that someone else made before its birth."""
    log = mirror.git("log", "--first-parent", "-n10000", "--format=%H %ct %<(50,trunc)%cn", tip)
    for line in log.decode(errors="replace").split("\n")[:-1]:
        commit, seconds, committer = line.split(" ", 2)
        if committer.strip() != name and _time(seconds) <= born:
            return [commit]
    return []


def describe_branch(
    mirror: Mirror, name: str, tip: str, bases: list[str], room: int | None
) -> BranchWork:
    """Gives what a commit adds to the `bases`, with up to `room` bytes of its patch."""
    span = as_lines([tip, *(f"^{base}" for base in bases)])
    layout = "--format=%H%x00%ct%x00%<(80,trunc)%an%x00%<(200,trunc)%s"
    log = mirror.git("log", f"-n{_MOST_COMMITS}", layout, "--stdin", feed=span)
    rows = [line.split("\0") for line in log.decode(errors="replace").split("\n")[:-1]]
    commits = [CommitSummary(row[0], _time(row[1]), row[2].strip(), row[3].strip()) for row in rows]
    if not commits:
        return BranchWork(name, tip, tip, [], _NOTHING)
    walked = mirror.git("rev-list", "--boundary", "--stdin", feed=span).decode().split()
    edges = [commit[1:] for commit in walked if commit.startswith("-")][:_MOST_COMMITS]
    base = mirror.git("merge-base", tip, *edges).decode().strip() if edges else None
    start = base or mirror.git("mktree").decode().strip()

    def diff(most: int, *options: str) -> tuple[bytes, bool]:
        done = mirror.run("diff", *_DIFF, *options, start, tip, most=most, seconds=_DIFF_SECONDS)
        return done.output, done.is_cut or done.status != 0

    counts = diff(_MOST_LISTING_BYTES, *_COUNTS)
    patch = (b"", False) if room is None else diff(room)
    return BranchWork(name, tip, base, commits, _difference(counts, patch))


def _uncommitted(checkout: Checkout, head: str | None, room: int) -> Difference:
    """Compares the files with HEAD. New files count, unless git ignores them."""

    def diff(most: int, *options: str) -> tuple[bytes, bool]:
        answer = io.BytesIO()
        step = ["uncommitted", head or "", *_DIFF, "--ignore-submodules", *options]
        is_cut = checkout.ask_into(answer, most, *step, may_cut=True)
        return answer.getvalue(), is_cut

    counts = diff(_MOST_LISTING_BYTES, *_COUNTS)
    return _difference(counts, diff(room) if room and counts[0] else (b"", False))


def _difference(counts: tuple[bytes, bool], patch: tuple[bytes, bool]) -> Difference:
    files = []
    for row in counts[0].split(b"\0")[:-1]:
        added, _, rest = row.partition(b"\t")
        removed, _, path = rest.partition(b"\t")
        files.append(ChangedFile(path.decode(errors="replace"), _number(added), _number(removed)))
    return Difference(files, patch[0].decode(errors="replace"), counts[1] or patch[1])


def _number(digits: bytes) -> int | None:
    return int(digits[:12]) if digits.isdigit() else None


def _time(seconds: str) -> datetime:
    """A commit can claim any time, also one that Python cannot hold."""
    return datetime.fromtimestamp(int(seconds[:10]) if seconds.isdigit() else 0, UTC)
