"""What the operator is shown of a proposal, and their decisions with what follows from them."""

from dataclasses import dataclass
from typing import Any

from orchestrator.actions.genome import gate_for
from orchestrator.clock import Clock
from orchestrator.creator import proposals, review
from orchestrator.creator.policy import why_not_merged
from orchestrator.creator.proposals import Proposal, ProposalState
from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.host import GENOME, Records
from orchestrator.sandbox.protocol import Progress
from orchestrator.schedule.plan import replan
from orchestrator.text import count
from orchestrator.views.memory_history import QuoteInContext, quote_of


@dataclass(frozen=True)
class Review:
    """All that the operator is shown of a proposal before deciding."""

    proposal: Proposal
    evidence: list[QuoteInContext]
    hindrance: str
    """Why the operator's merge policy has left it waiting."""
    diff: str
    trial_is_old: bool

    def as_json(self) -> dict[str, Any]:
        return {**self.proposal.model_dump(mode="json"), "diff": self.diff}


def all_proposals(home: Home, clock: Clock, name: str | None = None) -> list[Proposal]:
    found = []
    for each in home.names() if name is None else [name]:
        with Records(home.creature(each), clock) as records:
            found += proposals.proposals(records)
    return found


def review_of(records: Records, proposal: Proposal) -> Review:
    waits = proposal.state == ProposalState.PENDING
    trial = proposal.trial if waits else None
    return Review(
        proposal=proposal,
        evidence=[quote_of(records, citation) for citation in proposal.evidence],
        hindrance=why_not_merged(records, proposal) if waits else "",
        diff=proposals.diff(records, proposal),
        trial_is_old=trial is not None and trial.against != records.history.version(GENOME),
    )


def approve(
    records: Records, proposal: Proposal, progress: Progress, commit: str | None = None
) -> Proposal:
    """With the `commit` that was read, a page that has outlived its creature merges nothing."""
    if commit not in (None, proposal.commit):
        raise TorporError(f"{proposal.id} is not the patch that you read. Read it again.")
    why = "The genome has changed since this was proposed, so the gate runs again."
    merged = review.approve(records, proposal, gate_for(records, progress, why))
    replan(records)
    return merged


def reject(records: Records, proposal: Proposal, why: str, *, send_back: bool) -> Proposal:
    rejected = review.reject(records, proposal, why, send_back=send_back)
    replan(records)
    return rejected


def consequence(records: Records, decided: Proposal) -> str:
    name, wakes = records.name, records.settings.creator.probation_wakes
    if decided.state == ProposalState.MERGED:
        watched = f", on probation for {count(wakes, 'wake')}" * bool(wakes)
        return f"Merged {decided.id}. {name} runs it from its next wake{watched}."
    if decided.sent_back:
        return f"Sent {decided.id} back. The Creator is due."
    return f"Rejected {decided.id}. The Creator will see your reason."
