"""Patches that wait on a branch for the operator, and what became of them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from enum import StrEnum

from orchestrator.creator.patch import Patch
from orchestrator.errors import TorporError
from orchestrator.home.events import Kind, Phase
from orchestrator.home.history import Author
from orchestrator.home.snapshot import Snapshot
from orchestrator.host import Records
from orchestrator.text import brief

_FOLDER = "genome"


class ProposalState(StrEnum):
    PENDING = "pending"
    FAILED = "failed"
    REJECTED = "rejected"
    STALE = "stale"
    MERGED = "merged"


@dataclass(frozen=True)
class Check:
    """One result of the gate."""

    name: str
    passed: bool
    detail: str = ""


@dataclass(frozen=True)
class Proposal:
    creature: str
    id: str
    title: str
    diagnosis: str
    state: ProposalState
    at: datetime
    base: str
    commit: str | None
    """None when its files were refused."""
    files: list[str]
    gate: list[Check]
    warnings: list[str]
    why: str = ""


def propose(
    records: Records, title: str, diagnosis: str, base: str, patch: Patch, gate: list[Check]
) -> Proposal:
    history = records.history
    with history.exclusive():
        proposal_id = f"p{len(_on_record(records)) + 1}"
        changes = {f"{_FOLDER}/{path}": data for path, data in patch.changes.items()}
        branch, message = f"proposal/{proposal_id}", f"{title}\n\n{diagnosis}"
        commit = history.branch(branch, base, changes, Author.CREATOR, message) if changes else None
        records.journal.append(
            Phase.CREATOR,
            Kind.PROPOSED,
            title,
            id=proposal_id,
            diagnosis=diagnosis,
            base=base,
            commit=commit,
            files=list(patch.changes),
            gate=[asdict(check) for check in gate],
            warnings=patch.warnings,
        )
        return _settled(records)[proposal_id]


def proposals(records: Records) -> list[Proposal]:
    with records.history.exclusive():
        return list(_settled(records).values())


def waiting(records: Records) -> list[Proposal]:
    return [p for p in proposals(records) if p.state == ProposalState.PENDING]


def find(records: Records, proposal_id: str) -> Proposal:
    with records.history.exclusive():
        return _find(records, proposal_id)


def diff(records: Records, proposal: Proposal) -> str:
    return records.history.diff(proposal.base, proposal.commit) if proposal.commit else ""


def require_pending(proposal: Proposal) -> None:
    if proposal.state != ProposalState.PENDING:
        state = {"failed": "failed the gate", "stale": "is stale"}.get(proposal.state)
        raise TorporError(
            f"{proposal.id} {state or f'is already {proposal.state}'}, so there is nothing to "
            f"decide. `torpor review {proposal.creature} {proposal.id}` shows it."
        )


def approve(records: Records, shown: Proposal, gate: Callable[[Patch], list[Check]]) -> Proposal:
    """Merges exactly the commit that was shown. If the genome has moved on, gates the sum."""
    history = records.history
    require_pending(shown)
    assert shown.commit
    base, proposed = history.files(shown.base, _FOLDER), history.files(shown.commit, _FOLDER)
    changes = Patch(base, proposed, []).changes
    present = history.files(history.head(), _FOLDER)
    merged = {path: data for path, data in {**present, **changes}.items() if data is not None}
    checks = gate(Patch(present, merged, [])) if merged != proposed else []
    with history.exclusive():
        require_pending(_find(records, shown.id))
        if history.files(history.head(), _FOLDER) != present:
            raise TorporError("The genome changed just now. Run the command again.")
        if failed := next((check for check in checks if not check.passed), None):
            why = f"Together with later changes, it fails the gate's `{failed.name}` check."
            _decide(records, shown, ProposalState.STALE, why)
            _settled(records)
            raise TorporError(f"{shown.id} is stale. {why}")
        in_repository = {f"{_FOLDER}/{path}": data for path, data in changes.items()}
        if edited := sorted(in_repository.keys() & unapproved_edits(records)):
            raise TorporError(
                f"{shown.id} would overwrite your edit of {records.creature.root / edited[0]}. "
                "Commit or undo that edit with git, then try again."
            )
        message = f"Merge {shown.id}: {shown.title}"
        history.commit(in_repository, Author.OPERATOR, message, merging=shown.commit)
        return _settled(records)[shown.id]


def reject(records: Records, proposal_id: str, why: str) -> Proposal:
    if not 0 < len(why.strip()) <= 4000:
        raise TorporError("Say why, in up to 4,000 characters. The Creator reads the reason.")
    with records.history.exclusive():
        require_pending(proposal := _find(records, proposal_id))
        _decide(records, proposal, ProposalState.REJECTED, why.strip())
        return _settled(records)[proposal.id]


def unapproved_edits(records: Records) -> set[str]:
    """Files in genome/ that differ from the commit that wakes run."""
    return set(records.history.hand_edits(_FOLDER, Snapshot(records.creature.root / _FOLDER)))


def _find(records: Records, proposal_id: str) -> Proposal:
    known = _settled(records)
    if (wanted := f"p{proposal_id.strip().lower().removeprefix('p')}") not in known:
        raise TorporError(
            f"{records.name} has no proposal {brief(proposal_id, 30)}. "
            f"`torpor proposals {records.name}` lists them."
        )
    return known[wanted]


def _settled(records: Records) -> dict[str, Proposal]:
    """Git has the last word on what is merged or stale, so a crash cannot leave the two at odds."""
    history, known = records.history, _on_record(records)
    for proposal in known.values():
        if proposal.state != ProposalState.PENDING or not proposal.commit:
            continue
        moved = history.changed_paths(proposal.base, history.head(), _FOLDER)
        overlap = [path for path in proposal.files if f"{_FOLDER}/{path}" in moved]
        if history.contains(proposal.commit):
            known[proposal.id] = _decide(records, proposal, ProposalState.MERGED)
        elif overlap:
            why = f"Changed since it was proposed: {', '.join(overlap)}."
            known[proposal.id] = _decide(records, proposal, ProposalState.STALE, why)
    pending = sum(proposal.state == ProposalState.PENDING for proposal in known.values())
    if records.index.summary(records.name).proposals != pending:
        records.index.update(records.name, proposals=pending)
    return known


def _decide(records: Records, proposal: Proposal, state: ProposalState, why: str = "") -> Proposal:
    records.journal.append(Phase.OPERATOR, Kind.DECIDED, why, id=proposal.id, state=state)
    return replace(proposal, state=state, why=why)


def _on_record(records: Records) -> dict[str, Proposal]:
    known = {}
    for event in records.journal.since(0, Kind.PROPOSED):
        gate = [Check(**check) for check in event.data["gate"]]
        state = ProposalState.PENDING if all(c.passed for c in gate) else ProposalState.FAILED
        known[event.data["id"]] = Proposal(
            creature=records.name, title=event.text, state=state, at=event.at,
            **{**event.data, "gate": gate},
        )  # fmt: skip
    for event in records.journal.since(0, Kind.DECIDED):
        decided = known[event.data["id"]]
        known[decided.id] = replace(
            decided, state=ProposalState(event.data["state"]), why=event.text
        )
    return known
