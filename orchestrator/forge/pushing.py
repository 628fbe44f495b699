"""Pushes one commit from the host's mirror to a branch under the creature's own name."""

import re
from dataclasses import dataclass
from typing import Self

from orchestrator.errors import Refused, TorporError
from orchestrator.forge.access import branch_prefix
from orchestrator.forge.workflows import changed_ci_files
from orchestrator.host import Host, Records
from orchestrator.journal.payloads import Fetched
from orchestrator.repository.branches import take_branch
from orchestrator.repository.changes import describe_branch
from orchestrator.repository.fetching import (
    record_refusal,
    repository_of,
    require_url,
    upstream_of,
)
from orchestrator.repository.git_process import GitResult
from orchestrator.repository.mirror import HEADS, ORIGIN, Mirror
from orchestrator.repository.upstream import AccessRefused, is_refusal
from orchestrator.settings.sections.repository import is_plain_branch
from orchestrator.text import brief, count, storable
from orchestrator.tools.outward import OutcomeUnknown, Pin

_PUSHED = "refs/pushed/"
"""Where the mirror keeps each branch as the creature last pushed it."""
_MOST_PATCH_BYTES = 200_000
_MOST_LISTED = 30
_NEVER_LEFT = re.compile(r"Failed to connect|Could not resolve|SSL certificate|error: 30\d")


@dataclass(frozen=True)
class Push:
    """Exactly what goes where. It travels as the facts that the operator is shown."""

    url: str
    branch: str
    """Its name on the forge."""
    commit: str
    base: str
    replaces: str | None = None
    """The commit that a forced push overwrites."""

    def as_facts(self) -> dict[str, str]:
        facts = {"Repository": self.url, "Branch": self.branch, "Commit": self.commit}
        facts["Compared with"] = self.base
        return facts | ({"Overwrites": self.replaces} if self.replaces else {})

    @classmethod
    def of(cls, pin: Pin) -> Self:
        facts = pin.facts
        where = (facts["Repository"], facts["Branch"], facts["Commit"], facts["Compared with"])
        return cls(*where, facts.get("Overwrites"))


def plan_push(host: Host, branch: str, *, force: bool = False) -> tuple[Pin, bool]:
    """Pins a branch's commit as it is now, and says whether the forge lacks it."""
    records = host.records
    repository = repository_of(host)
    mirror = repository.mirror
    prefix = branch_prefix(records.name)
    target = prefix + branch.removeprefix(prefix)
    _require_own(records, target)
    _refresh(records, mirror)
    commit = take_branch(repository, branch)
    upstream = mirror.refs(ORIGIN)
    base = _base_branch(records, upstream)
    start = upstream[ORIGIN + base]
    pushed = upstream.get(ORIGIN + target)
    dropped = int(mirror.git("rev-list", "--count", pushed, f"^{commit}")) if pushed else 0
    if dropped and not force:
        raise Refused(
            f"{target} has {count(dropped, 'commit')} that your branch lacks. Fetch and "
            f"merge origin/{target}, or push with `force` if you rewrote it."
        )
    work = describe_branch(mirror, branch, commit, [start], _MOST_PATCH_BYTES)
    if not work.commits:
        raise Refused(f"{branch} has no commit that origin/{base} lacks. Commit your work first.")
    is_searched = _refuse_secrets(records, mirror, start, commit)
    push = Push(require_url(records), target, commit, base, pushed if dropped else None)
    facts = push.as_facts()
    facts["Commits"] = _listed([f"{c.id[:10]} {c.subject}" for c in work.commits])
    reasons = []
    if ci_files := _new_ci_files(records, mirror, commit, start, pushed):
        facts["CI files that differ"] = _listed(ci_files)
        reasons.append("It changes what CI runs.")
    if dropped and pushed != mirror.refs(_PUSHED).get(_PUSHED + target):
        reasons.append("It overwrites commits that someone else may have pushed.")
    if not is_searched:
        reasons.append("It is too large to be searched for secrets.")
    if work.changes.is_cut:
        facts["The diff is cut short"] = f"Read it all with: torpor pull {records.name}"
    return Pin(facts, work.changes.patch, must_ask=" ".join(reasons)), pushed != commit


