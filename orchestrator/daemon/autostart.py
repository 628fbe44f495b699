"""Hands the orchestrator to systemd or launchd, so that it comes back after a reboot."""

import getpass
import hashlib
import json
import os
import plistlib
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import TextIO

from orchestrator.daemon import process as daemon
from orchestrator.errors import TorporError
from orchestrator.home import versions
from orchestrator.home.disk import write_file
from orchestrator.home.paths import Home
from orchestrator.model.choice import require_endpoints
from orchestrator.model.endpoint import Endpoint
from orchestrator.sandbox.backends import BACKENDS
from orchestrator.sandbox.protocol import Progress
from orchestrator.settings.in_use import settings_in_use
from orchestrator.settings.schema import Settings
from orchestrator.text import brief

_CARRIED_VARIABLES = re.compile(
    r"(ANTHROPIC|TORPOR|DOCKER|SSL_CERT|GIT_SSL|LC)_\w+|(?i:(https?|all|no)_proxy)"
    r"|(REQUESTS|CURL)_CA_BUNDLE|XDG_(CONFIG|CACHE|DATA)_HOME|PATH|TZ|LANG"
)
_START_SECONDS = 90
_SECONDS_AFTER_A_COMPLAINT = 10
"""What it prints may be only a warning, so it gets this much longer to come up."""


def environment_file(home: Home) -> Path:
    return home.root / "service.json"


def load_environment(home: Home) -> None:
    try:
        os.environ.update(json.loads(environment_file(home).read_text())["environment"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise TorporError(
            f"Cannot read {environment_file(home)} ({error}). Run `torpor service install` again."
        ) from None


def install(home: Home, stop_seconds: float, progress: Progress, *options: str) -> Path:
    """Installs the service and starts it. Raises if no orchestrator comes of that."""
    used = settings_in_use(home)
    for settings in used:
        require_endpoints(settings, Endpoint.from_environment(checked=False))
    unit = _unit_file(home)
    on_mac = sys.platform == "darwin"
    if not on_mac:
        _systemctl("show-environment")  # Before anything is written.
    if daemon.is_up(home) and not unit.exists():
        raise TorporError("An orchestrator is running already. Stop it first with `torpor down`.")
    write_file(
        environment_file(home),
        json.dumps({"format": versions.SERVICE, "environment": _carried(used)}).encode(),
        0o600,
    )
    command = [*daemon.up_command(home), "--service", *options]
    patience = int(stop_seconds) + 30
    errors = home.root / "orchestrator.err"
    earlier = daemon.pid(home)
    with errors.open("a+", errors="replace") as complaints:
        if on_mac:
            write_file(unit, launchd_job(unit.stem, command, patience, errors))
            _run("launchctl", "bootout", _domain(), str(unit), may_fail=True)
            _run("launchctl", "bootstrap", _domain(), str(unit))
        else:
            write_file(unit, systemd_unit(command, patience, errors).encode())
            _start_with_systemd(unit, progress)
        _wait_until_up(home, earlier, complaints)
    return unit


def _carried(used: list[Settings]) -> dict[str, str]:
    """Gives the variables of this process that an orchestrator reads."""
    named = {facts.key_variable for settings in used for facts in settings.models.values()}
    named.update(name for backend in BACKENDS.values() for name in backend.variables)
    return {
        name: value
        for name, value in os.environ.items()
        if value and (name in named or _CARRIED_VARIABLES.fullmatch(name))
    }


def _start_with_systemd(unit: Path, progress: Progress) -> None:
    _systemctl("daemon-reload")
    _systemctl("enable", unit.name)
    _systemctl("restart", unit.name)
    if os.getuid() and not _run("loginctl", "enable-linger", may_fail=True):
        progress(
            "It runs only while you are logged in, until you run: "
            f"sudo loginctl enable-linger {getpass.getuser()}"
        )


def _wait_until_up(home: Home, earlier: int | None, complaints: TextIO) -> None:
    end = time.monotonic() + _START_SECONDS
    said = ""
    while daemon.pid(home) in (None, earlier):
        said += complaints.read()
        if said:
            end = min(end, time.monotonic() + _SECONDS_AFTER_A_COMPLAINT)
        if time.monotonic() > end:
            last_line = said.strip().rpartition("\n")[2].removeprefix("torpor: ")
            silence = f"It printed nothing. Ask the service manager about {_unit_file(home).stem}."
            raise TorporError(
                "The service is installed, but the orchestrator did not start. "
                f"{brief(last_line, 500) or silence} The service keeps trying, until "
                "`torpor service uninstall`."
            )
        time.sleep(0.1)


def uninstall(home: Home) -> None:
    unit = _unit_file(home)
    if unit.exists() and sys.platform == "darwin":
        _run("launchctl", "bootout", _domain(), str(unit), may_fail=True)
    elif unit.exists():
        _systemctl("disable", "--now", unit.name)
    elif not environment_file(home).exists():
        raise TorporError(f"No service is installed for {home.root}.")
    unit.unlink(missing_ok=True)
    environment_file(home).unlink(missing_ok=True)


def systemd_unit(command: list[str], patience: int, errors: Path | None = None) -> str:
    # Through sh, because systemd refuses a program whose path holds a quote or a backslash.
    words = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
    if errors:
        words = ["/bin/sh", "-c", 'exec "$@" 2>>"$0"', str(errors), *command]
    line = " ".join(json.dumps(word, ensure_ascii=False) for word in words)
    engines = " ".join(unit for backend in BACKENDS.values() for unit in backend.systemd_units)
    return (
        f"[Unit]\nDescription=Torpor orchestrator\nAfter=network-online.target {engines}\n"
        "StartLimitIntervalSec=0\n\n"
        f"[Service]\nExecStart={line.replace('%', '%%').replace('$', '$$')}\n"
        # Mixed, so that only the orchestrator is signalled and its sandboxes stop in order.
        f"KillMode=mixed\nTimeoutStopSec={patience}\nRestart=on-failure\nRestartSec=10\n\n"
        f"[Install]\nWantedBy={'default' if os.getuid() else 'multi-user'}.target\n"
    )


def launchd_job(label: str, command: list[str], patience: int, errors: Path | None = None) -> bytes:
    return plistlib.dumps(
        {
            "Label": label,
            "ProgramArguments": command,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ExitTimeOut": patience,
            "StandardErrorPath": str(errors or os.devnull),
        }
    )


def _unit_file(home: Home) -> Path:
    name = f"torpor-{hashlib.sha256(bytes(home.root)).hexdigest()[:8]}"
    if sys.platform == "darwin":
        return Path.home() / "Library/LaunchAgents" / f"{name}.plist"
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
    return (own if os.getuid() else Path("/etc/systemd/system")) / f"{name}.service"


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _systemctl(*arguments: str) -> None:
    scope = ["--user"] if os.getuid() else []
    _run("systemctl", *scope, *arguments)


def _run(*command: str, may_fail: bool = False) -> bool:
    complaint = "it is not installed"
    if shutil.which(command[0]):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode == 0:
            return True
        complaint = brief(done.stderr, 200)
    if may_fail:
        return False
    raise TorporError(
        f"`{' '.join(command)}` failed: {complaint}. `torpor up -d` works without a service."
    )
