"""A creature's triggers, of every kind and origin: listing, setting and running them."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from orchestrator.errors import Refused
from orchestrator.home.future_dates import is_ahead
from orchestrator.host import Host, Records
from orchestrator.journal.accounts import own_life_began
from orchestrator.journal.events import Event
from orchestrator.journal.mail_and_watches import SLEEP_WATCH
from orchestrator.journal.payloads import (
    TriggerDropped,
    TriggerSet,
    WakeEnded,
    WakeStarted,
    WatchChanged,
)
from orchestrator.redaction.credential_shapes import refuse_secrets
from orchestrator.waking.triggers import log
from orchestrator.waking.triggers.forge_news import ForgeNews
from orchestrator.waking.triggers.state import State, read_states, write_states
from orchestrator.waking.triggers.timed import Cron, Reminder, Schedule
from orchestrator.waking.triggers.trigger import QUIET_SPELL, Owner, Polled, Trigger
from orchestrator.waking.triggers.watched import CommandWatch, UrlWatch
from orchestrator.waking.triggers.webhook import Webhook

LONGEST_TEXT = 1000
LONGEST_TARGET = 2000
_USUAL_INTERVAL = 300.0
LONGEST_INTERVAL = 10**8
Recent = tuple[Event[WatchChanged], ...]

KINDS: dict[str, type[Trigger]] = {
    kind.kind: kind for kind in (Cron, Reminder, CommandWatch, UrlWatch, Webhook)
}
"""The kinds that can be set, and that the journal keeps."""


def _from_settings(records: Records, recent: Recent) -> Iterator[Trigger]:
    lines = records.settings.schedule.lines
    if not lines:
        return
    # Every wake keeps the appointments before it, so any number of missed ones make one catch-up.
    since = (records.journal.last(WakeStarted) or records.journal.birth()).at
    for number, line in enumerate(lines, 1):
        trigger_id = "schedule" if number == 1 else f"schedule-{number}"
        yield Schedule(trigger_id, "operator", "", line, 0, since)


def _from_forge(records: Records, recent: Recent) -> Iterator[Trigger]:
    forge = records.settings.forge
    if records.settings.forge_in_use and forge.url:
        since = records.journal.birth().at
        yield ForgeNews("forge", "operator", "", forge.url, forge.poll_seconds, since, recent)


def _from_journal(records: Records, recent: Recent) -> Iterator[Trigger]:
    for event in log.standing_events(records.journal):
        if event.data["kind"] in KINDS:  # A newer Torpor may know more.
            yield _as_trigger(event, recent)


def _from_sleep(records: Records, recent: Recent) -> Iterator[Trigger]:
    """Gives the watch that was given to `sleep`, until it fires or the creature wakes."""
    journal = records.journal
    ended = journal.last_own(WakeEnded)
    watch = ended.data["watch"] if ended else None
    if not (ended and watch) or any(journal.since(ended.id, WakeStarted)):
        return
    over = [event.data["id"] for event in journal.since(ended.id, TriggerDropped)]
    for event in journal.since(ended.id, WatchChanged):
        over.append(event.data["trigger"]["id"] if "trigger" in event.data else SLEEP_WATCH)
    if SLEEP_WATCH not in over:
        kind = CommandWatch if watch.get("command") else UrlWatch
        target = watch.get("command") or watch.get("url", "")
        yield kind(SLEEP_WATCH, "creature", "", target, watch["every"], ended.at, recent)


ORIGINS: list[Callable[[Records, Recent], Iterator[Trigger]]] = [
    _from_settings,
    _from_forge,
    _from_journal,
    _from_sleep,
]
"""Where triggers come from. A kind that follows from a setting gets a function here."""


def _as_trigger(event: Event[TriggerSet], recent: Recent = ()) -> Trigger:
    data = event.data
    kind = KINDS[data["kind"]]
    return kind(
        data["id"], data["owner"], event.text, data["target"], data["every"], event.at, recent
    )


def _recent_firings(records: Records) -> Recent:
    """Gives the firings that can still bear on a backoff: one held for a rest, and its own rest."""
    now = records.clock.now()
    longest_rest = timedelta(seconds=records.settings.triggers.max_backoff_seconds)
    firings = records.journal.after_time(now - 2 * longest_rest - QUIET_SPELL, WatchChanged)
    began = own_life_began(records.journal)
    return tuple(event for event in firings if event.id > began and not is_ahead(event.at, now))


class Triggers:
    """The triggers that stand at one moment, each with its state."""

    def __init__(self, records: Records) -> None:
        self._records = records
        recent = _recent_firings(records)
        self.all = [trigger for origin in ORIGINS for trigger in origin(records, recent)]
        targets = {trigger.id: trigger.target for trigger in self.all}
        self.states: dict[str, State] = read_states(records.creature, targets)

    def find(self, trigger_id: str) -> Trigger | None:
        return next((trigger for trigger in self.all if trigger.id == trigger_id), None)

    def wake_time(self, trigger: Trigger) -> datetime | None:
        return trigger.wake_time(self._records, self.states[trigger.id])

    def look_time(self, trigger: Trigger) -> datetime | None:
        return trigger.look_time(self._records, self.states[trigger.id])

    def next_look(self) -> datetime | None:
        return min(filter(None, map(self.look_time, self.all)), default=None)

    def fire_due(self) -> None:
        """Fires the timed triggers whose time has come. A wake is about to begin."""
        due = [trigger for trigger in self.all if self._has_come(self.wake_time(trigger))]
        for trigger in due:
            trigger.on_wake(self._records, self.states[trigger.id])
        if due:
            self._save()

    def look_at_due(self, host: Host) -> None:
        for trigger in self.all:
            if self._has_come(self.look_time(trigger)) and not host.is_winding_down():
                self.look(host, trigger)

    def look_before_wake(self, host: Host) -> None:
        for trigger in self.all:
            if trigger.looks_before_wake(self._records, self.states[trigger.id]):
                self.look(host, trigger)

    def look_after_wake(self, host: Host) -> None:
        """Makes the looks that must not wait for the dream, or for a gap between wakes.

        A watch with nothing yet to compare with is one, since a later look would hide a change.
        """
        for trigger in self.all:
            state = self.states[trigger.id]
            if trigger.id == SLEEP_WATCH and isinstance(trigger, CommandWatch | UrlWatch):
                trigger.take_in_wake(self._records, state)
                is_due = state.text is None
            else:
                is_due = self._has_come(self.look_time(trigger)) and not host.is_winding_down()
            if is_due:
                self.look(host, trigger)

    def look(self, host: Host, trigger: Trigger) -> None:
        trigger.look(host, self.states[trigger.id])
        self._save()

    def _has_come(self, moment: datetime | None) -> bool:
        return moment is not None and moment <= self._records.clock.now()

    def _save(self) -> None:
        write_states(self._records.creature, self.states)


def set_trigger(
    records: Records, owner: Owner, targets: dict[str, str | None], text: str, every: float | None
) -> Trigger:
    """Checks and sets a trigger. `targets` maps kinds to targets, of which one must be given."""
    chosen = [(kind, target.strip()) for kind, target in targets.items() if target]
    if len(chosen) != 1 or not chosen[0][1]:
        raise Refused(f"A trigger needs exactly one of: {', '.join(targets)}.")
    name, given = chosen[0]
    kind = KINDS[name]
    text = text.strip()
    _require_fit_to_store(records, text, given)
    target = kind.parse_target(records, given)
    return _as_trigger(log.add(records, name, owner, target, text, _interval(kind, every)))


def _require_fit_to_store(records: Records, text: str, target: str) -> None:
    if len(text) > LONGEST_TEXT or len(target) > LONGEST_TARGET:
        raise Refused(
            f"A trigger's text may have {LONGEST_TEXT:,} characters, and its command or URL "
            f"{LONGEST_TARGET:,}. Shorten it."
        )
    refuse_secrets(text, target)
    if records.journal.redact(target) != target:
        raise Refused("That holds one of the creature's secrets. Name its variable instead.")


def _interval(kind: type[Trigger], every: float | None) -> float:
    if not issubclass(kind, Polled):
        if every is not None:
            raise Refused("`every` goes only with a command or a URL. To repeat, use a cron line.")
        return 0.0
    if every is None:
        return _USUAL_INTERVAL
    if not 0 < every <= LONGEST_INTERVAL:
        raise Refused(f"`every` must be above 0, and at most {LONGEST_INTERVAL:,} seconds.")
    return float(every)
