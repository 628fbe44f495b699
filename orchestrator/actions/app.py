"""Granting, starting, stopping and watching the command that a creature keeps running."""

import time
from collections.abc import Iterator
from contextlib import suppress

from orchestrator.actions.inputs import require_number
from orchestrator.actions.operation import CreatureActions
from orchestrator.apps import log, orders
from orchestrator.apps.port import listen
from orchestrator.apps.report import read_report
from orchestrator.apps.status import app_status, wait_for_start, wait_for_stop
from orchestrator.daemon import process as daemon
from orchestrator.errors import TorporError
from orchestrator.home import app_files
from orchestrator.home.app_files import AppStatus
from orchestrator.host import Records
from orchestrator.journal.payloads import AppStarted
from orchestrator.life.app_keeper import require_not_torpors
from orchestrator.sandbox.backends import require_apps
from orchestrator.settings.edit import change_setting
from orchestrator.settings.files import creature_settings

_USUAL_PORTS = range(8700, 9700)
_MOST_LINES = 100_000
_FOLLOW_SECONDS = 0.25


class AppActions(CreatureActions):
    """`creature.app`: the one command that it may keep running between wakes."""

    def status(self) -> AppStatus:
        """Says what is running now, or why nothing is."""
        with self._target.reading() as records:
            return app_status(records)

    def grant(self, *, port: int | None = None) -> AppStatus:
        """Lets it keep an app, on this port of the loopback or else a free one from 8700 up.

        After your `stop`, this lets the creature start one again.
        """
        require_number("port", port, 1, 65_535)
        with self._target.changing() as operation:
            records = operation.records
            creature = records.creature
            require_apps(records.settings.sandbox.backend)
            chosen = _choose_port(records, port or records.settings.app.port)
            change_setting(creature.home, creature, "app.port", str(chosen))
            change_setting(creature.home, creature, "app.enabled", "true")
            if orders.is_stopped_by_operator(records.journal):
                orders.stop(records, "operator")
            app_files.announce_change(creature)
        return self._once_started()

    def revoke(self) -> AppStatus:
        """Stops the app, and takes the grant and the tools away. The log stays."""
        with self._target.changing() as operation:
            creature = operation.records.creature
            change_setting(creature.home, creature, "app.enabled", "false")
            if orders.standing(operation.records.journal):
                orders.stop(operation.records, "operator")
        with self._target.reading() as records:
            return wait_for_stop(records)

    def start(self, command: str | None = None) -> AppStatus:
        """Runs a bash command in the workspace as the app, or else starts the last one again.

        It waits until the command listens on $PORT or fails, or has run for ten seconds.
        """
        with self._target.changing() as operation:
            records = operation.records
            last = records.journal.last(AppStarted)
            if command is None and last is None and records.settings.app.enabled:
                name = records.name
                raise TorporError(f"{name} has had no app yet. Run: torpor app start {name} -- CMD")
            again = last.text if last else ""
            orders.start(records, again if command is None else command, "operator")
        return self._once_started()

    def stop(self) -> AppStatus:
        """Stops the app, and waits for that. The creature cannot start it again by itself."""
        with self._target.changing() as operation:
            records = operation.records
            if not (records.journal.last(AppStarted) and records.settings.app.enabled):
                raise TorporError(f"{records.name} has no app to stop.")
            if not orders.is_stopped_by_operator(records.journal):
                orders.stop(records, "operator", holds=True)
        with self._target.reading() as records:
            return wait_for_stop(records)

    def logs(self, *, lines: int = 100) -> list[str]:
        """Gives the end of its log. The text is the app's, so show it as text."""
        require_number("lines", lines, 1, _MOST_LINES)
        return log.last_lines(self._target.existing(), lines)

    def follow_logs(self, *, lines: int = 100) -> Iterator[str]:
        """Gives the end of its log, and then each new line, for as long as you iterate."""
        require_number("lines", lines, 1, _MOST_LINES)
        follower = log.LogFollower(self._target.existing())
        yield from follower.new_lines()[-lines:]
        while True:
            time.sleep(_FOLLOW_SECONDS)
            self._target.existing()
            yield from follower.new_lines()

    def _once_started(self) -> AppStatus:
        with self._target.reading() as records:
            if daemon.is_up(records.creature.home):
                return wait_for_start(records)
            return app_status(records)


def _choose_port(records: Records, wanted: int | None) -> int:
    """Gives the wanted port if it can be had, or without one the first that can."""
    promised = _promised_to_others(records)
    if wanted:
        _require_free(records, wanted, promised)
        return wanted
    for port in _USUAL_PORTS:
        with suppress(TorporError):
            _require_free(records, port, promised)
            return port
    raise TorporError("None of the usual ports is free. Choose one with --port.")


def _require_free(records: Records, port: int, promised: dict[int | None, str]) -> None:
    require_not_torpors(records, port)
    if port in promised:
        raise TorporError(f"Port {port} is for the app of {promised[port]}. Choose another.")
    report = read_report(records.creature)
    if not (report and report.port == port):
        listen(records.creature, port).close()


def _promised_to_others(records: Records) -> dict[int | None, str]:
    home = records.creature.home
    ports = {}
    for name in home.names():
        with suppress(TorporError):
            settings = creature_settings(home.place_for(name)).app
            if settings.enabled and name != records.name:
                ports[settings.port] = name
    return ports
