"""The log of evaluations, which is in the journal."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from orchestrator.journal.events import Event
from orchestrator.journal.payloads import Decided, EvaluationEnded
from orchestrator.journal.store import Journal
from orchestrator.memory.changes import Changed, Refusal
from orchestrator.memory.entries import Citation


class Evaluation(BaseModel):
    at: datetime
    question: str
    model: str
    outcome: Literal["unchanged", "changed", "proposed", "postponed", "failed"] = "failed"
    """`changed` is about memory."""
    title: str = ""
    diagnosis: str = ""
    """The Creator's diagnosis, or why there is none."""
    evidence: list[Citation] = []
    changes: list[Changed] = []
    refused: list[Refusal] = []
    proposal: str | None = None
    cost_usd: float = 0


def evaluations(journal: Journal, last: int | None = None) -> list[Evaluation]:
    """Gives all evaluations, or only the `last` so many, oldest first."""
    if last is None:
        return [evaluation_of(ended) for ended in journal.since(0, EvaluationEnded)]
    return [evaluation_of(ended) for ended in journal.tail(last, EvaluationEnded)]


def evaluation_of(ended: Event[EvaluationEnded]) -> Evaluation:
    diagnosis = ended.text.removeprefix(ended.data["title"]).strip()
    return Evaluation.model_validate({**ended.data, "diagnosis": diagnosis})


def sent_back(journal: Journal) -> list[Event[Decided]]:
    """Gives the decisions that sent a proposal back, and that no evaluation has seen yet."""
    last = journal.last(EvaluationEnded)
    decisions = journal.since(last.data["seen_through"] if last else 0, Decided)
    return [decision for decision in decisions if decision.data.get("sent_back")]
