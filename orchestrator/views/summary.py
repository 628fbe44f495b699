"""What each creature is doing and why, from the one index."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.home.disk import is_locked
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import ScheduleRow, State, TorporDb
from orchestrator.model.budget import day_start
from orchestrator.settings.files import home_settings

if TYPE_CHECKING:
    from orchestrator.host import Records

_QUEUED_AFTER = timedelta(seconds=3)


@dataclass(frozen=True)
class CreatureSummary:
    name: str
    state: str
    reason: str
    dreams: int
    last_dream: datetime | None
    spent_today_usd: float
    daily_cap_usd: float
    next_wake: datetime | None
    proposals_waiting: int
    question: str
    last_event: datetime | None


def creature_summaries(home: Home, clock: Clock) -> list[CreatureSummary]:
    """Opens no creature's files, so that it stays quick with many."""
    names, now = home.names(), clock.now()
    if not names:
        return []
    with TorporDb(home) as index:
        known = index.summaries()
        spent = index.ledger.spent_by_each(day_start(now, home_settings(home)))
    up = daemon.is_up(home)
    return [
        _glance(home, known.get(name) or ScheduleRow(name), spent.get(name, 0), now, up)
        for name in names
    ]


def creature_summary(records: "Records") -> CreatureSummary:
    home, summary = records.creature.home, records.index.summary(records.name)
    spent, now = records.budget.spent_today(), records.clock.now()
    return _glance(home, summary, spent, now, daemon.is_up(home))


def busiest_first(found: Iterable[CreatureSummary]) -> list[CreatureSummary]:
    """Otherwise in the order given, so that a list does not shuffle as it is watched."""
    return sorted(found, key=lambda g: {"asleep": 1, "paused": 2}.get(g.state, 0))


def _glance(
    home: Home, summary: ScheduleRow, spent: float, now: datetime, up: bool
) -> CreatureSummary:
    state, reason, next_wake = summary.state, summary.reason, summary.next_wake
    if state != State.ASLEEP and is_locked(home.place_for(summary.name).lock("life")):
        reason, next_wake = "", None
    elif summary.parked:
        state, reason, next_wake = "parked", summary.parked, None
    elif summary.paused:
        state, reason, next_wake = "paused", f"Until: torpor resume {summary.name}", None
    elif summary.held_until and (summary.held_until > now or summary.setbacks):
        state, reason = "waiting", summary.held_why
        next_wake = max(summary.held_until, next_wake or now)
    elif state != State.ASLEEP:
        state, reason = State.ASLEEP, "It was cut off, and will be picked up where it was."
    elif up and next_wake and now - next_wake > _QUEUED_AFTER:
        reason = "It is due, and waits for its turn (orchestrator.max_awake)."
    return CreatureSummary(
        name=summary.name,
        state=state,
        reason=reason,
        dreams=summary.dreams,
        last_dream=summary.last_dream,
        spent_today_usd=round(spent, 6),
        daily_cap_usd=summary.daily_cap,
        next_wake=next_wake,
        proposals_waiting=summary.proposals,
        question=summary.question,
        last_event=summary.last_event,
    )
