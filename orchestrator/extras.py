"""Gets the libraries that only one optional feature needs, when that feature is first used."""

import importlib
import importlib.util
import shlex
import subprocess
import sys
from pathlib import Path

from orchestrator.bundled import CHECKOUT
from orchestrator.errors import TorporError


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def require_extra(extra: str, module: str, feature: str) -> None:
    """Makes sure that `module`, which the extra brings, can be imported.

    The launcher's environment is Torpor's own, so the extra is installed there. Any other is the
    user's, so the error names the command.
    """
    if is_installed(module):
        return
    if CHECKOUT is None or Path(sys.prefix).resolve() != (CHECKOUT / ".venv").resolve():
        pip = shlex.join([sys.executable, "-m", "pip", "install", f".[{extra}]"])
        raise TorporError(
            f"{feature} needs the extra '{extra}'. In Torpor's source folder, run {pip}, "
            f"or give '.[{extra}]' to pipx install --force or uv tool install."
        )
    installer = [sys.executable, "-I", str(CHECKOUT / "scripts/make_environment.py"), extra]
    subprocess.run(installer, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=False)
    importlib.invalidate_caches()
    if not is_installed(module):
        raise TorporError(f"{feature} needs the extra '{extra}', which could not be installed.")
