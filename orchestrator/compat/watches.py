"""The released functions of the watch and the schedule, which are now kinds of trigger."""

from datetime import datetime

from orchestrator.host import Host, Records
from orchestrator.journal.events import Event
from orchestrator.journal.mail_and_watches import SLEEP_WATCH
from orchestrator.journal.payloads import WakeEnded
from orchestrator.schedule.next_wake import NextWake, compute_next_wake
from orchestrator.settings.schema import Settings
from orchestrator.waking.protocol import Watch
from orchestrator.waking.triggers.standing import Triggers
from orchestrator.waking.triggers.state import read_states
from orchestrator.waking.triggers.timed import Schedule, cron_time


def current(records: Records) -> tuple[Watch, Event[WakeEnded]] | None:
    ended = records.journal.last(WakeEnded)
    if ended and ended.data["watch"] and Triggers(records).find(SLEEP_WATCH):
        return Watch(**ended.data["watch"]), ended
    return None


def watch_time(records: Records) -> datetime | None:
    return Triggers(records).next_look()


def failures(records: Records, watch: Watch) -> int:
    return read_states(records.creature, {SLEEP_WATCH: watch.target})[SLEEP_WATCH].failures


def set_mark(host: Host) -> None:
    Triggers(host.records).look_after_wake(host)


def check(host: Host) -> None:
    triggers = Triggers(host.records)
    watch = triggers.find(SLEEP_WATCH)
    if watch:
        triggers.look(host, watch)


def next_appointment(settings: Settings, after: datetime) -> datetime | None:
    times = [cron_time(line, settings, after) for line in settings.schedule.lines]
    return min(filter(None, times), default=None)


def next_alarm(
    settings: Settings,
    born: Event,
    started: Event | None,
    ended: Event[WakeEnded] | None,
    calls: list[Event],
) -> NextWake:
    since = (started or born).at
    at = next_appointment(settings, since)
    schedule = Schedule("schedule", "operator", "", settings.schedule.cron or "", 0, since)
    timed = [NextWake(at, schedule.cause(settings, at), schedule.reason(settings))] if at else []
    return compute_next_wake(settings, born, started, ended, calls, timed=timed)
