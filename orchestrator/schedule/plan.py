"""Works out from a creature's journal what is next for it, and writes that to the schedule."""

from dataclasses import dataclass
from datetime import datetime

from orchestrator.errors import TorporError
from orchestrator.host import Records
from orchestrator.journal import mail_and_watches
from orchestrator.journal.events import Kind
from orchestrator.journal.payloads import WakeEnded, WakeStarted
from orchestrator.schedule.due import dream_time, evaluation_time, night_time, reflection_time
from orchestrator.schedule.next_wake import NextWake, compute_next_wake
from orchestrator.text import brief
from orchestrator.waking import watches


@dataclass(frozen=True)
class Plan:
    alarm: NextWake
    due: datetime | None
    """The alarm, or whatever else it is owed if that is sooner. None while it may not run."""


def replan(records: Records, **columns: str | float | datetime | None) -> Plan:
    """Sets columns of the summary, and all that follows from them."""
    journal, index, name = records.journal, records.index, records.name
    # In one transaction, so that a message cannot slip between the reading and the writing.
    with index.transaction():
        if columns:
            index.update(name, **columns)
        stamp = records.settings_stamp
        if index.summary(name).settings_seen != stamp:  # The change may be the cure.
            index.update(name, settings_seen=stamp, held_until=None, held_why="")
        summary, born = index.summary(name), journal.get(1)
        if born is None:
            raise TorporError(f"{records.creature.journal} is empty. Restore it from a backup.")
        calls = [event for kind in (Kind.MESSAGE, Kind.ROUSED) if (event := journal.last(kind))]
        calls += [event for event in mail_and_watches.unheard(journal) if event.data["rouses"]]
        started, ended = journal.last(WakeStarted), journal.last(WakeEnded)
        alarm = compute_next_wake(records.settings, born, started, ended, calls)
        marks = (memory := records.memory.recorded()).marks
        chores = [dream_time(records, marks), evaluation_time(records)]
        chores += [night_time(records, memory), reflection_time(records, memory)]
        chores.append(watches.watch_time(records))
        watch, question = watches.current(records), mail_and_watches.open_question(journal)
        soonest = min(time for time in (alarm.at, *chores) if time)
        due = (
            None
            if summary.paused or summary.parked
            else max(soonest, summary.held_until or soonest)
        )
        index.update(
            name,
            reason=alarm.reason
            + (f" It watches `{brief(watch[0].target, 100)}`." if watch else ""),
            question=question.text if question else "",
            next_wake=alarm.at,
            due=due,
            dreams=marks.dreams,
            last_dream=marks.last_dream,
            last_event=journal.tail(1)[0].at,
            daily_cap=records.settings.budget.daily_usd,
        )
    return Plan(alarm, due)
