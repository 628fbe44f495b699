"""When a creature next wakes, and why. Pure: values in, values out."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim

from orchestrator.journal.events import Event, Kind
from orchestrator.journal.payloads import MailReceived, WakeEnded
from orchestrator.settings.schema import Settings
from orchestrator.text import span

MESSAGE_WAITS = "A message waits for it."


@dataclass(frozen=True)
class NextWake:
    at: datetime
    cause: str
    """For the creature, when it wakes."""
    reason: str
    """For the operator, until then."""


def compute_next_wake(
    settings: Settings,
    born: Event,
    started: Event | None,
    ended: Event[WakeEnded] | None,
    calls: list[Event],
) -> NextWake:
    """Gives the earliest reason to wake. `calls` are the latest events that should rouse it."""
    if started is None:
        return NextWake(born.at, "", "It has not woken yet.")
    if ended is None or ended.id < started.id:
        return NextWake(started.at, "The host has started again.", "Its last wake was cut off.")
    read = ended.data.get("read_through", 0)
    fresh = [call for call in calls if call.id > started.id]
    fresh = [call for call in fresh if call.kind != Kind.MESSAGE or call.id > read]
    candidates = [_roused(call) for call in fresh]
    # Counted from the last wake, so that any number of missed appointments make one catch-up.
    if appointment := next_cron_time(settings, started.at):
        cause = (
            f"Your operator's schedule had an appointment at {settings.local(appointment):%F %R}."
        )
        candidates.append(
            NextWake(appointment, cause, f"Its schedule is {settings.schedule.cron}.")
        )
    candidates.append(_asked(settings, ended))
    first = min(candidates, key=lambda candidate: candidate.at)
    # Never earlier than its last sleep began, or it would jump the queue. A later call can
    # bear an earlier time, if the clock was set back.
    earliest = min([ended.at, *(call.at for call in fresh if call.id > ended.id)])
    return NextWake(max(first.at, earliest), first.cause, first.reason)


def _roused(call: Event) -> NextWake:
    if call.kind == Kind.MESSAGE:
        return NextWake(call.at, "A message arrived.", MESSAGE_WAITS)
    if call.kind == Kind.MAIL:
        return NextWake(
            call.at,
            "Mail arrived.",
            f"Mail from {call.payload(MailReceived)['sender']} waits for it.",
        )
    if call.kind == Kind.CHANGE:
        return NextWake(call.at, "Your watch saw a change.", "Its watch saw a change.")
    return NextWake(call.at, "Your operator woke you.", "You asked for a wake.")


def _asked(settings: Settings, ended: Event[WakeEnded]) -> NextWake:
    seconds = min(ended.data["seconds"], settings.sleep.max_seconds)
    asked = ended.data["asked_seconds"]
    if ended.text:
        reason = ended.text
    elif ended.data["backed_off"]:
        reason = f"It did nothing in {ended.data['fruitless']} wakes, so it sleeps {span(seconds)}."
    elif seconds != asked:
        reason = f"It asked for {span(asked)}, and your bounds make that {span(seconds)}."
    else:
        reason = f"It asked for {span(seconds)}."
    return NextWake(ended.at + timedelta(seconds=seconds), "Your sleep is over.", reason)


def next_cron_time(settings: Settings, after: datetime) -> datetime | None:
    if settings.schedule.cron is None:
        return None
    from tzlocal import get_localzone

    name = settings.schedule.timezone or settings.timezone
    local = after.astimezone(ZoneInfo(name) if name else get_localzone())
    times = (moment.astimezone(UTC) for moment in CronSim(settings.schedule.cron, local))
    return next((moment for moment in times if moment > after), None)
