"""The stages of the night pass that need no sandbox: light sleep and REM."""

import hashlib
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

from orchestrator.memory import candidates, notes
from orchestrator.memory.entries import (
    OBSERVATION_LIMIT,
    Marks,
    Memory,
    Sighting,
    Stage,
    Tier,
    comparable_text,
)
from orchestrator.memory.files import tidy
from orchestrator.redaction.credential_shapes import redact
from orchestrator.settings.schema import Settings
from orchestrator.text import brief


@dataclass(frozen=True)
class Pair:
    id: str
    text: str
    other_id: str
    other_text: str
    likeness: float


def light_sleep(memory: Memory, folder: Path, settings: Settings, now: datetime) -> list[Pair]:
    """Makes candidates of the lessons in recent notes, and gives those that memory has already."""
    known = {comparable_text(entry.text): entry for entry in memory.entries()}
    marks = memory.marks
    days = _days_to_read(marks, settings, now)
    marks.lessons = {day: marks.lessons[day] for day in days if day in marks.lessons}
    repeats = []
    for day in reversed(days):
        for lesson in notes.lessons(folder, day, settings.zone):
            text = brief(redact(tidy(lesson.text)), OBSERVATION_LIMIT)
            key = hashlib.sha256(f"{lesson.context} {comparable_text(text)}".encode()).hexdigest()[
                :8
            ]
            if not text or key in marks.lessons.get(day, ()):
                continue
            marks.lessons[day] = [*marks.lessons.get(day, ()), key]
            if entry := known.get(comparable_text(text)):
                repeats.append(Pair(notes.path(day), text, entry.id, entry.text, 1))
            else:
                sighting = Sighting(at=min(lesson.at, now), context=lesson.context)
                candidates.add_or_sight(memory, text, Tier.YLW, sighting)
    for candidate in list(memory.candidates.values()):
        entry = known.get(comparable_text(candidate.text))
        if candidate.is_open and entry:
            repeats.append(Pair(candidate.id, candidate.text, entry.id, entry.text, 1))
            memory.drop(candidate, f"It is in memory already, as {entry.id}.")
    return repeats


def _days_to_read(marks: Marks, settings: Settings, now: datetime) -> list[date]:
    """Gives the recent days, newest first, and reaches back over any nights that were missed."""
    today = settings.local(now).date()
    days_missed = (now - marks.stirred).days + 1 if marks.stirred else 0
    days_back = max(settings.night.lesson_days, days_missed)
    return [today - timedelta(back) for back in range(days_back + 1)]


def rem(memory: Memory, settings: Settings, now: datetime) -> None:
    """Marks as ready the candidates that reach every threshold."""
    for candidate in list(memory.candidates.values()):
        if candidate.stage == Stage.WAITING:
            standing = candidates.standing(candidate, settings, now)
            if not standing.lacks:
                memory.put(candidate.but(stage=Stage.READY), f"It scored {standing.score:.2f}.")
