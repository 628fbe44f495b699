"""A dream's verdicts on what the creature reported. The descriptions here are prompts."""

from collections.abc import Callable
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from orchestrator.dreaming.dream_log import DreamRecord, Finding, Verdict
from orchestrator.errors import Refused
from orchestrator.memory import tool_inputs
from orchestrator.memory.entries import Basis, weakest
from orchestrator.memory.evidence import why_a_claim
from orchestrator.memory.operations import Operations


class GiveVerdict(BaseModel):
    """Tell the operator how a claim held up. To confirm or refute needs evidence."""

    claim: tool_inputs.Text = Field(max_length=500)
    verdict: Annotated[Finding, BeforeValidator(lambda v: "_".join(str(v).lower().split()))]
    evidence: tool_inputs.Evidence = []
    note: str = Field(default="", max_length=500)
    said_in: tool_inputs.Id | None = Field(default=None, description="The event that claims it.")
    candidate: tool_inputs.Id | None = Field(
        default=None, description="An unverified claim (c<n>) that this refutes."
    )


def verdict_operation(record: DreamRecord) -> Callable[[Operations, GiveVerdict], str]:
    """Makes the operation that weighs a verdict, and logs it when the draft is applied."""

    def verdict(operations: Operations, request: GiveVerdict) -> str:
        ruling = operations.ruling
        given = Verdict(
            claim=request.claim,
            verdict=request.verdict,
            note=request.note,
            ruling=ruling,
            said_in=request.said_in or "",
            candidate=request.candidate or "",
        )
        if ruling and ruling.turns_down:
            given.verdict = "could_not_check"
            given.note = f"The dream called it {request.verdict}, but {ruling.objection}"
        elif request.verdict != "could_not_check":
            given.evidence = operations.citations(request.evidence)
            if weakest(given.evidence) == Basis.CLAIMED:
                raise Refused(f"That is no evidence: {why_a_claim(given.evidence)}.")
        if given.verdict == "refuted":
            closing = tool_inputs.Refute(
                claim=request.claim, candidate=request.candidate or None, evidence=given.evidence
            )
            operations.refute(closing)
        if not operations.is_draft:
            record.verdicts.append(given)
        return "Logged."

    return verdict
