"""Decides which of a model's requests need a ruling, and what the referee is asked about each."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from orchestrator.dreaming.dream_log import ItemKind
from orchestrator.dreaming.verdicts import GiveVerdict
from orchestrator.memory import guards, tool_inputs
from orchestrator.memory.entries import AnyEntry, Basis, Citation, weakest
from orchestrator.memory.evidence import as_supported, cite, cite_again
from orchestrator.memory.operations import Operations


@dataclass(frozen=True)
class RefereeItem:
    kind: ItemKind
    text: str
    evidence: list[Citation]
    detail: str = ""
    """An observation's tier, a verdict's finding, a skill's steps, or what changed in a page."""
    removes: list[AnyEntry] = field(default_factory=list)
    """The entries resting on the operator's words that would leave memory."""
    set_in: str = ""
    """The event in which the creature set a rule."""

    @property
    def needs_support(self) -> bool:
        """Whether code alone doubts a citation, in evidence that the referee could accept."""
        is_doubted = any(citation.basis == Basis.CLAIMED for citation in self.evidence)
        return is_doubted and _can_be_evidence(self.evidence)


def item_for(operations: Operations, request: BaseModel) -> RefereeItem | None:
    """Gives the item for a request, if it needs a ruling. Raises Refused for a false citation."""
    memory = operations.memory

    def cited(quotes: list[tool_inputs.Quote]) -> list[Citation]:
        return [cite(operations.journal, q.event, q.quote, refereed=True) for q in quotes]

    def operators(*keys: str | None) -> list[AnyEntry]:
        named = (memory.entry(key) or memory.skill(key) for key in keys if key)
        return [
            entry
            for entry in named
            if entry
            and entry.rests_on_operator
            and not guards.is_unexamined(entry, operations.author, memory.marks)
        ]

    match request:
        case tool_inputs.Observe():
            evidence = cited(request.evidence)
            if _can_be_evidence(evidence):  # A mere claim waits as a candidate anyway.
                removes = operators(*request.supersedes)
                return RefereeItem("observation", request.text, evidence, request.tier, removes)
        case tool_inputs.Confirm() if request.id in memory.observations:
            text = memory.observations[request.id].text
            return RefereeItem("confirmation", text, cited(request.evidence))
        case tool_inputs.SetRule():
            removes = operators(request.replaces)
            return RefereeItem("rule", request.text, cited(request.evidence), removes=removes)
        case tool_inputs.WriteSkill():
            text = f"{request.name}: {request.description}"
            removes = operators(request.name)
            return RefereeItem("skill", text, cited(request.evidence), request.body, removes)
        case tool_inputs.Retire() | tool_inputs.DropRule():
            if removes := operators(request.id):
                evidence = cited(request.evidence)
                return RefereeItem("removal", removes[0].text, evidence, removes=removes)
        case tool_inputs.ExamineRule():
            rule = memory.rules[request.id]
            evidence = [cite_again(operations.journal, citation) for citation in rule.evidence]
            return RefereeItem("creature_rule", rule.text, evidence, set_in=request.set_in)
        case GiveVerdict() if request.verdict != "could_not_check":
            return RefereeItem("verdict", request.claim, cited(request.evidence), request.verdict)
    return None


def _can_be_evidence(evidence: list[Citation]) -> bool:
    return weakest(as_supported(evidence)) != Basis.CLAIMED
