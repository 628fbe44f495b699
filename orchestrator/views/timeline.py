"""A life in outline: its wakes, dreams, deep sleeps and genomes, newest first."""

from dataclasses import dataclass
from datetime import datetime
from heapq import nlargest

from orchestrator.journal.corrections import corrections_since
from orchestrator.journal.events import Event, Kind
from orchestrator.journal.payloads import (
    DreamEnded,
    EvaluationEnded,
    GenomeChanged,
    ReflectionEnded,
    WakeEnded,
)
from orchestrator.journal.store import Journal
from orchestrator.text import brief, count

_STARTS: dict[str, Kind | None] = {
    Kind.WAKE_ENDED: Kind.WAKE_STARTED,
    Kind.DREAM_ENDED: Kind.DREAM_STARTED,
    Kind.EVALUATION_ENDED: Kind.EVALUATION_STARTED,
    Kind.REFLECTION_ENDED: Kind.REFLECTION_STARTED,
    Kind.NIGHT_ENDED: None,
    Kind.GENOME: None,
    Kind.FORKED: None,
    Kind.IMPORTED: None,
    Kind.BORN: None,
}
_WENT_WELL = ("", "slept", "changed", "unchanged", "proposed")


@dataclass(frozen=True)
class Episode:
    first: str
    last: str
    at: datetime
    phase: str
    title: str
    outcome: str
    went_well: bool
    summary: str
    cost_usd: float
    correction: str = ""
    """What a dream found against a wake's summary, or an empty string."""


def timeline(journal: Journal, limit: int, before: int | None = None) -> list[Episode]:
    """Gives the latest episodes that have ended, before the event `before` if one is given."""
    ends = (end for kind in _STARTS for end in journal.tail(limit, Kind(kind), before))
    latest = nlargest(limit, ends, key=lambda end: end.id)
    corrections = corrections_since(journal, latest[-1].id) if latest else {}
    return [_episode(journal, end, corrections.get(end.id, "")) for end in latest]


def _episode(journal: Journal, end: Event, correction: str) -> Episode:
    kind = _STARTS[end.kind]
    starts = journal.tail(1, kind, end.id) if kind else []
    start = starts[0] if starts else end
    summary = end.text.partition("\n\n")[0]
    result: WakeEnded | DreamEnded | EvaluationEnded | ReflectionEnded | None = None
    match end.kind:
        case Kind.WAKE_ENDED:
            result = end.payload(WakeEnded)
            title = f"Wake {end.wake}"
            summary = end.text or result["summary"] or count(result["actions"], "action")
        case Kind.DREAM_ENDED:
            result = end.payload(DreamEnded)
            title = f"Dream {result['number']}"
        case Kind.EVALUATION_ENDED:
            result = end.payload(EvaluationEnded)
            title = "Deep sleep"
        case Kind.REFLECTION_ENDED:
            result = end.payload(ReflectionEnded)
            title = "Reflection"
        case Kind.NIGHT_ENDED:
            title = "Night pass"
        case Kind.GENOME:
            title = "Rollback" if end.payload(GenomeChanged)["returns_to"] else "New genome"
        case Kind.IMPORTED:
            title = "Imported from"
        case _:
            title = "Born" if end.kind == Kind.BORN else "Forked from"
    outcome = result["outcome"] if result else ""
    return Episode(
        first=start.label,
        last=end.label,
        at=start.at,
        phase=end.phase,
        title=title,
        outcome=outcome,
        went_well=outcome in _WENT_WELL,
        summary=brief(summary, 160),
        cost_usd=result["cost_usd"] if result else 0,
        correction=correction,
    )
