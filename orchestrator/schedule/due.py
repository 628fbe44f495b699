"""When a creature is owed a dream, a night pass, a reflection or an evaluation."""

from datetime import datetime, time, timedelta

from orchestrator.creator.evaluation_log import sent_back
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import DreamEnded, EvaluationEnded, ReflectionStarted, WakeEnded
from orchestrator.memory.entries import Basis, Marks, Memory, Tier, number_of
from orchestrator.model.budget import day_start

FAILED_DREAMS = 3
IDLE_WAIT = timedelta(days=1)
_WORTH_STARTING_USD = 1.0


def has_come(records: Records, moment: datetime | None) -> bool:
    return moment is not None and moment <= records.clock.now()


def dream_is_due(records: Records, *, retry: bool = True) -> bool:
    """Without `retry`, the wakes of a dream that failed wait for a new day."""
    marks = records.memory.read().marks
    return has_come(records, dream_time(records, marks, retry=retry))


def dream_time(records: Records, marks: Marks, *, retry: bool = False) -> datetime | None:
    """When the wakes that wait should be dreamed. Idle ones can wait a day."""
    after = marks.dreamed_through if retry else marks.attempted_through
    now = records.clock.now()  # It may have been set back since.
    times = (
        min(ended.at, now) + IDLE_WAIT * (ended.data["idle"] and not ended.data["messages"])
        for ended in records.journal.since(after, WakeEnded)
        if ended.data["actions"] or ended.data["messages"]
    )
    dreams = records.journal.tail(FAILED_DREAMS, DreamEnded)
    failed = [dream for dream in dreams if dream.data["outcome"] == "failed"]
    # After that many, the operator has an alert, and only a new wake brings another try.
    again = marks.attempted_through > marks.dreamed_through and 0 < len(failed) < FAILED_DREAMS
    return min(
        [*times, *([day_start(failed[-1].at, records.settings, 1)] if again else [])], default=None
    )


def evaluation_time(records: Records, *, retry: bool = False) -> datetime | None:
    """When the Creator should run. One that was cut short waits for a new day, or for `retry`."""
    limits, last = records.settings.creator, records.journal.last(EvaluationEnded)
    marks, budget = records.memory.recorded().marks, records.budget
    owed = marks.dreams // limits.every > (last.data["covered"] if last else 0) // limits.every
    returned = sent_back(records.journal)
    if (
        not (owed or returned)
        or records.index.summary(records.name).proposals >= limits.max_waiting
    ):
        return None
    left = budget.left(Phase.CREATOR)
    if left < min(budget.allowance(Phase.CREATOR) / 2, _WORTH_STARTING_USD):
        return budget.resets_at()
    if last and last.data["outcome"] == "postponed" and not retry:
        return day_start(last.at, records.settings, days_on=1)
    since = returned[0].at if returned else marks.last_dream
    return min(since or records.clock.now(), records.clock.now())


def night_time(records: Records, memory: Memory) -> datetime | None:
    """The first night after a change. Only a memory with checks needs one when nothing changed."""
    marks, settings = memory.marks, records.settings
    has_checks = settings.night.rechecks and any(e.check for e in memory.observations.values())
    reasons = [marks.stirred, marks.last_night if has_checks else None]
    if (since := min(filter(None, reasons), default=None)) is None:
        return None
    since = min(since, records.clock.now())  # The clock may have been set back.
    day, hour = settings.local(since).date(), time(settings.night.hour)
    nights = (datetime.combine(day + timedelta(on), hour, settings.zone) for on in (0, 1))
    return next(n for night in nights if (n := night.astimezone(since.tzinfo)) > since)


def reflection_time(records: Records, memory: Memory) -> datetime | None:
    """A week after the last, if there is enough and something is new. A failed one waits a day."""
    limits, born, last = (
        records.settings.reflection,
        records.journal.get(1),
        memory.marks.last_reflection,
    )
    lasting = [entry for entry in memory.observations.values() if entry.tier != Tier.GRN]
    own = (entry for entry in lasting if entry.basis != Basis.INFERRED)
    is_new = any(
        number_of(entry.id) > memory.marks.reflected_through or (last and entry.at > last)
        for entry in own
    )
    if not (born and limits.every_days and is_new and len(lasting) >= limits.min_entries):
        return None
    due = (last or born.at) + timedelta(days=limits.every_days)
    tried = records.journal.last(ReflectionStarted)
    return max(due, day_start(tried.at, records.settings, days_on=1)) if tried else due
