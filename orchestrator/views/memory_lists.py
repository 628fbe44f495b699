"""Memory laid out for the operator to look through."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.memory import candidates
from orchestrator.memory.candidates import Standing
from orchestrator.memory.entries import Hold, Memory, Observation, Purpose, Tier, number_of
from orchestrator.memory.render import Fullness, fullness
from orchestrator.views.memory_quality import memory_warnings


@dataclass(frozen=True)
class PurposeVersion:
    at: datetime
    author: str
    text: str
    reason: str = ""


@dataclass(frozen=True)
class MemoryOverview:
    memory: Memory
    candidates: list[Standing]
    purposes: list[PurposeVersion]
    fullness: Fullness
    warnings: list[str]


def overview(records: Records) -> MemoryOverview:
    memory = records.memory.read()
    full = fullness(memory, records.settings.memory)
    return MemoryOverview(
        memory=memory,
        candidates=open_candidates(records, memory),
        purposes=purposes(records),
        fullness=full,
        warnings=memory_warnings(records, memory, full),
    )


def by_tier(memory: Memory) -> dict[Tier, list[Observation]]:
    """Groups the observations by tier, with the pinned ones first and then the newest."""
    entries = sorted(memory.observations.values(), key=lambda e: (not e.pinned, -number_of(e.id)))
    return {tier: [entry for entry in entries if entry.tier == tier] for tier in Tier}


def open_candidates(records: Records, memory: Memory) -> list[Standing]:
    """Gives the open candidates, with the ready ones first and then by score."""
    now = records.clock.now()
    waiting = [candidate for candidate in memory.candidates.values() if candidate.is_open]
    found = (candidates.standing(candidate, records.settings, now) for candidate in waiting)
    return sorted(found, key=lambda standing: (bool(standing.lacks), -standing.score))


def purposes(records: Records) -> list[PurposeVersion]:
    """Gives every wording of the purpose, the present one first."""
    found = [
        PurposeVersion(change.at, change.author, step.after.text, step.reason)
        for change in records.memory.log('"operator_text"')
        for step in change.steps
        if isinstance(step.after, Purpose)
    ]
    born = records.journal.get(1)
    if born:
        found.append(PurposeVersion(born.at, Author.OPERATOR, born.text))
    return found


def observation_json(memory: Memory, entry: Observation) -> dict[str, Any]:
    return {**entry.model_dump(mode="json"), "basis": entry.basis, "doubt": memory.doubt(entry)}


def held_json(hold: Hold) -> dict[str, Any]:
    return {**hold.model_dump(mode="json"), "id": hold.entry_id}
