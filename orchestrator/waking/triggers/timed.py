"""The triggers that a clock fires: cron lines, the operator's schedule, and reminders."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cronsim import CronSim, CronSimError

from orchestrator.errors import Refused
from orchestrator.home.future_dates import is_ahead
from orchestrator.host import Records
from orchestrator.journal.payloads import WakeEnded, WakeStarted, WatchChanged
from orchestrator.settings.schema import Settings
from orchestrator.settings.sections.waking import valid_cron
from orchestrator.text import brief, fold
from orchestrator.waking.triggers import log
from orchestrator.waking.triggers.state import State
from orchestrator.waking.triggers.trigger import Trigger

_DELAY = re.compile(r"(?:in |\+)?([0-9]{1,6}) ?([smhd])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def cron_time(line: str, settings: Settings, after: datetime) -> datetime | None:
    """Gives the first time after a moment that a cron line names, in the creature's zone."""
    try:
        local_times = CronSim(line, settings.creature_time(after))
    except CronSimError:  # An erasure has cut into the line.
        return None
    times = (moment.astimezone(UTC) for moment in local_times)
    return next((moment for moment in times if moment > after), None)


@dataclass(frozen=True)
class _Timed(Trigger):
    def on_wake(self, records: Records, state: State) -> None:
        unread = [event.data["trigger"]["id"] for event in self.waiting(records)]
        if self.id not in unread:
            self.fire(records)
        state.checked = records.clock.now()


@dataclass(frozen=True)
class Cron(_Timed):
    kind = "cron"

    @classmethod
    def parse_target(cls, records: Records, given: str) -> str:
        try:
            return valid_cron(fold(given))
        except ValueError as error:
            raise Refused(f"{brief(given, 60)!r} will not do: {error}.") from None

    def describe(self, settings: Settings) -> str:
        return f"on the cron line {self.target}"

    def wake_time(self, records: Records, state: State) -> datetime | None:
        # Counted from the last firing, so that any number of missed times make one catch-up.
        after = state.checked or self.since
        started = records.journal.last(WakeStarted)
        if started and is_ahead(after, records.clock.now()):  # The clock was set back.
            after = started.at
        at = cron_time(self.target, records.settings, after)
        return self.after_rest(records, at) if at else None

    def rests_until(self, records: Records) -> datetime | None:
        """The operator chose these very times, so they hold for as long as the wakes do work."""
        ended = records.journal.last(WakeEnded)
        if self.owner == "operator" and ended and not ended.data["fruitless"]:
            return None
        return super().rests_until(records)


@dataclass(frozen=True)
class Schedule(Trigger):
    """A line of the setting `schedule.cron`. It has no text to deliver, and is never backed off."""

    kind = "cron"

    def describe(self, settings: Settings) -> str:
        return f"on the cron line {self.target}"

    def wake_time(self, records: Records, state: State) -> datetime | None:
        return cron_time(self.target, records.settings, self.since)

    def cause(self, settings: Settings, at: datetime) -> str:
        return f"Your operator's schedule had an appointment at {settings.stamp(at)}."

    def reason(self, settings: Settings) -> str:
        return f"Its schedule is {self.target}."


@dataclass(frozen=True)
class Reminder(_Timed):
    kind = "at"

    @classmethod
    def parse_target(cls, records: Records, given: str) -> str:
        settings = records.settings
        now = records.clock.now()
        try:
            at = _parse_time(given, settings, now)
            local = settings.creature_time(at)
        except (ValueError, OverflowError):
            example = f"{settings.creature_time(now + timedelta(days=1)):%Y-%m-%d}T08:00"
            raise Refused(
                f"{brief(given, 60)!r} is not a time. Write it as {example}, or as a delay such "
                "as 90m, 2h or 3d."
            ) from None
        if at < now:
            raise Refused(f"{settings.stamp(at)} has passed. It is now {settings.stamp(now)}.")
        return local.isoformat(timespec="seconds")

    @property
    def _time(self) -> datetime | None:
        try:
            return datetime.fromisoformat(self.target)
        except ValueError:  # An erasure has cut into the time.
            return None

    def describe(self, settings: Settings) -> str:
        return f"once, at {settings.stamp(self._time) if self._time else self.target}"

    def wake_time(self, records: Records, state: State) -> datetime | None:
        return self.after_rest(records, self._time) if self._time else None

    def on_wake(self, records: Records, state: State) -> None:
        super().on_wake(records, state)
        log.drop(records, self.id, by="host")

    def shares_streak_with(self, firing: WatchChanged) -> bool:
        """A creature's reminders count as one, or it could chain them without end."""
        fired = firing.get("trigger")
        if fired and self.owner == "creature":
            return fired["kind"] == self.kind and fired["owner"] == self.owner
        return super().shares_streak_with(firing)


def _parse_time(given: str, settings: Settings, now: datetime) -> datetime:
    delay = _DELAY.fullmatch(given)
    if delay:
        return now + timedelta(**{_UNITS[delay[2]]: int(delay[1])})
    at = datetime.fromisoformat(given)
    return at.replace(tzinfo=at.tzinfo or settings.creature_zone).astimezone(UTC)
