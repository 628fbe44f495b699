"""Tries a back end's mounts for real, as a creature would use them."""

import secrets
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Mount, Sandbox, SandboxUnavailable
from orchestrator.sandbox.workspaces import make_workspace, remove_workspace
from orchestrator.settings.schema import SandboxSettings
from orchestrator.text import brief

_WRITE = "cp ../.self/probe . && ! touch ../.self/x 2>/dev/null && git --version"
_CURE = (
    "The engine must run on this machine and be allowed to mount the home: add the home to its "
    "file sharing, turn off userns-remap, or choose another folder with --home."
)


def probe_mounts(sandbox: Sandbox, home: Home, limits: SandboxSettings) -> None:
    """Raises TorporError unless memory is read-only, and the workspace keeps what is written."""
    root = Path(tempfile.mkdtemp(dir=home.root, prefix=".doctor-"))
    creature = CreaturePaths(home, ".doctor", root)
    word = secrets.token_hex(8)
    try:
        write_file(creature.memory / "probe", word.encode())
        make_workspace(sandbox, creature)
        mounts: list[Mount] = [
            layout.workspace_mount(creature, writable=True),
            layout.memory_mount(creature),
        ]
        _run(sandbox, creature, limits, mounts, _WRITE)
        _run(sandbox, creature, limits, mounts, f"grep -x {word} probe && rm -r probe .home")
    finally:
        with suppress(TorporError):  # It would hide why the probe failed.
            remove_workspace(sandbox, creature, limits)
        shutil.rmtree(root, ignore_errors=True)


def _run(
    sandbox: Sandbox,
    creature: CreaturePaths,
    limits: SandboxSettings,
    mounts: Sequence[Mount],
    command: str,
) -> None:
    try:
        with CommandRunner(sandbox, creature, limits, mounts, Deadline(120)) as runner:
            result = runner.run(command, 60)
    except (LineFault, SandboxUnavailable) as fault:
        raise TorporError(f"A sandbox did not start ({fault}). {_CURE}") from None
    if result.status != 0:
        raise TorporError(f"The probe failed ({brief(result.output, 200)}). {_CURE}")
