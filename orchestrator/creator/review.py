"""Carries out the decisions on a proposal: to merge it, reject it, send it back or edit it."""

from collections.abc import Callable, Mapping

from orchestrator.creator.patch import Patch, as_saved
from orchestrator.creator.proposals import (
    Case,
    Check,
    Proposal,
    ProposalState,
    decide,
    patch_of,
    propose,
    require_pending,
    sync_with_git,
)
from orchestrator.errors import TorporError
from orchestrator.home.history import Author
from orchestrator.host import GENOME, Records
from orchestrator.settings.files import creature_settings

GateRunner = Callable[[Patch], list[Check]]
_LONGEST_REASON = 4000


class CannotMerge(TorporError):
    pass


def approve(records: Records, shown: Proposal, gate: GateRunner, policy: str = "") -> Proposal:
    """Merges exactly the commit that was shown.

    If the genome has moved on since, the two together must pass the gate first.
    """
    history = records.history
    require_pending(shown)
    assert shown.commit
    proposed = patch_of(records, shown)
    patch = proposed.onto(history.files(history.head(), GENOME))
    checks = gate(patch) if patch.after != proposed.after else []
    with history.exclusive():
        proposal = sync_with_git(records)[shown.id]
        require_pending(proposal)
        if policy and creature_settings(records.creature).creator.merge != policy:
            raise CannotMerge("The merge policy was withdrawn while the gate ran.")
        if history.files(history.head(), GENOME) != patch.before:
            raise CannotMerge("The genome changed just now. Run the command again.")
        if failed := next((check for check in checks if not check.passed), None):
            why = f"Together with later changes, it fails the gate's `{failed.name}` check."
            decide(records, proposal, ProposalState.STALE, why)
            sync_with_git(records)
            raise CannotMerge(f"{shown.id} is stale. {why}")
        if trouble := edit_in_the_way(records, shown):
            raise CannotMerge(trouble)
        message = f"Merge {shown.id}: {shown.title}"
        if policy:
            message += f'\n\nUnreviewed, under creator.merge = "{policy}".'
        author = Author.HOST if policy else Author.OPERATOR
        history.commit(patch.commits, author, message, merging=shown.commit)
        return sync_with_git(records)[shown.id]


def edit_in_the_way(records: Records, proposal: Proposal) -> str:
    edits = records.genome_edits()
    if edited := sorted({f"{GENOME}/{path}" for path in proposal.files} & edits.keys()):
        return (
            f"{proposal.id} would overwrite your edit of {records.creature.root / edited[0]}. "
            f"Undo that edit, or have it taken in first: torpor genome check {records.name}"
        )
    return ""


def reject(records: Records, shown: Proposal, why: str, *, send_back: bool = False) -> Proposal:
    """Rejects a proposal. One that is sent back makes the Creator due at once, to try again."""
    if not 0 < len(why.strip()) <= _LONGEST_REASON:
        raise TorporError(
            f"Say why, in up to {_LONGEST_REASON:,} characters. The Creator reads the reason."
        )
    with records.history.exclusive():
        proposal = sync_with_git(records)[shown.id]
        require_pending(proposal)
        decide(records, proposal, ProposalState.REJECTED, why.strip(), sent_back=send_back)
        return sync_with_git(records)[proposal.id]


def editable(records: Records, proposal: Proposal) -> dict[str, bytes]:
    """Gives the files that a proposal adds or changes, as it has them."""
    if proposal.state != ProposalState.FAILED:
        require_pending(proposal)
    changes = patch_of(records, proposal).changes
    files = {path: data for path, data in changes.items() if data is not None}
    if not files:
        raise TorporError(f"{proposal.id} has no file that could be edited.")
    return files


def revise(
    records: Records, shown: Proposal, edited: Mapping[str, bytes], gate: GateRunner
) -> Proposal:
    """Proposes the operator's edit of a proposal, which replaces it if it passes the gate."""
    old = patch_of(records, shown)
    offered = editable(records, shown)
    untouched = {path: data for path, data in old.after.items() if path not in offered}
    patch = Patch.checked(old.before, untouched | as_saved(edited), by_operator=True)
    if not patch.changes:
        raise TorporError(" ".join(patch.problems) or "Your edit leaves nothing of the patch.")
    case = Case(**{name: getattr(shown, name) for name in Case.model_fields})
    case.author = Author.OPERATOR
    case.revises = shown.id
    new = propose(records, case, shown.base, patch, gate(patch))
    with records.history.exclusive():
        known = sync_with_git(records)
        earlier = known.get(shown.id) if new.state == ProposalState.PENDING else None
        while earlier:
            if earlier.state == ProposalState.PENDING:
                decide(records, earlier, ProposalState.STALE, f"Your edit {new.id} replaces it.")
            earlier = known.get(earlier.revises or "")
        return sync_with_git(records)[new.id]
