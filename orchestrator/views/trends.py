"""How a creature's memory and its wakes have changed over time."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from itertools import takewhile

from orchestrator.creator.metrics import WakeRow, wakes_after
from orchestrator.dreaming.dream_log import DreamRecord
from orchestrator.host import Records
from orchestrator.journal.payloads import GenomeChanged, WakeStarted
from orchestrator.memory import logs
from orchestrator.memory.entries import Observation, Tier
from orchestrator.model.budget import day_start
from orchestrator.views.memory_quality import Share
from orchestrator.views.rulings import tally


@dataclass(frozen=True)
class GenomeChange:
    after_wake: int
    title: str
    is_rollback: bool


@dataclass(frozen=True)
class Figures:
    wakes: list[WakeRow]
    changes: list[GenomeChange]


def tiers_by_day(records: Records, days: int) -> dict[str, dict[Tier, int]]:
    """Counts the observations at each day's end, back from today so that age costs nothing."""
    size = Counter(entry.tier for entry in records.memory.read().observations.values())
    settings = records.settings
    now = records.clock.now()
    log = records.memory.log()
    change = next(log, None)
    found = {}
    for back in range(days):
        start = day_start(now, settings, -back)
        found[settings.local(start).date().isoformat()] = {tier: size[tier] for tier in Tier}
        while change and change.at >= start:
            for step in change.steps:
                if isinstance(step.after, Observation):
                    size[step.after.tier] -= 1
                if isinstance(step.before, Observation):
                    size[step.before.tier] += 1
            change = next(log, None)
    return dict(reversed(found.items()))


def rulings_by_day(records: Records, days: int) -> dict[str, Share]:
    """Gives the share of each day's items that the referee turned down, oldest day first."""
    settings = records.settings
    now = records.clock.now()
    starts = [day_start(now, settings, -back) for back in reversed(range(days))]
    turned_down = Counter[date]()
    heard = Counter[date]()
    log = logs.records(records.creature.memory, logs.DREAMS, DreamRecord, '"ruling":{')
    for dream in takewhile(lambda dream: dream.at >= starts[0], log):
        day = settings.local(dream.at).date()
        its_turned_down, its_heard = tally([dream])
        turned_down[day] += its_turned_down
        heard[day] += its_heard
    shown = [settings.local(start).date() for start in starts]
    return {day.isoformat(): Share.of(turned_down[day], heard[day]) for day in shown}


def latest_figures(records: Records, wakes: int) -> Figures:
    journal = records.journal
    starts = journal.tail(wakes, WakeStarted)
    after = starts[0].id - 1 if starts else journal.tail(1)[0].id
    changes = [
        GenomeChange(event.wake, event.text, bool(event.data["returns_to"]))
        for event in journal.since(after, GenomeChanged)
    ]
    return Figures([row for row, _ in wakes_after(records, after)], changes)
