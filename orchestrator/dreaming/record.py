"""One line of dreams.jsonl: what a dream checked, changed and was refused."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice, takewhile
from typing import Any, Literal

from pydantic import BaseModel

from orchestrator.home.paths import Creature
from orchestrator.memory import logs
from orchestrator.memory.entries import FORMAT, Citation, Memory, Observation, Retirement, Rule
from orchestrator.memory.secrets import redact

Finding = Literal["confirmed", "refuted", "could_not_check"]


class Command(BaseModel):
    event: str
    command: str
    failed: bool
    output: str
    """Its last lines."""


class Verdict(BaseModel):
    claim: str
    verdict: Finding
    note: str = ""
    evidence: list[Citation] = []


class Changed(BaseModel):
    action: Literal["kept", "confirmed", "retired", "held", "candidate", "closed"]
    id: str
    text: str
    tier: str
    """RED, YLW, GRN or `rule`."""
    basis: str
    reason: str = ""
    evidence: list[Citation] = []


class Refusal(BaseModel):
    tool: str
    text: str
    reason: str


class Dismissal(BaseModel):
    event: str
    reason: str


class DreamRecord(BaseModel):
    format: int = FORMAT
    sequence: int = 0
    number: int
    """A failed dream has the number that its retry will have."""
    at: datetime
    wakes: list[int]
    through: str
    outcome: Literal["changed", "unchanged", "failed"] = "failed"
    error: str = ""
    reflection: str = ""
    briefing: str = ""
    commands: list[Command] = []
    verdicts: list[Verdict] = []
    changes: list[Changed] = []
    refused: list[Refusal] = []
    dismissed: list[Dismissal] = []
    model: str
    cost_usd: float = 0

    def line(self) -> str:
        return DreamRecord.model_validate(_redacted(self.model_dump())).model_dump_json() + "\n"


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def dream_log(creature: Creature, limit: int | None = None, after: int = 0) -> list[DreamRecord]:
    """The latest dreams, oldest first."""
    newest_first = logs.records(creature.memory, logs.DREAMS, DreamRecord)
    return list(islice(takewhile(lambda d: d.sequence > after, newest_first), limit))[::-1]


def changes_between(before: Memory, after: Memory) -> Iterator[Changed]:
    """From the two memories alone, whatever the model says that it did."""
    for entry in after.entries():
        earlier = before.entry(entry.id)
        if earlier is None:
            yield _changed("kept", entry, entry.evidence)
        elif earlier != entry and isinstance(entry, Observation):
            yield _changed("confirmed", entry, entry.confirmations)
    yield from (_retired("retired", r) for r in after.retired)
    yield from (_retired("held", r) for r in after.held if r not in before.held)
    for waiting in (before.candidates | after.candidates).values():
        if before.candidates.get(waiting.id) != after.candidates.get(waiting.id):
            is_open = waiting.id in after.candidates
            yield Changed(
                action="candidate" if is_open else "closed",
                id=waiting.id,
                text=waiting.text,
                tier=waiting.tier,
                basis="claimed",
                reason="Only a claim, so it stays out of the prompt." if is_open else "",
            )


def _retired(action: Literal["retired", "held"], retirement: Retirement) -> Changed:
    return _changed(action, retirement.entry, retirement.evidence, retirement.reason)


def _changed(
    action: Literal["kept", "confirmed", "retired", "held"],
    entry: Observation | Rule,
    evidence: list[Citation],
    reason: str = "",
) -> Changed:
    return Changed(
        action=action,
        id=entry.id,
        text=entry.text,
        tier=entry.tier if isinstance(entry, Observation) else "rule",
        basis=entry.basis,
        reason=reason,
        evidence=evidence,
    )
