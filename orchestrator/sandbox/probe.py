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
from orchestrator.sandbox.lines import LineFault, faults_as_errors
from orchestrator.sandbox.protocol import Mount, Network, Sandbox, SandboxUnavailable
from orchestrator.sandbox.workspaces import make_workspace, remove_workspace
from orchestrator.settings.schema import SandboxSettings, Settings
from orchestrator.text import brief

_WRITE = "cp ../.self/probe . && ! touch ../.self/x 2>/dev/null && git --version"
_WRITE_IN_VIEW = "test -s probe && rm probe && touch new"
_SHARING_CURE = (
    "The engine must run on this machine and be allowed to mount the home: add the home to its "
    "file sharing, turn off userns-remap, or choose another folder with --home."
)
_SIGNS_OF_SHARING = (
    "bind source path",
    "mounts denied",
    "not shared",
    "no such file or directory",
    "permission denied",
)


def probe_mounts(sandbox: Sandbox, home: Home, limits: SandboxSettings) -> str | None:
    """Raises TorporError unless memory is read-only, and the workspace keeps what is written.

    Says why there is no copy-on-write view of a workspace, if there is none.
    """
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
        why_no_view = _probe_view(sandbox, creature, limits)
        _run(sandbox, creature, limits, mounts, f"grep -x {word} probe && rm -r probe .home")
        return why_no_view
    finally:
        with suppress(TorporError):  # It would hide why the probe failed.
            remove_workspace(sandbox, creature, limits)
        shutil.rmtree(root, ignore_errors=True)


def try_equipment(sandbox: Sandbox, creature: CreaturePaths, settings: Settings) -> None:
    """Starts a sandbox of a new creature's, where only that shows what the back end refuses."""
    limits = settings.sandbox
    mounts = [layout.workspace_mount(creature, writable=True)]
    # An open network is not tried, because even that creature's dreams need a closed one.
    has_allowlist = settings.network.mode == "allowlist"
    network = Network("allowlist", settings.network.hosts) if has_allowlist else Network()
    with (
        faults_as_errors(),
        CommandRunner(
            sandbox, creature, limits, mounts, Deadline(3600), layout.Access(network)
        ) as runner,
    ):
        runner.wait_until_ready()


def _probe_view(sandbox: Sandbox, creature: CreaturePaths, limits: SandboxSettings) -> str | None:
    mounts = [layout.workspace_view(creature, size_mb=8)]
    try:
        with CommandRunner(sandbox, creature, limits, mounts, Deadline(120)) as runner:
            result = runner.run(_WRITE_IN_VIEW, 60)
    except (LineFault, SandboxUnavailable) as fault:
        return str(fault)
    return brief(result.output, 200) if result.status != 0 else None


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
        raise TorporError(f"A sandbox did not start ({fault}). {_cure(str(fault))}") from None
    if result.status != 0:
        raise TorporError(f"The probe failed ({brief(result.output, 200)}). {_cure(result.output)}")


def _cure(complaint: str) -> str:
    """Blames file sharing only where the complaint points to it."""
    complaint = complaint.lower()
    if "catatonit" in complaint or "init binary" in complaint:
        return "Podman needs an init program: install catatonit."
    if any(sign in complaint for sign in _SIGNS_OF_SHARING):
        return _SHARING_CURE
    return "Mend that, and run `torpor doctor` again."
