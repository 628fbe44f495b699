"""The stages of the night pass that need no sandbox, and the one-page report on them."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from orchestrator.memory import candidates, notes
from orchestrator.memory.candidates import Standing
from orchestrator.memory.credential_shapes import redact
from orchestrator.memory.entries import (
    OBSERVATION_LIMIT,
    Memory,
    Sighting,
    Stage,
    Tier,
    number_of,
    plain,
)
from orchestrator.memory.files import tidy
from orchestrator.memory.render import Fullness, fullness
from orchestrator.memory.similarity import close_pairs
from orchestrator.settings.schema import Settings
from orchestrator.text import brief

_COMPARED = 150
"""Likeness is looked at for this many of the newest observations, and of the best candidates."""


@dataclass(frozen=True)
class Pair:
    id: str
    text: str
    other_id: str
    other_text: str
    likeness: float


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


def light_sleep(memory: Memory, folder: Path, settings: Settings, now: datetime) -> list[Pair]:
    """Stages the lessons of the last days' notes. Gives what memory turns out to hold already."""
    known = {plain(entry.text): entry for entry in memory.entries()}
    marks, today, repeats = memory.marks, settings.local(now).date(), []
    missed = (now - marks.stirred).days + 1 if marks.stirred else 0
    days = [today - timedelta(back) for back in range(max(settings.night.lesson_days, missed) + 1)]
    marks.lessons = {day: marks.lessons[day] for day in days if day in marks.lessons}
    for day in reversed(days):
        for lesson in notes.lessons(folder, day, settings.zone):
            text = brief(redact(tidy(lesson.text)), OBSERVATION_LIMIT)
            key = hashlib.sha256(f"{lesson.context} {plain(text)}".encode()).hexdigest()[:8]
            if not text or key in marks.lessons.get(day, ()):
                continue
            marks.lessons[day] = [*marks.lessons.get(day, ()), key]
            if entry := known.get(plain(text)):
                repeats.append(Pair(notes.path(day), text, entry.id, entry.text, 1))
            else:
                sighting = Sighting(at=min(lesson.at, now), context=lesson.context)
                candidates.stage(memory, text, Tier.YLW, sighting)
    for candidate in list(memory.candidates.values()):
        if candidate.is_open and (entry := known.get(plain(candidate.text))):
            repeats.append(Pair(candidate.id, candidate.text, entry.id, entry.text, 1))
            memory.drop(candidate, f"It is in memory already, as {entry.id}.")
    return repeats


def rem(memory: Memory, settings: Settings, now: datetime) -> None:
    """Marks the candidates that pass the gate."""
    for candidate in list(memory.candidates.values()):
        if candidate.stage == Stage.WAITING:
            standing = candidates.standing(candidate, settings, now)
            if not standing.lacks:
                memory.put(candidate.but(stage=Stage.READY), f"It scored {standing.score:.2f}.")


def report(memory: Memory, in_memory: list[Pair], settings: Settings, now: datetime) -> NightReport:
    opened = (c for c in memory.candidates.values() if c.is_open)
    standings = sorted((candidates.standing(c, settings, now) for c in opened), key=_best_first)
    lasting = [entry for entry in memory.observations.values() if entry.tier != Tier.GRN]
    texts = {entry.id: entry.text for entry in lasting} | {s.id: s.text for s in standings}
    among = [entry.id for entry in lasting[-_COMPARED:]] + [s.id for s in standings[:_COMPARED]]
    # An insight is meant to be like its sources.
    kin = {frozenset((entry.id, source)) for entry in lasting for source in entry.sources}
    silence = timedelta(days=settings.night.stale_days)
    silent = (e for e in lasting if now - e.confirmed >= silence and not (e.pinned or e.check))
    return NightReport(
        ready=[standing for standing in standings if not standing.lacks],
        waiting=[standing for standing in standings if standing.lacks],
        in_memory=in_memory,
        near_duplicates=[
            Pair(one, texts[one], other, texts[other], round(score, 2))
            for one, other, score in close_pairs(texts, among)
            if frozenset((one, other)) not in kin
        ],
        doubtful=[
            Question(entry.id, entry.text, why)
            for entry in memory.observations.values()
            if (why := memory.doubt(entry))
        ],
        stale=[
            Question(entry.id, entry.text, f"silent for {(now - entry.confirmed).days} days")
            for entry in sorted(silent, key=lambda entry: entry.confirmed)
        ],
        fullness=fullness(memory, settings.memory),
    )


def preview(memory: Memory, folder: Path, settings: Settings, now: datetime) -> NightReport:
    """What a night pass would report now. Changes nothing."""
    memory = memory.clone()
    return report(memory, light_sleep(memory, folder, settings, now), settings, now)


def _best_first(standing: Standing) -> tuple[float, int]:
    return -standing.score, number_of(standing.id)
