"""What every kind of trigger has in common: how it fires, and how it is backed off."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import ClassVar, Literal

from orchestrator.home.future_dates import unless_ahead
from orchestrator.host import Host, Records
from orchestrator.journal.accounts import own_life_began
from orchestrator.journal.events import Event, Phase, is_a
from orchestrator.journal.mail_and_watches import SLEEP_WATCH, unheard
from orchestrator.journal.payloads import FiringData, NoticeGiven, WatchChanged
from orchestrator.settings.schema import Settings
from orchestrator.text import brief, last_lines, span
from orchestrator.waking.triggers.state import State

Owner = Literal["operator", "creature"]
QUIET_SPELL = timedelta(minutes=10)
"""A trigger that could have fired for this long, and did not, starts a new streak."""
_FIRST_REST_SECONDS = 60


@dataclass(frozen=True)
class Trigger:
    """A kind overrides `describe`, and either `wake_time` or, as a `Polled`, `poll`."""

    kind: ClassVar[str]
    id: str
    owner: Owner
    text: str
    target: str
    every: float
    since: datetime
    recent: tuple[Event[WatchChanged], ...] = ()
    """The creature's latest firings of any trigger, oldest first."""

    @classmethod
    def parse_target(cls, records: Records, given: str) -> str:
        """Gives the target as it is stored, or raises Refused with the way to one that works."""
        return given

    def describe(self, settings: Settings) -> str:
        """Says when it fires, as in "on the cron line 0 8 * * *"."""
        raise NotImplementedError

    def wake_time(self, records: Records, state: State) -> datetime | None:
        """Gives when it wakes the creature, if that is known beforehand."""
        return None

    def cause(self, settings: Settings, at: datetime) -> str:
        """Tells the creature that its `wake_time` has come."""
        return f"The trigger {self.id} was due at {settings.stamp(at)}."

    def reason(self, settings: Settings) -> str:
        """Tells the operator that the creature sleeps until its `wake_time`."""
        return f"Its trigger {self.id} fires next. {brief(self.text, 100)}".strip()

    def on_wake(self, records: Records, state: State) -> None:
        """Runs as a wake begins, if its `wake_time` has come."""

    def look_time(self, records: Records, state: State) -> datetime | None:
        """Gives when the host next looks for it, with no model."""
        return None

    def look(self, host: Host, state: State) -> None:
        """Runs once its `look_time` has come."""

    def looks_before_wake(self, records: Records, state: State) -> bool:
        """Says whether a wake must begin with a look, even if that is not due."""
        return False

    def shares_streak_with(self, firing: WatchChanged) -> bool:
        """Says whether a firing counts towards this trigger's backoff."""
        fired = firing.get("trigger")
        is_same_watch = self.id != SLEEP_WATCH or firing["target"] == self.target
        return fired is not None and fired["id"] == self.id and is_same_watch

    def rests_until(self, records: Records) -> datetime | None:
        """Gives the earliest time of its next firing, if it has fired lately."""
        latest = self._latest(list(self.recent))
        if latest is None:
            return None
        rest = timedelta(seconds=_rest_seconds(latest["streak"], records.settings))
        return datetime.fromtimestamp(latest["wakes_at"], UTC) + rest

    def after_rest(self, records: Records, at: datetime) -> datetime:
        return max(at, self.rests_until(records) or at)

    def waiting(self, records: Records) -> list[Event[WatchChanged]]:
        """Gives the firings that share its streak, and that the creature has not read."""
        firings = [event for event in unheard(records.journal) if is_a(event, WatchChanged)]
        began = own_life_began(records.journal)
        return [e for e in firings if e.id > began and self.shares_streak_with(e.data)]

    def fire(self, records: Records, news: str = "", *, difference: bool = False) -> Event:
        """Journals a firing, which wakes the creature and is kept until its model has read it."""
        now = records.clock.now()
        streak, wakes_at = self._place_in_streak(records, now)
        firing = FiringData(
            id=self.id,
            kind=self.kind,
            owner=self.owner,
            text=self.text,
            streak=streak,
            wakes_at=wakes_at.timestamp(),
            difference=difference,
        )
        if _rest_seconds(streak, records.settings):
            self._alert_of_backoff(records)
        return records.journal.append(
            Phase.HOST,
            WatchChanged,
            news,
            target=self.shown_target(),
            rouses=wakes_at <= now,
            trigger=firing,
        )

    def shown_target(self) -> str:
        return self.target

    def _latest(self, firings: list[Event[WatchChanged]]) -> FiringData | None:
        own = [event.data["trigger"] for event in firings if self.shares_streak_with(event.data)]
        return own[-1] if own else None

    def _place_in_streak(self, records: Records, now: datetime) -> tuple[int, datetime]:
        """Gives a new firing's streak, and when it may wake the creature."""
        latest = self._latest(list(self.recent))
        rests_until = self.rests_until(records)
        if latest is None or rests_until is None or now >= rests_until + QUIET_SPELL:
            return 1, now
        waiting = self._latest(self.waiting(records))
        if waiting:  # One wake reads both, so they count as one.
            return waiting["streak"], max(now, datetime.fromtimestamp(waiting["wakes_at"], UTC))
        return latest["streak"] + 1, max(now, rests_until)

    def _alert_of_backoff(self, records: Records) -> None:
        longest = span(records.settings.triggers.max_backoff_seconds)
        text = (
            f"The trigger {self.id} of {records.name} keeps firing, so it now waits up to "
            f"{longest} between wakes. See: torpor trigger list {records.name}"
        )
        records.alert("trigger", f"{self.id} {records.clock.now():%G-%V}", text)


def _rest_seconds(streak: int, settings: Settings) -> float:
    doublings = streak - settings.triggers.backoff_after
    if doublings < 0:
        return 0
    return min(_FIRST_REST_SECONDS << min(doublings, 30), settings.triggers.max_backoff_seconds)


@dataclass(frozen=True)
class Polled(Trigger):
    """A trigger for which the host looks at something, every so many seconds."""

    def poll(self, host: Host, state: State) -> str | None:
        """Looks once, and gives what went wrong, if anything did.

        For news it calls `fire`, or journals events of its own. It may keep a cursor in
        `state.text`.
        """
        raise NotImplementedError

    def interval(self, settings: Settings) -> float:
        return max(self.every, settings.watch.min_seconds)

    def look_time(self, records: Records, state: State) -> datetime:
        now = records.clock.now()
        if state.checked is None:
            return min(self.since, now)
        due = state.checked + timedelta(seconds=self.interval(records.settings))
        return self.after_rest(records, unless_ahead(state.checked, due, now))

    def look(self, host: Host, state: State) -> None:
        records = host.records
        failure = self.poll(host, state)
        state.checked = records.clock.now()
        state.failures = 0 if failure is None else state.failures + 1
        if failure is not None and state.failures == records.settings.watch.alert_after:
            target = brief(self.shown_target(), 200)
            text = f"The watch of `{target}` failed {state.failures} times in a row:\n"
            notice = records.journal.append(Phase.HOST, NoticeGiven, text + last_lines(failure))
            records.alert("watch", notice.id, notice.text)
