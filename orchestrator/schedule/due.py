"""When a creature is owed a dream, a night pass, a reflection or an evaluation."""

from datetime import date, datetime, time, timedelta
from itertools import takewhile

from orchestrator.creator.evaluation_log import sent_back
from orchestrator.home.future_dates import is_ahead, unless_ahead
from orchestrator.host import Records
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.payloads import (
    DreamEnded,
    EvaluationEnded,
    ReflectionStarted,
    WakeEnded,
    WakeStopped,
)
from orchestrator.memory.entries import Basis, Marks, Memory, Tier, number_of
from orchestrator.model.budget import day_start
from orchestrator.schedule.routine_wakes import is_routine
from orchestrator.waking.ending import is_in_a_rut

FAILED_DREAMS = 3
IDLE_WAIT = timedelta(days=1)
_WORTH_STARTING_USD = 1.0
_WAITS_AFTER_FAILED_DREAMS = [timedelta(hours=hours) for hours in (1, 6, 24, 72, 168)]
"""After the third failure in a row, after the fourth, and so on."""


def has_come(records: Records, moment: datetime | None) -> bool:
    return moment is not None and moment <= records.clock.now()


def _day_after(records: Records, event: Event) -> datetime:
    tomorrow = day_start(event.at, records.settings, days_on=1)
    return unless_ahead(event.at, tomorrow, records.clock.now())


def dream_is_due(records: Records, *, retry: bool = True) -> bool:
    """Without `retry`, the wakes of a dream that failed wait for a new day."""
    marks = records.memory.read().marks
    return has_come(records, dream_time(records, marks, retry=retry))


def dream_time(records: Records, marks: Marks, *, retry: bool = False) -> datetime | None:
    """Gives the time at which the undreamed wakes should be dreamed.

    Idle ones can wait a day, and so can routine ones until they fill a batch.
    """
    after = marks.dreamed_through if retry else marks.attempted_through
    now = records.clock.now()  # It may have been set back since.
    times = []
    room_in_batch = records.settings.dream.batch - 1
    for ended in records.journal.since(after, WakeEnded):
        if ended.data["actions"] or ended.data["messages"]:
            can_wait = (ended.data["idle"] or is_in_a_rut(ended)) and not ended.data["messages"]
            if not can_wait and room_in_batch > 0 and is_routine(records.journal, ended):
                room_in_batch -= 1
                can_wait = True
            at = ended.at + IDLE_WAIT if can_wait else min(ended.at, now)
            at += _wait_for_more_talk(records, ended)
            times.append(unless_ahead(ended.at, at, now))
    dreams = records.journal.tail(FAILED_DREAMS, DreamEnded)
    failed = [dream for dream in dreams if dream.data["outcome"] == "failed"]
    # After that many, the operator has an alert, and only a new wake brings another try.
    if marks.attempted_through > marks.dreamed_through and 0 < len(failed) < FAILED_DREAMS:
        times.append(_day_after(records, failed[-1]))
    if not times:
        return None
    return max(min(times), _dreams_rest_until(records) or min(times))


def _wait_for_more_talk(records: Records, ended: Event[WakeEnded]) -> timedelta:
    """Whoever interrupts a chat is about to write again, and need not wait out a dream."""
    stop = records.journal.last(WakeStopped)
    if stop and stop.wake >= ended.wake and stop.data.get("talking"):
        return timedelta(seconds=records.settings.wake.linger_seconds)
    return timedelta()


def _dreams_rest_until(records: Records) -> datetime | None:
    """Gives the end of the wait that failed dreams bring on. The operator's `wake` ends it too."""
    journal = records.journal
    dreams = journal.tail(FAILED_DREAMS + len(_WAITS_AFTER_FAILED_DREAMS) - 1, DreamEnded)
    failed = list(takewhile(lambda dream: dream.data["outcome"] == "failed", reversed(dreams)))
    if len(failed) < FAILED_DREAMS:
        return None
    latest = failed[0]
    asked = [*journal.tail(1, Kind.ROUSED), *journal.tail(1, Kind.RESUMED)]
    if any(event.id > latest.id for event in asked):
        return None
    wait = _WAITS_AFTER_FAILED_DREAMS[len(failed) - FAILED_DREAMS]
    return unless_ahead(latest.at, latest.at + wait, records.clock.now())


def evaluation_time(records: Records, *, retry: bool = False) -> datetime | None:
    """Gives when the Creator should run. If it was cut short, it waits for a new day or `retry`."""
    limits = records.settings.creator
    budget = records.budget
    marks = records.memory.recorded().marks
    last = records.journal.last(EvaluationEnded)
    covered = last.data["covered"] if last else 0
    is_owed = marks.dreams // limits.every > covered // limits.every
    returned = sent_back(records.journal)
    is_paused = records.index.summary(records.name).proposals >= limits.max_waiting
    if is_paused or not (is_owed or returned):
        return None
    if budget.left(Phase.CREATOR) < min(budget.allowance(Phase.CREATOR) / 2, _WORTH_STARTING_USD):
        return budget.resets_at()
    if last and last.data["outcome"] == "postponed" and not retry:
        return _day_after(records, last)
    now = records.clock.now()
    since = returned[0].at if returned else marks.last_dream
    return min(since or now, now)


def night_time(records: Records, memory: Memory) -> datetime | None:
    """Gives the first night after a change. A memory with checks needs one without a change too."""
    settings = records.settings
    reasons = [memory.marks.stirred]
    if settings.night.rechecks and any(entry.check for entry in memory.observations.values()):
        reasons.append(memory.marks.last_night)
    since = min(filter(None, reasons), default=None)
    if since is None:
        return None
    if is_ahead(since, records.clock.now()):
        return records.clock.now()

    def night_of(day: date) -> datetime:
        local = datetime.combine(day, time(settings.night.hour), settings.zone)
        return local.astimezone(since.tzinfo)

    today = settings.local(since).date()
    tonight = night_of(today)
    return tonight if tonight > since else night_of(today + timedelta(days=1))


def reflection_time(records: Records, memory: Memory) -> datetime | None:
    """Gives when to reflect, if there is enough and something is new. A failure waits a day."""
    limits = records.settings.reflection
    last = memory.marks.last_reflection
    lasting = [entry for entry in memory.observations.values() if entry.tier != Tier.GRN]
    has_news = any(
        number_of(entry.id) > memory.marks.reflected_through or (last and entry.at > last)
        for entry in lasting
        if entry.basis != Basis.INFERRED
    )
    if not (limits.every_days and has_news and len(lasting) >= limits.min_entries):
        return None
    since = last or records.journal.birth().at
    due = unless_ahead(since, since + timedelta(days=limits.every_days), records.clock.now())
    tried = records.journal.last(ReflectionStarted)
    return max(due, _day_after(records, tried)) if tried else due
