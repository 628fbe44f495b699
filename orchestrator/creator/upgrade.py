"""Brings a newer genome to a living creature, as a three-way merge that waits for review."""

from collections.abc import Mapping

from orchestrator.creator.patch import Files, Patch
from orchestrator.creator.proposals import Case, Proposal, ProposalState, proposals, propose
from orchestrator.creator.review import GateRunner
from orchestrator.errors import TorporError
from orchestrator.home.git import merge_texts
from orchestrator.home.history import Author
from orchestrator.host import GENOME, Records


def upgrade(
    records: Records, given: Mapping[str, bytes | None], gate: GateRunner, *, bundled: bool
) -> Proposal | None:
    """Proposes an upgrade to the `given` genome. Gives None if the creature has it already."""
    history = records.history
    known = proposals(records)
    name = "the bundled genome" if bundled else "the genome that you named"
    source = Patch.checked({}, given)
    if source.problems:
        raise TorporError(f"Torpor cannot take {name}. {source.problems[0]}")
    head = history.head()
    newer = source.after
    ancestor = history.files(_ancestor(records, known, bundled), GENOME)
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
        bundled=bundled,
    )
    checks = gate(patch)
    with history.exclusive():
        whole = Patch(present, newer)
        branch = f"upstream/{source.fingerprint}-{head[:12]}"
        case.upstream = history.branch(branch, head, whole.commits, Author.OPERATOR, case.title)
    return propose(records, case, head, patch, checks)


def _ancestor(records: Records, known: list[Proposal], bundled: bool) -> str:
    """Gives the commit that is the base of the three-way merge.

    The bundled genome and one from elsewhere each go on from where they last were.
    """
    born = records.journal.birth()
    born_with_bundled = born.data["upstream"] == born.data["commit"]
    for proposal in reversed(known):
        same_source = proposal.bundled == bundled or (proposal.bundled and born_with_bundled)
        if proposal.upstream and proposal.state == ProposalState.MERGED and same_source:
            return proposal.upstream
    return born.data["upstream"] if bundled else born.data["commit"]


def _merged(records: Records, ancestor: Files, present: Files, newer: Files) -> dict[str, bytes]:
    """Merges each file three ways. A conflict stays in its file, between the usual markers."""
    files = {}
    for path in sorted({*present, *newer}):
        old = ancestor.get(path)
        ours = present.get(path)
        theirs = newer.get(path)
        if ours == old:
            data = theirs
        elif theirs in (old, ours):
            data = ours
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
