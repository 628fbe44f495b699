"""Memory laid out for the operator to look through."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.memory import candidates
from orchestrator.memory.candidates import Standing
from orchestrator.memory.entries import Hold, Memory, Observation, Purpose, Tier, number_of


@dataclass(frozen=True)
class Wording:
    at: datetime
    author: str
    text: str
    reason: str = ""


def by_tier(memory: Memory) -> dict[Tier, list[Observation]]:
    """Pinned ones first, then the newest."""
    entries = sorted(memory.observations.values(), key=lambda e: (not e.pinned, -number_of(e.id)))
    return {tier: [entry for entry in entries if entry.tier == tier] for tier in Tier}


def open_candidates(records: Records, memory: Memory) -> list[Standing]:
    """The ready ones first, then by score."""
    waiting, now = (c for c in memory.candidates.values() if c.is_open), records.clock.now()
    found = (candidates.standing(candidate, records.settings, now) for candidate in waiting)
    return sorted(found, key=lambda standing: (bool(standing.lacks), -standing.score))


def purposes(records: Records) -> list[Wording]:
    """Every wording, the present one first."""
    found = [
        Wording(change.at, change.author, step.after.text, step.reason)
        for change in records.memory.log('"operator_text"')
        for step in change.steps
        if isinstance(step.after, Purpose)
    ]
    born = records.journal.get(1)
    return found + ([Wording(born.at, Author.OPERATOR, born.text)] if born else [])


def observation_json(memory: Memory, entry: Observation) -> dict[str, Any]:
    return {**entry.model_dump(mode="json"), "basis": entry.basis, "doubt": memory.doubt(entry)}


def held_json(hold: Hold) -> dict[str, Any]:
    return {**hold.model_dump(mode="json"), "id": hold.entry_id}
