"""Gets a missing system package. Standard library only: it also runs before there is a venv."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence

from orchestrator.errors import TorporError

_INSTALLERS = {
    "apt-get": ["install", "-y"],
    "dnf": ["install", "-y"],
    "zypper": ["install", "-y"],
    "pacman": ["-S", "--noconfirm"],
    "apk": ["add"],
}


def install(packages: Sequence[str], purpose: str, progress: Callable[[str], None]) -> None:
    """Installs as root, asks first on a terminal, and otherwise names the command."""
    names = " and ".join(packages)
    need = f"Torpor needs {names} {purpose}."
    installer = next((name for name in _INSTALLERS if shutil.which(name)), None)
    if installer is None:
        raise TorporError(f"{need} Install that with your system's package manager.")
    root = os.geteuid() == 0
    sudo = [] if root else ["sudo"]
    command = [*sudo, installer, *_INSTALLERS[installer], *packages]
    by_hand = f"Install it with: {shlex.join(command)}"
    if not root and not (shutil.which("sudo") and _agrees(f"{need} Run `{shlex.join(command)}`?")):
        raise TorporError(f"{need} {by_hand}")

    progress(f"Installing {names}")
    if installer == "apt-get":
        _run([*sudo, installer, "update"])  # One broken source need not stop the install.
    result = _run(command)
    if result.returncode != 0:
        complaint = (result.stderr.strip().splitlines() or ["no reason given"])[-1]
        raise TorporError(f"{need} Installing failed ({complaint}). {by_hand}")


def _agrees(question: str) -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
