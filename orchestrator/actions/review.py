"""What the operator is shown of a proposal."""

from dataclasses import asdict, dataclass
from typing import Any

from orchestrator.creator import proposals
from orchestrator.creator.effect import Effect
from orchestrator.creator.measuring import effect_of, own_task_remark
from orchestrator.creator.policy import why_not_merged
from orchestrator.creator.proposals import Proposal, ProposalState
from orchestrator.host import GENOME, Records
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
    effect: Effect | None = None
    """How the figures have moved, once it is merged."""
    own_task_remark: str = ""
    """What the runs of the Creator's own task show."""

    def as_json(self) -> dict[str, Any]:
        effect = asdict(self.effect) if self.effect else None
        return {**self.proposal.model_dump(mode="json"), "diff": self.diff, "effect": effect}


def review_of(records: Records, proposal: Proposal) -> Review:
    waits = proposal.state == ProposalState.PENDING
    trial = proposal.trial if waits else None
    return Review(
        proposal=proposal,
        evidence=[quote_of(records, citation) for citation in proposal.evidence],
        hindrance=why_not_merged(records, proposal) if waits else "",
        diff=proposals.diff(records, proposal),
        trial_is_old=trial is not None and trial.against != records.history.version(GENOME),
        effect=effect_of(records, proposal),
        own_task_remark=own_task_remark(records, proposal),
    )
