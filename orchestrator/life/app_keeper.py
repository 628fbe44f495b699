"""The thread that keeps one creature's app running, for as long as it should run."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import tzinfo

from orchestrator.apps import crashes, orders
from orchestrator.apps.log import AppLog
from orchestrator.apps.port import AppPort
from orchestrator.apps.process import AppProcess, Recipe
from orchestrator.apps.report import Report, RunState, publish, withdraw
from orchestrator.clock import Clock, Stopped
from orchestrator.errors import FAULTS, TorporError
from orchestrator.home import app_files
from orchestrator.home.addresses import own_ports
from orchestrator.home.app_files import as_app
from orchestrator.home.damage import Damaged
from orchestrator.home.disk import Busy, is_locked, lock
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import Host, Records
from orchestrator.journal import accounts
from orchestrator.life.run_lock import creature_sandbox
from orchestrator.life.workspace_limit import require_workspace_within_limit
from orchestrator.redaction.registered_secrets import Redactor
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import require_apps
from orchestrator.sandbox.inside.tunnel import Stream
from orchestrator.sandbox.protocol import Sandbox, Workspace
from orchestrator.schedule.plan import replan
from orchestrator.settings.files import settings_stamp
from orchestrator.settings.sections.app import AppSettings
from orchestrator.text import brief, span

log = logging.getLogger("torpor")
_POLL_SECONDS = 0.25
_REREAD_SECONDS = 30
"""The longest that a change goes unnoticed if nobody announced it."""
_MEASURE_SECONDS = 5
_FAILURES_UNTIL_ALERT = 4
_LONGEST_BLOCKED_SECONDS = 60


@dataclass(frozen=True)
class Wish:
    """What the journal and the settings ask for."""

    recipe: Recipe
    settings: AppSettings
    secrets: dict[str, str]
    """All of them, also those that the app does not get, because its log must hold none."""
    zone: tzinfo


def read_wish(creature: CreaturePaths, clock: Clock) -> Wish | None:
    """Gives None if nothing should run."""
    if not creature.root.is_dir():
        return None
    for path in (creature.settings, creature.journal):
        if not path.exists():
            raise Damaged(path, "is missing")
    with Records(creature, clock) as records:
        settings = records.settings
        order = orders.standing(records.journal)
        if not (order and settings.app.enabled) or accounts.is_paused(records.journal):
            return None
        recipe = Recipe(order.id, order.text, settings.sandbox, records.access())
        secrets = {name: secret.value for name, secret in records.secrets.items()}
        return Wish(recipe, settings.app, secrets, settings.creature_zone)


def require_not_torpors(records: Records, port: int | None) -> None:
    taken = {*own_ports(records.creature.home), records.settings.orchestrator.webhook_port}
    if port and port in taken:
        raise TorporError(
            f"Port {port} is Torpor's own. To choose another: "
            f"torpor app grant {records.name} --port PORT"
        )


class AppKeeper(threading.Thread):
    """It ends when nothing should run, and holds none of the creature's databases open."""

    def __init__(self, creature: CreaturePaths, clock: Clock, wish: Wish) -> None:
        super().__init__(daemon=True)
        self.closing = threading.Event()
        self._creature = creature
        self._clock = clock
        self._wish: Wish | None = wish
        self._seen: object = None
        self._read_at = 0.0
        self._port: AppPort | None = None
        self._process: AppProcess | None = None
        self._report: Report | None = None
        self._crashes = 0
        self._failures = 0
        """How many times in a row it could not run, through no fault of the command."""
        self._must_measure = False

    def run(self) -> None:
        try:
            with lock(self._creature.lock(app_files.KEEPER_LOCK), busy=""), ExitStack() as held:
                withdraw(self._creature)
                held.callback(withdraw, self._creature)
                while wish := self._present_wish():
                    self._keep(wish)
        except (Busy, Stopped):
            pass
        except Exception as error:
            is_bug = not isinstance(error, FAULTS)
            log.warning("%s: its app: %s", self._creature.name, error, exc_info=is_bug)
            self.closing.wait(_REREAD_SECONDS)  # The next keeper would fail in the same way.

    def _present_wish(self) -> Wish | None:
        """Looks only at the times of a few files, unless one of them has changed."""
        creature = self._creature
        if self.closing.is_set() or is_locked(creature.lock(app_files.HOLD_LOCK)):
            return None
        with suppress(*FAULTS):  # A slip in a settings file must not take a site down.
            secrets = creature.secrets.stat().st_mtime_ns if creature.secrets.exists() else 0
            seen = (settings_stamp(creature), secrets, app_files.last_announcement(creature.home))
            if seen != self._seen or time.monotonic() > self._read_at + _REREAD_SECONDS:
                self._seen = seen
                self._read_at = time.monotonic()
                self._wish = read_wish(creature, self._clock)
                app_files.folder(creature).mkdir(exist_ok=True)  # It may have gone with old logs.
        return self._wish

    def _keep(self, wish: Wish) -> None:
        """Runs the command again and again, until something else is wished."""
        self._crashes = 0
        self._failures = 0
        try:
            while self._present_wish() == wish:
                seconds = self._attempt(wish)
                end = time.monotonic() + seconds
                while time.monotonic() < end and self._present_wish() == wish:
                    self.closing.wait(_POLL_SECONDS)
        finally:
            if self._port:
                self._port.close()
                self._port = None

    def _attempt(self, wish: Wish) -> float:
        """Runs the command once, and gives the seconds to wait before the next time."""
        output = self._open_log(wish)
        try:
            self._tell(wish, "starting")
            self._open_port(wish)
            with creature_sandbox(self._creature, log.info) as sandbox:
                how = self._run_command(sandbox, wish, output)
        except FAULTS as error:
            return self._after_failure(wish, output, str(error))
        if how is None:
            output.note("Stopped.")
            return 0
        return self._after_crash(wish, output, how)

    def _open_log(self, wish: Wish) -> AppLog:
        def stamp() -> str:
            return f"{self._clock.now().astimezone(wish.zone):%F %T}"

        return AppLog(self._creature, wish.settings.log_kb, Redactor(wish.secrets), stamp)

    def _open_port(self, wish: Wish) -> None:
        if self._port is None:
            with Records(self._creature, self._clock) as records:
                require_apps(records.settings.sandbox.backend)
                require_not_torpors(records, wish.settings.port)
            self._port = AppPort(self._creature, wish.settings.port or 0, self._connect)

    def _connect(self) -> Stream | None:
        process = self._process
        return process.connect() if process else None

    def _run_command(self, sandbox: Sandbox, wish: Wish, output: AppLog) -> str | None:
        """Gives how the command ended, or None if the keeper ended it."""
        sandbox.remove(layout.labels(as_app(self._creature)))
        if self._must_measure:
            self._measure_workspace(sandbox)
        output.note(f"Starting: {brief(wish.recipe.command, 300)}")
        process = AppProcess(sandbox, self._creature, wish.recipe, output)
        self._process = process
        try:
            if self._follow(sandbox, process, wish):
                return None
            return process.how_it_ended()
        finally:
            self._process = None
            process.stop()
            if process.refused_hosts:
                with suppress(*FAULTS), Records(self._creature, self._clock) as records:
                    records.note_refused(process.refused_hosts)

    def _follow(self, sandbox: Sandbox, process: AppProcess, wish: Wish) -> bool:
        """Serves the app until it ends or is no longer wished, and says whether it still runs."""
        began = time.monotonic()
        workspace = Workspace(self._creature)
        most_free = sandbox.free_mb(workspace)
        may_grow_by = max(wish.recipe.limits.workspace_mb // 10, 1)
        measured = began
        while process.follow(_POLL_SECONDS):
            if self._present_wish() != wish:
                return True
            if time.monotonic() > began + crashes.STEADY_SECONDS:
                self._crashes = 0
            if process.ports is not None:
                self._failures = 0
                self._tell(wish, "running", inner_ports=process.ports)
            # Measuring takes a sandbox, so it waits until the disk has lost a tenth of the limit.
            free = sandbox.free_mb(workspace)
            most_free = max(most_free, free)
            if most_free - free > may_grow_by and time.monotonic() > measured + _MEASURE_SECONDS:
                self._measure_workspace(sandbox)
                most_free = free
                measured = time.monotonic()
        return False

    def _measure_workspace(self, sandbox: Sandbox) -> None:
        self._must_measure = True
        # Under the app's name, or the start of a wake would sweep this sandbox away.
        with Records(as_app(self._creature), self._clock) as records:
            require_workspace_within_limit(Host(records, sandbox, None, self.closing))
        self._must_measure = False

    def _after_crash(self, wish: Wish, output: AppLog, how: str) -> float:
        self._crashes += 1
        seconds = crashes.wait_after(self._crashes, wish.settings.max_backoff_seconds)
        trouble = f"It ended ({how}), and starts again after {span(seconds)}."
        output.note(trouble)
        self._tell(wish, "restarting", trouble=trouble)
        with suppress(*FAULTS), Records(self._creature, self._clock) as records:
            command = wish.recipe.command
            crashes.tell_of_crash(records, command, self._crashes, how, output.last_lines)
            replan(records)
        return seconds

    def _after_failure(self, wish: Wish, output: AppLog, trouble: str) -> float:
        name = self._creature.name
        self._failures += 1
        if self._failures == 1:
            log.warning("%s: its app cannot run. %s", name, trouble)
            output.note(trouble)
        self._tell(wish, "blocked", trouble=trouble)
        if self._failures >= _FAILURES_UNTIL_ALERT:
            with suppress(*FAULTS), Records(self._creature, self._clock) as records:
                crashes.alert(records, "blocked", f"The app of {name} cannot run. {trouble}")
        longest = min(wish.settings.max_backoff_seconds, _LONGEST_BLOCKED_SECONDS)
        return crashes.wait_after(self._failures, longest)

    def _tell(
        self, wish: Wish, state: RunState, inner_ports: Sequence[int] = (), trouble: str = ""
    ) -> None:
        """Publishes the state, if it has changed."""
        last = self._report
        order = wish.recipe.order
        goes_on = last is not None and (last.order, last.state) == (order, state)
        report = Report(
            order=order,
            state=state,
            since=last.since if last and goes_on else self._clock.now(),
            port=self._port.number if self._port else None,
            inner_ports=list(inner_ports),
            crashes=self._crashes,
            trouble=trouble,
        )
        if report != last:
            with suppress(OSError):  # A full disk must not take the app down.
                publish(self._creature, report)
                self._report = report
