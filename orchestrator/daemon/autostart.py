"""Hands the orchestrator to systemd or launchd, so that it comes back after a reboot."""

import getpass
import hashlib
import json
import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

from orchestrator.daemon import process as daemon
from orchestrator.errors import TorporError
from orchestrator.home import versions
from orchestrator.home.disk import write_file
from orchestrator.home.paths import Home
from orchestrator.model.endpoint import Endpoint
from orchestrator.sandbox.backends import BACKENDS
from orchestrator.sandbox.protocol import Progress
from orchestrator.text import brief

_CARRIED_VARIABLES = (
    "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "TORPOR_IMAGE_SOURCE", "PATH", "TZ",
    *(name for backend in BACKENDS.values() for name in backend.variables),
    "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE",
)  # fmt: skip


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
    Endpoint.from_environment()
    unit = _unit_file(home)
    on_mac = sys.platform == "darwin"
    if not on_mac:
        _systemctl("show-environment")  # Before anything is written.
    if daemon.is_up(home) and not unit.exists():
        raise TorporError("An orchestrator is running already. Stop it first with `torpor down`.")
    carried = {name: os.environ[name] for name in _CARRIED_VARIABLES if os.environ.get(name)}
    write_file(
        environment_file(home),
        json.dumps({"format": versions.SERVICE, "environment": carried}).encode(),
        0o600,
    )
    command = [*daemon.up_command(home), "--service", *options]
    patience = int(stop_seconds) + 30
    if on_mac:
        write_file(unit, launchd_job(unit.stem, command, patience))
        _run("launchctl", "bootout", _domain(), str(unit), may_fail=True)
        _run("launchctl", "bootstrap", _domain(), str(unit))
        return unit
    write_file(unit, systemd_unit(command, patience).encode())
    _systemctl("daemon-reload")
    _systemctl("enable", unit.name)
    _systemctl("restart", unit.name)
    if os.getuid() and not _run("loginctl", "enable-linger", may_fail=True):
        progress(
            "It runs only while you are logged in, until you run: "
            f"sudo loginctl enable-linger {getpass.getuser()}"
        )
    return unit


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


def systemd_unit(command: list[str], patience: int) -> str:
    # Through sh, because systemd refuses a program whose path holds a quote or a backslash.
    words = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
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


def launchd_job(label: str, command: list[str], patience: int) -> bytes:
    return plistlib.dumps(
        {
            "Label": label,
            "ProgramArguments": command,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ExitTimeOut": patience,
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