def push(host: Host, wanted: Push) -> str:
    """Says what was pushed. It raises Refused if nothing was, or else OutcomeUnknown."""
    records = host.records
    _require_own(records, wanted.branch)
    require_same_repository(records, wanted.url)
    mirror = Mirror(records.creature, host.stop)
    upstream = upstream_of(records, mirror)
    ref = HEADS + wanted.branch
    options = ["--porcelain", "--no-verify", "--no-signed"]
    if wanted.replaces:
        options.append(f"--force-with-lease={ref}:{wanted.replaces}")
    with mirror.exclusive():
        if not (mirror.exists() and mirror.known([wanted.commit], "commit")):
            raise Refused("The host no longer has that commit. Push the branch again.")
        try:
            done = upstream.run("push", *options, "--", wanted.url, f"{wanted.commit}:{ref}")
        except TorporError as error:
            raise OutcomeUnknown(f"{error} It is unknown whether the push arrived.") from None
        if done.status:
            raise _failure(records, done)
        mirror.run("update-ref", _PUSHED + wanted.branch, wanted.commit)
    return f"Pushed {wanted.commit[:10]} to {wanted.branch}."


def require_same_repository(records: Records, shown: str) -> None:
    if shown != records.settings.repository.url:
        raise Refused("The repository is no longer the one that was shown.")


def _require_own(records: Records, branch: str) -> None:
    if not (is_plain_branch(branch) and branch.startswith(branch_prefix(records.name))):
        raise Refused("Name a branch of yours, with only letters, digits and . _ - / in its name.")


def _refresh(records: Records, mirror: Mirror) -> None:
    try:
        with mirror.exclusive():
            upstream_of(records, mirror).fetch()
    except AccessRefused as error:
        record_refusal(records, str(error))
        raise


def _base_branch(records: Records, upstream: dict[str, str]) -> str:
    last = records.journal.last(Fetched)
    ref = last.data["ref"] if last else None
    if ref is None or ref not in upstream:
        raise Refused("Your work starts from no branch of upstream's. Your operator must name one.")
    return ref.removeprefix(ORIGIN)


def _new_ci_files(
    records: Records, mirror: Mirror, commit: str, start: str, pushed: str | None
) -> list[str]:
    """Gives none if CI is as on the base, or as this branch has it on the forge already."""
    more = records.settings.forge.ci_paths
    if pushed and not changed_ci_files(mirror, pushed, commit, more):
        return []
    return changed_ci_files(mirror, start, commit, more)


def _refuse_secrets(records: Records, mirror: Mirror, start: str, commit: str) -> bool:
    """Says whether it could read every new commit. A secret that a later one removes counts."""
    options = ["--patch", "--text", "--cc", "--no-ext-diff", "--no-textconv", "--format=raw"]
    done = mirror.run("log", *options, commit, f"^{start}")
    log = done.output.decode(errors="replace")
    if records.journal.redact(log) != log:
        raise Refused("A commit holds one of your operator's secrets. Take it out of the history.")
    return not (done.is_cut or done.status)


def _listed(lines: list[str]) -> str:
    more = ["and more"] if len(lines) > _MOST_LISTED else []
    return "\n".join([*(brief(storable(line), 200) for line in lines[:_MOST_LISTED]), *more])


def _failure(records: Records, done: GitResult) -> Refused:
    verdict = re.search(r"(?m)^!\t\S+\t(\[(?:remote )?rejected\].*)", done.text)
    said = brief(done.complaint.partition("hint:")[0], 400)
    if verdict:
        return Refused(f"The forge did not take the push: {brief(verdict[1], 200)}. {said}")
    if is_refusal(done.complaint):
        _alert_of_refusal(records, said)
        return Refused(f"The token may not push, and your operator has been told. {said}")
    if _NEVER_LEFT.search(done.complaint):
        return Refused(f"Nothing was pushed: {said}")
    return OutcomeUnknown(f"The push broke off, and it is unknown whether it arrived: {said}")


def _alert_of_refusal(records: Records, said: str) -> None:
    """A token that may only read still fetches, so that has an alert of its own, once a week."""
    if "error: 403" not in said:
        record_refusal(records, said)
        return
    text = f"The token of {records.name} may not push. Give it write access. {said}"
    records.alert("token", f"push {records.clock.now():%G-%V}", text)
