"""Brings a newer genome to a living creature, as a three-way merge that waits for review."""

from collections.abc import Mapping

from orchestrator.creator.patch import Files, Patch
from orchestrator.creator.proposals import Case, Proposal, ProposalState, proposals, propose
from orchestrator.creator.review import RunGate
from orchestrator.errors import TorporError
from orchestrator.home.git import merge_texts
from orchestrator.home.history import Author
from orchestrator.host import GENOME, Records


def upgrade(
    records: Records, given: Mapping[str, bytes | None], name: str, gate: RunGate
) -> Proposal | None:
    """None if the creature has all of it already."""
    history, born, known = records.history, records.journal.get(1), proposals(records)
    assert born
    if (source := Patch.checked({}, given)).problems:
        raise TorporError(f"{name} is no genome that Torpor can take. {source.problems[0]}")
    merged = [p.upstream for p in known if p.upstream and p.state == ProposalState.MERGED]
    head, newer = history.head(), source.after
    ancestor = history.files(merged[-1] if merged else born.data["upstream"], GENOME)
    present = history.files(head, GENOME)
    patch = Patch.checked(present, _merged(records, ancestor, present, newer), by_operator=True)
    if not (patch.changes or patch.problems):
        return None
    for earlier in known:
        if earlier.fingerprint == patch.fingerprint and earlier.state == ProposalState.PENDING:
            return earlier
    own = ", ".join(Patch(ancestor, present).changes) or "none"
    case = Case(
        title=f"Upgrade to {name}",
        diagnosis=f"A three-way merge of {name} with the creature's own changes (files: {own}).",
        author=Author.OPERATOR,
    )
    checks = gate(patch)
    with history.exclusive():
        whole = Patch(present, newer)
        branch = f"upstream/{source.fingerprint}-{head[:12]}"
        case.upstream = history.branch(branch, head, whole.commits, Author.OPERATOR, case.title)
    return propose(records, case, head, patch, checks)


def _merged(records: Records, ancestor: Files, present: Files, newer: Files) -> dict[str, bytes]:
    """A conflict stays in its file, between the usual markers."""
    files = {}
    for path in sorted({*present, *newer}):
        old, ours, theirs = ancestor.get(path), present.get(path), newer.get(path)
        if old in (ours, theirs) or ours == theirs:
            data = theirs if ours == old else ours
        else:
            versions = {
                f"as {records.name} has it": ours or b"",
                "before": old or b"",
                "upgrade": theirs or b"",
            }
            data = merge_texts(records.creature.root, versions)
        if data is not None:
            files[path] = data
    return files
