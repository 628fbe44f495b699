"""Reads and writes dreams.jsonl: what each dream checked, changed and was refused."""

from datetime import datetime
from itertools import islice, takewhile
from typing import Literal

from pydantic import BaseModel

from orchestrator.home.paths import CreaturePaths
from orchestrator.memory import logs
from orchestrator.memory.changes import Changed, Refusal
from orchestrator.memory.entries import FORMAT, Citation, Ruling
from orchestrator.redaction.credential_shapes import redact
from orchestrator.text import map_strings

Finding = Literal["confirmed", "refuted", "could_not_check"]
ItemKind = Literal[
    "observation",
    "confirmation",
    "rule",
    "creature_rule",
    "skill",
    "verdict",
    "removal",
    "page",
    "operators_page",
]


class Command(BaseModel):
    event: str
    command: str
    failed: bool
    output: str
    """The last lines of the output."""


class Verdict(BaseModel):
    claim: str
    verdict: Finding
    note: str = ""
    evidence: list[Citation] = []
    ruling: Ruling | None = None
    said_in: str = ""
    """The event in which the claim was made, if the dream named it."""
    candidate: str = ""


class RuledItem(BaseModel):
    """One thing that was put to the referee, and its ruling."""

    item: int
    kind: ItemKind
    text: str
    evidence: list[Citation]
    """As code alone judged it."""
    ruling: Ruling


class MessagePart(BaseModel):
    text: str
    cited_by: list[str]
    """The entries that rest on these words, or that they retired."""


class MessageOutcome(BaseModel):
    """What a dream made of a message that was open."""

    event: str
    text: str
    parts: list[MessagePart]
    dismissed: str
    """The dream's reason for closing the parts that nothing cites, if it did."""
    closed: bool


class Dismissal(BaseModel):
    event: str
    reason: str


class LeftOut(BaseModel):
    """The events that did not fit into a dream's prompt. It could still read them by id."""

    events: int
    first: str
    last: str


class DreamRecord(BaseModel):
    format: int = FORMAT
    sequence: int = 0
    number: int
    """A failed dream has the number that its retry will have."""
    at: datetime
    wakes: list[int]
    through: str
    left_out: LeftOut | None = None
    outcome: Literal["changed", "unchanged", "failed"] = "failed"
    error: str = ""
    reflection: str = ""
    briefing: str = ""
    notes: str = ""
    commands: list[Command] = []
    verdicts: list[Verdict] = []
    changes: list[Changed] = []
    refused: list[Refusal] = []
    dismissed: list[Dismissal] = []
    messages: list[MessageOutcome] = []
    rulings: list[RuledItem] = []
    citations: int = 0
    citations_refused: int = 0
    model: str
    cost_usd: float = 0
    referee_cost_usd: float = 0
    """The part of `cost_usd` that went to the referee."""

    def line(self) -> str:
        redacted = map_strings(redact, self.model_dump())
        return DreamRecord.model_validate(redacted).model_dump_json() + "\n"


def dream_log(
    creature: CreaturePaths, limit: int | None = None, after: int = 0
) -> list[DreamRecord]:
    """Gives the latest dreams, oldest first."""
    newest_first = logs.records(creature.memory, logs.DREAMS, DreamRecord)
    new_enough = takewhile(lambda dream: dream.sequence > after, newest_first)
    latest = list(islice(new_enough, limit))
    return latest[::-1]
