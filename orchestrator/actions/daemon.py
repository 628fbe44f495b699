"""Starting and stopping the orchestrator, which runs every creature on its schedule."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orchestrator.actions.callbacks import OnText, log_warning
from orchestrator.actions.inputs import require_number
from orchestrator.actions.model import open_endpoint
from orchestrator.clock import Clock
from orchestrator.daemon import autostart, process
from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.home.web_token import issue_token
from orchestrator.model.endpoint import Endpoint
from orchestrator.settings.files import home_settings
from orchestrator.settings.in_use import settings_in_use


@dataclass(frozen=True)
class StartedDaemon:
    pid: int
    log: Path
    port: int | None
    """The dashboard's port, if it is served."""


@dataclass(frozen=True)
class InstalledService:
    unit: Path
    key_file: Path


class DaemonActions:
    """`home.daemon`: the one orchestrator of a home."""

    def __init__(self, home: Home, clock: Clock, endpoint: Endpoint | None) -> None:
        self._home = home
        self._clock = clock
        self._endpoint = endpoint

    def is_up(self) -> bool:
        """Says whether an orchestrator is running."""
        return process.is_up(self._home)

    def dashboard_port(self) -> int | None:
        """Gives the port on which the running orchestrator serves the dashboard, if it does."""
        return process.dashboard_port(self._home)

    def dashboard_token(self, *, new: bool = False) -> str:
        """Gives the token of the dashboard and the HTTP API. A new one ends every earlier one."""
        return issue_token(self._home, new=new)

    def require_ready(self) -> None:
        """Raises if `run` could not start, for want of a key or because another is running."""
        with open_endpoint(self._endpoint, settings_in_use(self._home)):
            process.require_down(self._home)

    def start(self, *, port: int | None = None, web: bool = True) -> StartedDaemon:
        """Starts the orchestrator as a process of its own, and waits until it is up.

        That process uses the real clock, and the model that the environment names.
        """
        pid = process.detach(self._home, *_web_options(port, web))
        return StartedDaemon(pid, process.log_file(self._home), self.dashboard_port())

    def stop(self, *, now: bool = False) -> bool:
        """Stops the orchestrator, and says whether one was up. Without `now`, wakes get a turn."""
        return process.stop(self._home, now=now)

    def run(
        self,
        closing: threading.Event,
        *,
        cut_short: threading.Event | None = None,
        on_start: Callable[[], None] = lambda: None,
        on_tick: Callable[[], None] = lambda: None,
        echo: bool = False,
        dashboard_port: int | None = None,
    ) -> None:
        """Makes this process the orchestrator until `closing` is set. `stop` sends it SIGTERM.

        Running wakes then get a last turn, unless `cut_short` is set too. With `echo`, the log
        is also printed. `dashboard_port` announces a dashboard that the caller serves.
        """
        from orchestrator.life.scheduler import Scheduler

        self._home.root.mkdir(parents=True, exist_ok=True)
        with (
            open_endpoint(self._endpoint, settings_in_use(self._home)) as endpoint,
            Scheduler(self._home, endpoint, self._clock) as scheduler,
            process.claim(self._home, echo=echo, port=dashboard_port),
        ):
            scheduler.closing = closing
            scheduler.stop = cut_short or scheduler.stop
            on_start()
            scheduler.run(on_tick)

    def install_service(
        self, *, port: int | None = None, web: bool = True, on_warning: OnText = log_warning
    ) -> InstalledService:
        """Runs the orchestrator under systemd or launchd, and waits until it is up.

        The keys, and the other variables that it needs, are stored in the home.
        """
        stop_seconds = home_settings(self._home).orchestrator.stop_seconds
        unit = autostart.install(self._home, stop_seconds, on_warning, *_web_options(port, web))
        return InstalledService(unit, autostart.environment_file(self._home))

    def uninstall_service(self) -> None:
        """Stops the service, and deletes it and the stored key."""
        autostart.uninstall(self._home)

    def load_service_environment(self) -> None:
        """Sets the variables that `install_service` stored, in this process."""
        autostart.load_environment(self._home)


def _web_options(port: int | None, web: bool) -> list[str]:
    """Gives the flags of `torpor up` that ask for this dashboard."""
    require_number("port", port, 0, 65_535)
    if port is None:
        return [] if web else ["--no-web"]
    if not web:
        raise TorporError("`port` is the dashboard's, so it does not go with web=False.")
    return [f"--port={port}"]
