"""Builds the night's one-page report: what is ready, alike, doubtful or stale in memory."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from orchestrator.memory import candidates
from orchestrator.memory.candidates import Standing
from orchestrator.memory.entries import (
    Memory,
    Observation,
    Tier,
    number_of,
)
from orchestrator.memory.night_stages import Pair, light_sleep
from orchestrator.memory.render import Fullness, fullness
from orchestrator.memory.similarity import close_pairs
from orchestrator.settings.schema import Settings

_COMPARED = 150
"""How many of the newest observations, and of the best candidates, are checked for duplicates."""


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    why: str


@dataclass(frozen=True)
class NightReport:
    ready: list[Standing]
    waiting: list[Standing]
    in_memory: list[Pair]
    """Candidates and lessons that an entry holds already, word for word."""
    near_duplicates: list[Pair]
    doubtful: list[Question]
    stale: list[Question]
    fullness: Fullness


def report(memory: Memory, in_memory: list[Pair], settings: Settings, now: datetime) -> NightReport:
    opened = (c for c in memory.candidates.values() if c.is_open)
    standings = sorted((candidates.standing(c, settings, now) for c in opened), key=_best_first)
    lasting = [entry for entry in memory.observations.values() if entry.tier != Tier.GRN]
    silence = timedelta(days=settings.night.stale_days)
    silent = (e for e in lasting if now - e.confirmed >= silence and not (e.pinned or e.check))
    return NightReport(
        ready=[standing for standing in standings if not standing.lacks],
        waiting=[standing for standing in standings if standing.lacks],
        in_memory=in_memory,
        near_duplicates=_near_duplicates(lasting, standings),
        doubtful=[
            Question(entry.id, entry.text, memory.doubt(entry))
            for entry in memory.observations.values()
            if memory.doubt(entry)
        ],
        stale=[
            Question(entry.id, entry.text, f"silent for {(now - entry.confirmed).days} days")
            for entry in sorted(silent, key=lambda entry: entry.confirmed)
        ],
        fullness=fullness(memory, settings.memory),
    )


def preview(memory: Memory, folder: Path, settings: Settings, now: datetime) -> NightReport:
    """Gives the report that a night pass would make now, and changes nothing."""
    memory = memory.clone()
    return report(memory, light_sleep(memory, folder, settings, now), settings, now)


def _near_duplicates(lasting: list[Observation], standings: list[Standing]) -> list[Pair]:
    texts = {entry.id: entry.text for entry in lasting}
    texts |= {standing.id: standing.text for standing in standings}
    compared = [entry.id for entry in lasting[-_COMPARED:]]
    compared += [standing.id for standing in standings[:_COMPARED]]
    # An insight is meant to be like its sources.
    related = {frozenset((entry.id, source)) for entry in lasting for source in entry.sources}
    return [
        Pair(one, texts[one], other, texts[other], round(score, 2))
        for one, other, score in close_pairs(texts, compared)
        if frozenset((one, other)) not in related
    ]


def _best_first(standing: Standing) -> tuple[float, int]:
    return -standing.score, number_of(standing.id)
