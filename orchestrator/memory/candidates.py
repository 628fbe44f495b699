"""Keeps the claims that wait for evidence: their sightings, their score and their promotion."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from orchestrator.home.history import Author
from orchestrator.memory.entries import (
    Basis,
    Candidate,
    Citation,
    Memory,
    Observation,
    Ruling,
    Sighting,
    Stage,
    Tier,
    comparable_text,
)
from orchestrator.settings.schema import Settings
from orchestrator.text import count

MOST_WAITING = 500
_SIGHTINGS_KEPT = 12
_DAY = timedelta(days=1)


def find(memory: Memory, text: str) -> Candidate | None:
    wanted = comparable_text(text)
    return next((c for c in memory.candidates.values() if comparable_text(c.text) == wanted), None)


def add_or_sight(memory: Memory, text: str, tier: Tier, sighting: Sighting) -> Candidate:
    """Adds a candidate, or counts an exact repeat as a sighting of the one that there is."""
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
    """Records that the claim came up again. Each context counts only once."""
    if not candidate.is_open or any(s.context == sighting.context for s in candidate.sightings):
        return candidate
    found = sorted([*candidate.sightings, sighting], key=lambda s: s.at)
    alike = [s for s in found if s.recalled == sighting.recalled]
    if len(alike) > _SIGHTINGS_KEPT:  # The first ones stay, because they hold the earliest days.
        found.remove(alike[_SIGHTINGS_KEPT // 2])
    candidate = candidate.but(sightings=found)
    memory.put(candidate, f"In {sighting.context}.", sighting.evidence)
    return candidate


def turn_down(
    memory: Memory, candidate: Candidate, ruling: Ruling, evidence: list[Citation]
) -> None:
    """Keeps a claim waiting until it has evidence that the referee supports."""
    reason = f"It stays out of the prompt, because {ruling.objection}"
    memory.put(candidate.but(stage=Stage.WAITING, ruling=ruling), reason, evidence)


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
    """The thresholds that it has yet to reach. It is empty when the candidate is ready."""


def standing(candidate: Candidate, settings: Settings, now: datetime) -> Standing:
    """Scores a candidate, and measures it against the thresholds for promotion."""
    thresholds = settings.night
    seen = [sighting for sighting in candidate.sightings if not sighting.recalled]
    days = len({settings.local(sighting.at).date() for sighting in seen})
    contexts = len({sighting.context for sighting in candidate.sightings})

    def score(moment: datetime) -> float:
        age = max(0.0, (moment - seen[-1].at) / _DAY) if seen else float("inf")
        recency: float = 0.5 ** (age / thresholds.half_life_days)
        return (
            thresholds.sightings_weight * min(1, len(seen) / 4)
            + thresholds.days_weight * min(1, days / 3)
            + thresholds.contexts_weight * min(1, contexts / 3)
            + thresholds.recency_weight * recency
        )

    shortfalls = {
        "more sighting": thresholds.min_sightings - len(seen),
        "more context": thresholds.min_contexts - contexts,
        "more day": thresholds.min_days - days,
    }
    lacks = [count(missing, what) for what, missing in shortfalls.items() if missing > 0]
    shown_score = round(score(now), 3)
    # It is judged as on the first night after it last came up, even if that night was missed.
    judged_at = min(now, candidate.sightings[-1].at + _DAY)
    if round(score(judged_at), 9) < thresholds.min_score:
        lacks.append(f"a score of {thresholds.min_score:g}")
        # A score that falls short is never rounded up to the threshold.
        shown_score = min(shown_score, round(thresholds.min_score - 0.001, 3))
    if candidate.ruling:
        lacks.append("evidence that the referee supports")
    if candidate.stage == Stage.READY:
        lacks = []
    return Standing(candidate.id, candidate.text, len(seen), days, contexts, shown_score, lacks)
