"""Claims that wait: their sightings, their score, the gate, and their way into memory."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from orchestrator.home.history import Author
from orchestrator.memory.entries import (
    Basis,
    Candidate,
    Citation,
    Memory,
    Observation,
    Sighting,
    Stage,
    Tier,
    plain,
)
from orchestrator.settings.schema import Settings
from orchestrator.text import count

MOST_WAITING = 500
_SIGHTINGS_KEPT = 12
_DAY = timedelta(days=1)


def find(memory: Memory, text: str) -> Candidate | None:
    wanted = plain(text)
    return next((c for c in memory.candidates.values() if plain(c.text) == wanted), None)


def stage(memory: Memory, text: str, tier: Tier, sighting: Sighting) -> Candidate:
    """A new candidate, or an exact repeat folded into the one that there is."""
    if known := find(memory, text):
        return sight(memory, known, sighting)
    new = Candidate(id=memory.new_id("c"), text=text, tier=tier, sightings=[sighting])
    memory.put(new, "Only a claim, so it stays out of the prompt.", sighting.evidence)
    spare = [c for c in memory.candidates.values() if c.stage in (Stage.WAITING, Stage.CLOSED)]
    if len(spare) > MOST_WAITING:
        stalest = min((c for c in spare if c is not new), key=lambda c: c.sightings[-1].at)
        memory.drop(stalest, f"Of more than {MOST_WAITING} candidates, it was the longest unseen.")
    return new


def sight(memory: Memory, candidate: Candidate, sighting: Sighting) -> Candidate:
    if not candidate.is_open or any(s.context == sighting.context for s in candidate.sightings):
        return candidate
    found = sorted([*candidate.sightings, sighting], key=lambda s: s.at)
    alike = [s for s in found if s.recalled == sighting.recalled]
    if len(alike) > _SIGHTINGS_KEPT:  # The first ones stay, because they hold the earliest days.
        found.remove(alike[_SIGHTINGS_KEPT // 2])
    candidate = candidate.but(sightings=found)
    memory.put(candidate, f"In {sighting.context}.", sighting.evidence)
    return candidate


def close(
    memory: Memory, candidate: Candidate, stage: Stage, reason: str, evidence: list[Citation]
) -> None:
    memory.put(candidate.but(stage=stage, reason=reason), reason, evidence)


def promote(
    memory: Memory, candidate: Candidate, author: Author, now: datetime, dream: int | None = None
) -> Observation:
    entry = Observation(
        id=memory.new_id("o"),
        text=candidate.text,
        tier=Tier.YLW if candidate.tier == Tier.RED else candidate.tier,
        at=now,
        confirmed=now,
        author=author,
        dream=dream,
        granted=Basis.RECURRING,
        evidence=[citation for s in candidate.sightings for citation in s.evidence][-5:],
    )
    return admit(memory, entry)


def admit(memory: Memory, entry: Observation) -> Observation:
    """Puts an observation into memory, in place of the candidate that said the same."""
    if candidate := find(memory, entry.text):
        entry = entry.but(candidate=candidate.id)
        memory.drop(candidate, f"Now {entry.id}.")
    memory.put(entry)
    return entry


@dataclass(frozen=True)
class Standing:
    id: str
    text: str
    sightings: int
    days: int
    contexts: int
    score: float
    lacks: list[str]
    """What keeps it from the gate. Empty when it is ready."""


def standing(candidate: Candidate, settings: Settings, now: datetime) -> Standing:
    gate, seen = settings.night, [s for s in candidate.sightings if not s.recalled]
    days = len({settings.local(sighting.at).date() for sighting in seen})
    contexts = len({sighting.context for sighting in candidate.sightings})

    def score(moment: datetime) -> float:
        age = max(0.0, (moment - seen[-1].at) / _DAY) if seen else float("inf")
        recency: float = 0.5 ** (age / gate.half_life_days)
        return (
            gate.sightings_weight * min(1, len(seen) / 4)
            + gate.days_weight * min(1, days / 3)
            + gate.contexts_weight * min(1, contexts / 3)
            + gate.recency_weight * recency
        )

    short = {
        "more sighting": gate.min_sightings - len(seen),
        "more context": gate.min_contexts - contexts,
        "more day": gate.min_days - days,
    }
    lacks = [count(missing, what) for what, missing in short.items() if missing > 0]
    rounded = round(score(now), 3)
    # As the first night after it last came up would have judged it, even if that night was missed.
    if round(score(min(now, candidate.sightings[-1].at + _DAY)), 9) < gate.min_score:
        lacks.append(f"a score of {gate.min_score:g}")
        rounded = min(rounded, round(gate.min_score - 0.001, 3))  # Never rounded up to the gate.
    lacks = [] if candidate.stage == Stage.READY else lacks
    return Standing(candidate.id, candidate.text, len(seen), days, contexts, rounded, lacks)
