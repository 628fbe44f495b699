"""The orchestrator's loop: starts a thread for each creature that is due, and nothing else."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Self

from orchestrator import alerts
from orchestrator.clock import Clock, Stopped
from orchestrator.daemon.heap import limit_heaps, release_free_memory
from orchestrator.daemon.heartbeat import Heartbeat
from orchestrator.errors import FAULTS, TorporError
from orchestrator.home.disk import Busy, is_locked
from orchestrator.home.file_watcher import FileWatcher
from orchestrator.home.future_dates import is_ahead
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.torpor_db import State, TorporDb
from orchestrator.host import Host, Records
from orchestrator.journal.events import Event, Kind
from orchestrator.journal.reconcile import reconcile
from orchestrator.life.app_supervisor import AppSupervisor
from orchestrator.life.cycle import cycle
from orchestrator.life.run_lock import remove_orphans, run_lock
from orchestrator.model.endpoint import Endpoint
from orchestrator.schedule.plan import replan
from orchestrator.schedule.retry_or_park import postpone
from orchestrator.schedule.webhooks import WebhookListener
from orchestrator.settings.files import home_settings, settings_stamps

log = logging.getLogger("torpor")
POLL_SECONDS = 0.5
"""The longest that a missed file event, or a jump of the clock, goes unnoticed."""
SCAN_SECONDS = 3.0
"""The same for a settings file that was edited by hand."""
_JOIN_SECONDS = 10
_LONGER_THAN_ANY_RETRY = timedelta(days=1)


class Scheduler:
    def __init__(self, home: Home, endpoint: Endpoint, clock: Clock) -> None:
        self.closing = threading.Event()
        """Set to start nothing new, and to give each wake a last turn."""
        self.stop = threading.Event()
        """Set to cut short whatever still runs."""
        self._home = home
        self._endpoint = endpoint
        self._clock = clock
        self._settings = home_settings(home).orchestrator
        self._index = TorporDb(home)
        self._index_inode = home.index.stat().st_ino
        self._last_tick = clock.now()
        self._heartbeat = Heartbeat()
        self._webhooks = WebhookListener(home, clock)
        self._apps = AppSupervisor(home, clock)
        self._stamps: dict[str, str] = {}
        self._file_watcher = FileWatcher(home.root)
        self._running: dict[str, threading.Thread] = {}
        self._not_before: dict[str, float] = {}
        self._outdated: dict[str, str] = {}
        self._scanned = float("-inf")
        self._recovered = False
        self._is_crowded = False
        self._last_error = ""
        self._alert_sender = threading.Thread()
        # Importing the SDK takes seconds, for which the first message should not have to wait.
        self._sdk_importer = threading.Thread(
            target=self._log_errors, args=(endpoint.warm,), daemon=True
        )

    def run(self, show: Callable[[], None] = lambda: None) -> None:
        limit_heaps()
        self._log_errors(lambda: remove_orphans(self._home))
        self._sdk_importer.start()
        while not self.closing.is_set():
            self._log_errors(self.tick)
            self._log_errors(show)
            self._file_watcher.wait(0 if self._outdated else POLL_SECONDS)
        if self.busy:
            log.info("Letting %s come to a stop.", ", ".join(self.busy))
        end = time.monotonic() + self._settings.stop_seconds
        while self.busy and time.monotonic() < end and not self.stop.is_set():
            self._log_errors(show)
            time.sleep(0.1)
        self._join()
        self._apps.close()

    def _join(self) -> None:
        """A thread that still waits on the model after this is left to die with the process."""
        self.stop.set()
        end = time.monotonic() + _JOIN_SECONDS
        for thread in (*self._running.values(), self._alert_sender, self._sdk_importer):
            if thread.is_alive():
                thread.join(max(0, end - time.monotonic()))
        self._running = {}

    @property
    def busy(self) -> list[str]:
        self._running = {name: t for name, t in self._running.items() if t.is_alive()}
        return list(self._running)

    def tick(self) -> None:
        """Deadlines are compared with the wall clock each time, so a suspend delays nothing."""
        self._reopen_if_replaced()
        if not self._recovered:
            self._take_up_unfinished()
        self._follow_clock()
        self._follow_settings()
        self._apps.tick()
        now = self._clock.now()
        self._start_due_creatures(now)
        if not self._alert_sender.is_alive() and self._index.outbox.to_send(now):
            self._alert_sender = threading.Thread(
                target=self._log_errors, args=(self._send_alerts,), daemon=True
            )
            self._alert_sender.start()
        self._heartbeat.beat(self._settings)

    def _reopen_if_replaced(self) -> None:
        """A connection to a deleted torpor.db would go on working, and see nothing new."""
        path = self._home.index
        if path.exists() and path.stat().st_ino == self._index_inode:
            return
        log.warning("%s was deleted or replaced, and is completed from the journals.", path)
        self._index.close()
        self._index_inode = 0
        self._index = TorporDb(self._home)
        self._index_inode = path.stat().st_ino
        self._scanned = float("-inf")

    def _follow_clock(self) -> None:
        now = self._clock.now()
        if is_ahead(self._last_tick, now):
            log.warning("The clock was set back.")
            self._index.outdate()
            self._scanned = float("-inf")
        self._last_tick = now

    def _start_due_creatures(self, now: datetime) -> None:
        busy = self.busy
        free = self._settings.max_awake - len(busy)
        self._is_crowded = free <= 0 and self._has_others_due(now, busy)
        if free <= 0:
            return
        for summary in self._index.queue(now, self._settings.max_awake + 100):
            creature = self._home.place_for(summary.name)
            is_early = self._not_before.get(summary.name, 0) > time.monotonic()
            if is_early or summary.name in busy or is_locked(creature.lock("life")):
                continue
            thread = threading.Thread(target=self._run_cycle, args=(creature,), daemon=True)
            self._running[creature.name] = thread
            thread.start()
            free -= 1
            if not free:
                return

    def _has_others_due(self, now: datetime, busy: list[str]) -> bool:
        return any(row.name not in busy for row in self._index.queue(now, len(busy) + 1))

    def _take_up_unfinished(self) -> None:
        """A cycle that was cut off after its last commit owes nothing but its alerts."""
        now = self._clock.now()
        with self._index.transaction():
            for name, summary in self._index.summaries().items():
                if summary.state != State.ASLEEP and summary.due:
                    self._index.update(name, due=min(summary.due, now))
                held_until = summary.held_until or now
                if summary.setbacks and held_until > now + _LONGER_THAN_ANY_RETRY:
                    self._index.outdate(name)  # The clock ran ahead when it last failed.
        self._recovered = True

    def _send_alerts(self) -> None:
        alerts.send(self._home, self._clock, log.warning)

    def _follow_settings(self) -> None:
        if time.monotonic() - self._scanned >= SCAN_SECONDS:
            self._scanned = time.monotonic()
            self._index.pull_back_future(self._clock.now())
            seen = self._index.settings_seen()
            stamps = settings_stamps(self._home)
            if stamps != self._stamps:
                self._stamps = stamps
                self._apps.look_again()
            if seen != stamps:  # Otherwise no folder is new, and a second scan would be wasted.
                reconcile(self._home, self._index, self._clock)
                seen = self._index.settings_seen()
            self._outdated = {name: s for name, s in stamps.items() if seen.get(name) != s}
            for gone in seen.keys() - stamps.keys():  # Its folder was moved or deleted by hand.
                self._index.set_aside(gone)
            self._log_errors(self._reload)
        # A little at a time: a change to torpor.toml outdates every creature's plan.
        end = time.monotonic() + 0.2
        while self._outdated and time.monotonic() < end:
            name, stamp = self._outdated.popitem()
            try:
                with Records(self._home.place_for(name), self._clock) as records:
                    replan(records)
            except Exception as error:
                self._index.update(name, settings_seen=stamp)
                postpone(self._index, name, error, self._clock)

    def _reload(self) -> None:
        self._settings = home_settings(self._home).orchestrator
        self._webhooks.follow(self._settings)

    def _run_cycle(self, creature: CreaturePaths) -> None:
        name = creature.name
        try:
            with run_lock(creature, log.info) as sandbox, Records(creature, self._clock) as records:
                records.journal.listener = lambda event: _log_event(name, event)
                plan = replan(records)
                now = self._clock.now()
                host = Host(
                    records, sandbox, self._endpoint, self.stop, self.closing, pausable=True
                )
                host.may_linger = lambda: not self._is_crowded
                cause = plan.alarm.cause if plan.due and plan.alarm.at <= now else None
                held_until = records.index.summary(name).held_until or now
                if plan.due and held_until <= now:  # With nothing owed, it only tidies up.
                    try:
                        cycle(host, cause)
                    except TorporError as error:  # The cycle has parked it, or set its next try.
                        log.warning("%s: %s", name, error)
                if cause is None:
                    self._not_before[name] = time.monotonic() + POLL_SECONDS
        except (Busy, Stopped):
            pass
        except Exception as error:
            log.warning("%s: %s", name, error, exc_info=not isinstance(error, FAULTS))
            self._not_before[name] = time.monotonic() + 2  # Also when the hold cannot be written.
            with suppress(*FAULTS), TorporDb(self._home) as index:
                if creature.settings.exists():
                    postpone(index, name, error, self._clock)
        finally:
            self._file_watcher.changed.set()
            release_free_memory()

    def _log_errors(self, step: Callable[[], None]) -> None:
        """A full disk or a broken file must not end the orchestrator, nor fill its log."""
        try:
            step()
        except Exception as error:
            if repr(error) != self._last_error:
                log.warning("%s", error, exc_info=not isinstance(error, FAULTS))
            self._last_error = repr(error)
            time.sleep(POLL_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._join()
        self._apps.close()
        self._webhooks.close()
        self._file_watcher.close()
        self._index.close()


def _log_event(name: str, event: Event) -> None:
    if event.kind == Kind.WAKE_STARTED:
        log.info("%s: wake %d. %s", name, event.wake, event.text)
    elif event.kind in (Kind.WAKE_ENDED, Kind.DREAM_ENDED, Kind.EVALUATION_ENDED):
        log.info("%s: %s ended: %s.", name, event.phase, event.data.get("outcome"))
