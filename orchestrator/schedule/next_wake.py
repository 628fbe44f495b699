"""When a creature next wakes, and why. Pure: values in, values out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from orchestrator.home.future_dates import is_ahead
from orchestrator.journal import reviewers
from orchestrator.journal.events import Event, Kind
from orchestrator.journal.inbox import MESSAGE_ARRIVED
from orchestrator.journal.mail_and_watches import APP_CRASHES, SLEEP_WATCH
from orchestrator.journal.payloads import MailReceived, WakeEnded, WatchChanged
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
    now: datetime | None = None,
    timed: Sequence[NextWake] = (),
) -> NextWake:
    """Gives the earliest reason to wake. `calls` are the latest events that should rouse it.

    `timed` are the next firings of its triggers, as far as they are known beforehand.

    Given `now`, it never waits for an event that was dated by a clock that ran ahead.
    """
    if now is None:
        return _earliest_reason(settings, born, started, ended, calls, timed)
    calls = [replace(call, at=min(call.at, now)) for call in calls]
    planned = _earliest_reason(settings, born, started, ended, calls, timed)
    dated = [event.at for event in (started or born, ended) if event]
    if planned.at > now and any(is_ahead(at, now) for at in dated):
        cause = "The host's clock was set back, so the dates of your latest wakes are wrong."
        return NextWake(now, cause, "The clock was set back, which ends its sleep.")
    return planned


def _earliest_reason(
    settings: Settings,
    born: Event,
    started: Event | None,
    ended: Event[WakeEnded] | None,
    calls: list[Event],
    timed: Sequence[NextWake],
) -> NextWake:
    if started is None:
        return NextWake(born.at, "", "It has not woken yet.")
    if ended is None or ended.id < started.id:
        return NextWake(started.at, "The host has started again.", "Its last wake was cut off.")
    read = ended.data.get("read_through", 0)
    fresh = [call for call in calls if call.id > started.id]
    fresh = [call for call in fresh if call.kind != Kind.MESSAGE or call.id > read]
    candidates = [_roused(call) for call in fresh]
    candidates += timed
    candidates.append(_asked(settings, ended))
    first = min(candidates, key=lambda candidate: candidate.at)
    # Never earlier than its last sleep began, or it would jump the queue. A later call can
    # bear an earlier time, if the clock was set back.
    earliest = min([ended.at, *(call.at for call in fresh if call.id > ended.id)])
    return NextWake(max(first.at, earliest), first.cause, first.reason)


def _roused(call: Event) -> NextWake:
    if call.kind == Kind.MESSAGE:
        return NextWake(call.at, MESSAGE_ARRIVED, MESSAGE_WAITS)
    if call.kind == Kind.REVIEW:
        comment = f"A comment by {reviewers.account_of(call)}"
        return NextWake(call.at, f"{comment} arrived.", f"{comment} waits for it.")
    if call.kind in (Kind.CALL_DECIDED, Kind.CALL_ENDED):
        cause = "Your operator has decided on a call of yours."
        return NextWake(call.at, cause, "Your decision on its call waits for it.")
    if call.kind == Kind.MAIL:
        return NextWake(
            call.at,
            "Mail arrived.",
            f"Mail from {call.payload(MailReceived)['sender']} waits for it.",
        )
    if call.kind == Kind.CHANGE:
        fired = call.payload(WatchChanged).get("trigger")
        if fired and fired["id"] == APP_CRASHES:
            return NextWake(call.at, "Your app keeps crashing.", "Its app keeps crashing.")
        if fired and fired["id"] != SLEEP_WATCH:
            trigger = f"trigger {fired['id']} fired."
            return NextWake(call.at, f"The {trigger}", f"Its {trigger}")
        return NextWake(call.at, "Your watch saw a change.", "Its watch saw a change.")
    return NextWake(call.at, "Your operator woke you.", "You asked for a wake.")


def _asked(settings: Settings, ended: Event[WakeEnded]) -> NextWake:
    seconds = min(ended.data["seconds"], settings.sleep.max_seconds)
    asked = ended.data["asked_seconds"]
    if ended.text:
        reason = ended.text
    elif ended.data["backed_off"]:
        what = "found nothing new" if ended.data["actions"] else "did nothing"
        reason = f"It {what} in {ended.data['fruitless']} wakes, so it sleeps {span(seconds)}."
    elif seconds != asked:
        reason = f"It asked for {span(asked)}, and your bounds make that {span(seconds)}."
    else:
        reason = f"It asked for {span(seconds)}."
    return NextWake(ended.at + timedelta(seconds=seconds), "Your sleep is over.", reason)
