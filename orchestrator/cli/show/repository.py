"""Lays out a creature's upstream, its work, and what a pull did."""

from orchestrator.actions.repository import UpstreamState
from orchestrator.cli.terminal import Piece, moment, near, paged, say, table, warn
from orchestrator.repository.changes import BranchWork, Difference, Work
from orchestrator.repository.pulling import Pulled
from orchestrator.text import brief, count, fold

_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_OUTCOMES = {
    "new": "new",
    "updated": "updated",
    "rewritten": "rewritten",
    "unchanged": "up to date",
    "checked_out": "NOT MOVED: you have it checked out. Switch away, and pull again.",
    "yours": "NOT MOVED: you have changed it. Rename it, and pull again.",
    "blocked": "NOT MADE: another branch's name is in the way. Rename that, and pull again.",
}


def show_upstream(name: str, state: UpstreamState) -> None:
    if not state.url:
        say(f"{name} has no upstream, so nothing is fetched for it: torpor repo set {name} URL")
        return
    say(f"{state.url} is fetched for {name} at each wake.")
    if state.branch and state.commit:
        say(f"Its work starts from {state.branch}, which is at {state.commit[:10]}.")
    if state.folder != ".":
        say(f"Its checkout is in {state.folder}/.")
    if state.secret:
        say(f"The token is in the secret {state.secret}.")
    if state.failure:
        say(
            (f"Fetching failed {near(state.changed)}, and has not worked since: ", "red"),
            state.failure,
        )


def show_work(name: str, work: Work) -> None:
    ahead = [branch for branch in work.branches if branch.commits]
    uncommitted = work.uncommitted if work.uncommitted and work.uncommitted.files else None
    with paged():
        for branch in ahead:
            _show_branch(branch, is_checked_out=branch.name == work.checked_out)
        if uncommitted:
            say((f"Uncommitted, on {work.checked_out or 'a detached HEAD'}", "bold"))
            _show_difference(uncommitted)
        if not (ahead or uncommitted):
            say(f"{name} has no commits of its own there, and no uncommitted changes.")
    if work.checked_out is None:
        warn("Its HEAD is detached. Commits that are on no branch are not shown.")
    _warn_of(work.left_out)


def _show_branch(branch: BranchWork, *, is_checked_out: bool) -> None:
    where = " (checked out)" if is_checked_out else ""
    say((f"Branch {branch.name}{where}: {count(len(branch.commits), 'commit')}", "bold"))
    for commit in branch.commits:
        say((f"  {commit.id[:10]}", "yellow"), f"  {moment(commit.at)}  {fold(commit.subject)}")
    _show_difference(branch.changes)


def _show_difference(difference: Difference) -> None:
    for file in difference.files:
        size = "binary" if file.added is None else f"+{file.added} -{file.removed}"
        say(f"  {fold(file.path)}  ", (size, "dim"))
    if difference.patch:
        say()
        say(*_coloured(difference.patch.removesuffix("\n")))
    if difference.is_cut:
        say(("[The rest is too long to show. `torpor pull` brings all commits.]", "yellow"))
    say()


def _coloured(patch: str) -> list[Piece]:
    pieces: list[Piece] = []
    is_header = False
    for line in patch.split("\n"):  # With splitlines, a form feed would start a new line.
        is_header = line.startswith("diff --git") or (is_header and not line.startswith("@@"))
        pieces += [(line, "bold" if is_header else _LINE_STYLES.get(line[:1], "")), "\n"]
    return pieces[:-1]


def show_pulled(name: str, pulled: Pulled) -> None:
    rows = []
    for branch in pulled.branches:
        outcome = _OUTCOMES[branch.outcome]
        if branch.outcome == "rewritten" and branch.before:
            outcome += f" (it was at {branch.before[:10]})"
        rows.append([branch.name, branch.commit[:10], outcome])
    if rows:
        table(["BRANCH", "COMMIT", f"IN {pulled.to}"], rows)
    else:
        say(f"{name} has no branch with a commit yet.")
    _warn_of(pulled.left_out)


def _warn_of(left_out: list[str]) -> None:
    if left_out:
        warn(f"These branches are left out: {brief(', '.join(left_out), 300)}")
