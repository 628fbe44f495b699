"""What each creature is doing and why, from the one index."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.errors import FAULTS
from orchestrator.home.disk import is_locked
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import ScheduleRow, State, TorporDb
from orchestrator.journal.reconcile import reconcile
from orchestrator.journal.store import Journal
from orchestrator.model.budget import day_start
from orchestrator.settings.files import home_settings
from orchestrator.views.activity import activity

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
    """Summarises every creature. It opens no known creature's files, so it is quick with many."""
    names = home.names()
    if not names:
        return []
    now = clock.now()
    with TorporDb(home) as index:
        for restored in reconcile(home, index, clock):
            _plan(home, restored, clock)
        rows = index.summaries()
        spent = index.ledger.spent_by_each(day_start(now, home_settings(home)))
    is_up = daemon.is_up(home)
    return [
        _summarise(home, rows.get(name) or ScheduleRow(name), spent.get(name, 0), now, is_up)
        for name in names
    ]


def _plan(home: Home, name: str, clock: Clock) -> None:
    """Fills in the row of a creature that torpor.db had lost. A damaged one is still listed."""
    from orchestrator.creator.proposals import proposals
    from orchestrator.host import Records
    from orchestrator.schedule.plan import replan

    with (
        suppress(*FAULTS),
        Records(home.place_for(name), clock) as records,
    ):
        proposals(records)  # It counts those that wait.
        replan(records)


def creature_summary(records: "Records") -> CreatureSummary:
    home = records.creature.home
    row = records.index.summary(records.name)
    spent = records.budget.spent_today()
    return _summarise(home, row, spent, records.clock.now(), daemon.is_up(home))


def busiest_first(found: Iterable[CreatureSummary]) -> list[CreatureSummary]:
    """Puts sleeping and then paused creatures last. The rest of the order stays as it is."""
    return sorted(found, key=lambda summary: {"asleep": 1, "paused": 2}.get(summary.state, 0))


def _doing(home: Home, row: ScheduleRow, now: datetime) -> str:
    """Opens the journal of a creature that is awake, which few are at any time."""
    words = ""
    if row.state == State.AWAKE:
        with (
            suppress(*FAULTS),
            Journal(home.place_for(row.name).journal, Clock()) as journal,
        ):
            words = activity(journal, row.state, is_running=True).in_words(now)
    return f"It pauses after this. {words}".strip() if row.paused else words


def _state_reason_and_next_wake(
    home: Home, row: ScheduleRow, now: datetime, is_up: bool
) -> tuple[str, str, datetime | None]:
    if row.state != State.ASLEEP and is_locked(home.place_for(row.name).lock("life")):
        return row.state, _doing(home, row, now), None
    if row.parked:
        return "parked", row.parked, None
    if row.paused:
        return "paused", f"Until: torpor resume {row.name}", None
    if row.held_until and (row.held_until > now or row.setbacks):
        return "waiting", row.held_why, max(row.held_until, row.next_wake or now)
    reason = row.reason
    if row.state != State.ASLEEP:
        reason = "It was cut off, and will be picked up where it was."
    elif is_up and row.next_wake and now - row.next_wake > _QUEUED_AFTER:
        reason = "It is due, and waits for its turn (orchestrator.max_awake)."
    return State.ASLEEP, reason, row.next_wake


def _summarise(
    home: Home, row: ScheduleRow, spent: float, now: datetime, is_up: bool
) -> CreatureSummary:
    state, reason, next_wake = _state_reason_and_next_wake(home, row, now, is_up)
    return CreatureSummary(
        name=row.name,
        state=state,
        reason=reason,
        dreams=row.dreams,
        last_dream=row.last_dream,
        spent_today_usd=round(spent, 6),
        daily_cap_usd=row.daily_cap,
        next_wake=next_wake,
        proposals_waiting=row.proposals,
        question=row.question,
        last_event=row.last_event,
    )
