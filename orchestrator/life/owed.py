"""When a creature is owed a dream or an evaluation."""

from datetime import datetime, timedelta

from orchestrator.home.events import Kind, Phase
from orchestrator.host import Records
from orchestrator.model.budget import day_start

IDLE_WAIT = timedelta(days=1)
_WORTH_STARTING_USD = 1.0


def dream_is_due(records: Records, *, retry: bool = True) -> bool:
    """Without `retry`, the wakes of a dream that failed do not count."""
    marks = records.memory.read().marks
    time = dream_time(records, marks.dreamed_through if retry else marks.attempted_through)
    return time is not None and time <= records.clock.now()


def dream_time(records: Records, after: int) -> datetime | None:
    """When the wakes that follow an event should be dreamed. Idle ones can wait a day."""
    now = records.clock.now()  # It may have been set back since.
    times = (
        min(ended.at, now) + IDLE_WAIT * (ended.data["idle"] and not ended.data["messages"])
        for ended in records.journal.since(after, Kind.WAKE_ENDED)
        if ended.data["actions"] or ended.data["messages"]
    )
    return min(times, default=None)


def evaluation_time(records: Records, *, retry: bool = False) -> datetime | None:
    """When the Creator should run. One that was cut short waits for a new day, or for `retry`."""
    limits, last = records.settings.creator, records.journal.last(Kind.EVALUATION_ENDED)
    marks, budget = records.memory.recorded().marks, records.budget
    owed = marks.dreams // limits.every > (last.data["covered"] if last else 0) // limits.every
    if not owed or records.index.summary(records.name).proposals >= limits.max_waiting:
        return None
    left = budget.left(Phase.CREATOR)
    if left < min(budget.allowance(Phase.CREATOR) / 2, _WORTH_STARTING_USD):
        return budget.resets_at()
    if last and last.data["outcome"] == "postponed" and not retry:
        return day_start(last.at, records.settings, days_on=1)
    return min(marks.last_dream or records.clock.now(), records.clock.now())


def evaluation_is_due(records: Records, *, retry: bool) -> bool:
    time = evaluation_time(records, retry=retry)
    return time is not None and time <= records.clock.now()
