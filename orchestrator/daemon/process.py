"""The one orchestrator process of a home: claiming that place, detaching, and stopping it."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.daemon.log import open_log
from orchestrator.errors import TorporError
from orchestrator.home.addresses import dashboard_port_file
from orchestrator.home.disk import is_locked, lock
from orchestrator.home.paths import Home, orchestrator_lock
from orchestrator.text import brief


def _lock(home: Home) -> Path:
    return orchestrator_lock(home)


def log_file(home: Home) -> Path:
    return home.root / "orchestrator.log"


def is_up(home: Home) -> bool:
    return is_locked(_lock(home))


def pid(home: Home) -> int | None:
    """The lock is the truth. The number in it counts only while it is held."""
    written = _lock(home).read_text() if is_up(home) else ""
    return int(written) if written.isdigit() else None


def dashboard_port(home: Home) -> int | None:
    """That of the running orchestrator, if it serves the dashboard."""
    file = dashboard_port_file(home)
    written = file.read_text() if pid(home) and file.exists() else ""
    return int(written) if written.isdigit() else None


def require_down(home: Home) -> None:
    if is_up(home):
        raise TorporError(_running_already(home))


def _running_already(home: Home) -> str:
    return f"An orchestrator is running for {home.root} already. `torpor down` stops it."


def up_command(home: Home) -> list[str]:
    return [sys.executable, "-P", "-m", "orchestrator", "--home", str(home.root), "up"]


@contextmanager
def claim(home: Home, *, echo: bool, port: int | None = None) -> Iterator[None]:
    home.root.mkdir(parents=True, exist_ok=True)
    with lock(_lock(home), busy=_running_already(home)) as descriptor:
        os.ftruncate(descriptor, 0)
        dashboard_port_file(home).write_text(str(port or ""))
        os.write(descriptor, str(os.getpid()).encode())
        log = open_log(log_file(home), echo=echo)
        log.info("The orchestrator is up.")
        try:
            yield
        finally:
            log.info("The orchestrator is down.")
            os.ftruncate(descriptor, 0)


def detach(home: Home, *options: str) -> int:
    """Starts an orchestrator that outlives this terminal, and waits until it is up."""
    require_down(home)
    home.root.mkdir(parents=True, exist_ok=True)
    with (home.root / "orchestrator.err").open("a+") as complaints:
        start = complaints.tell()
        child = subprocess.Popen(
            [*up_command(home), *options],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=complaints,
            start_new_session=True,
        )
        while pid(home) != child.pid:
            if child.poll() is not None:
                complaints.seek(start)
                raise TorporError(brief(complaints.read()[-500:].removeprefix("torpor: "), 500))
            time.sleep(0.05)
    return child.pid


def stop(home: Home, *, now: bool) -> bool:
    """Waits until the orchestrator has gone. False if none was running."""
    while (running := pid(home)) is None:
        if not is_up(home):
            return False
        time.sleep(0.05)
    with suppress(ProcessLookupError):
        os.kill(running, signal.SIGQUIT if now else signal.SIGTERM)
    while is_up(home) and pid(home) in (running, None):
        time.sleep(0.05)
    return True
