"""Works out from a creature's journal what is next for it, and writes that to the schedule."""

from dataclasses import dataclass
from datetime import datetime

from orchestrator.errors import TorporError
from orchestrator.host import Records
from orchestrator.journal import accounts, mail_and_watches
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.mail_and_watches import SLEEP_WATCH
from orchestrator.journal.payloads import (
    MessagePosted,
    Paused,
    ReviewerSaid,
    Roused,
    WakeEnded,
    WakeStarted,
    WakeStopped,
)
from orchestrator.journal.reconcile import is_known, reconcile
from orchestrator.memory.entries import Memory
from orchestrator.schedule.due import dream_time, evaluation_time, night_time, reflection_time
from orchestrator.schedule.next_wake import NextWake, compute_next_wake
from orchestrator.text import brief, count
from orchestrator.tools.calls import rousing_events, waiting_calls
from orchestrator.waking.triggers.standing import Triggers


@dataclass(frozen=True)
class Plan:
    alarm: NextWake
    due: datetime | None
    """The next wake, or other work if that is due sooner. None while it may not run."""


def replan(records: Records, **columns: str | float | datetime | None) -> Plan:
    """Sets columns of the creature's row in the schedule, and all that follows from them."""
    schedule = records.index
    name = records.name
    schedule.pull_back_future(records.clock.now())
    if not is_known(records.creature, records.journal, schedule):
        reconcile(records.creature.home, schedule, records.clock, name)
    # In one transaction, so that a message cannot slip between the reading and the writing.
    with schedule.transaction():
        if columns:
            schedule.update(name, **columns)
        stamp = records.settings_stamp
        if schedule.summary(name).settings_seen != stamp:  # The change may be the cure.
            schedule.update(name, settings_seen=stamp, held_until=None, held_why="")
        triggers = Triggers(records)
        next_wake = _next_wake(records, triggers)
        _record_being_born_paused(records)
        memory = records.memory.recorded()
        due = _due(records, memory, next_wake, triggers)
        reason = next_wake.reason
        if watch := triggers.find(SLEEP_WATCH):
            reason += f" It watches `{brief(watch.target, 100)}`."
        if asking := waiting_calls(records.journal):
            reason += f" It needs your approval for {count(len(asking), 'call')}."
        question = mail_and_watches.open_question(records.journal)
        schedule.update(
            name,
            reason=reason,
            question=question.text if question else "",
            next_wake=next_wake.at,
            due=due,
            dreams=memory.marks.dreams,
            last_dream=memory.marks.last_dream,
            last_event=min(records.journal.tail(1)[0].at, records.clock.now()),
            daily_cap=records.settings.budget.daily_usd,
        )
    return Plan(next_wake, due)


def _record_being_born_paused(records: Records) -> None:
    """Puts the pause into the journal, so that it outlives torpor.db."""
    journal = records.journal
    if records.index.summary(records.name).paused and not accounts.is_paused(journal):
        is_newborn = journal.tail(1)[0].id == accounts.own_life_began(journal)
        if is_newborn:
            journal.append(Phase.OPERATOR, Paused)


def _next_wake(records: Records, triggers: Triggers) -> NextWake:
    journal = records.journal
    born = journal.get(1)
    if born is None:
        raise TorporError(f"{records.creature.journal} is empty. Restore it from a backup.")
    calls: list[Event] = [*journal.tail(1, MessagePosted), *journal.tail(1, Roused)]
    calls += journal.tail(1, ReviewerSaid)
    calls += rousing_events(journal)
    if stop := journal.last(WakeStopped):  # What came before must not undo the stop at once.
        calls = [call for call in calls if call.id > stop.id]
    calls += [event for event in mail_and_watches.unheard(journal) if event.data["rouses"]]
    started = journal.last(WakeStarted)
    ended = journal.last(WakeEnded)
    settings = records.settings
    timed = []
    for trigger in triggers.all:
        if at := triggers.wake_time(trigger):
            timed.append(NextWake(at, trigger.cause(settings, at), trigger.reason(settings)))
    return compute_next_wake(settings, born, started, ended, calls, records.clock.now(), timed)


def _due(
    records: Records, memory: Memory, next_wake: NextWake, triggers: Triggers
) -> datetime | None:
    row = records.index.summary(records.name)
    if row.paused or row.parked:
        return None
    times = [
        next_wake.at,
        dream_time(records, memory.marks),
        evaluation_time(records),
        night_time(records, memory),
        reflection_time(records, memory),
        triggers.next_look(),
    ]
    soonest = min(filter(None, times))
    return max(soonest, row.held_until or soonest)
