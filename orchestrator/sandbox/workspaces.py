"""Makes, opens, copies and removes workspaces. Only a sandbox ever touches their files."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file
from orchestrator.home.paths import CreaturePaths
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner, Part
from orchestrator.sandbox.lines import LineFault, faults_as_errors
from orchestrator.sandbox.local import LocalWorkspaces
from orchestrator.sandbox.protocol import Mount, Sandbox, Workspace
from orchestrator.sandbox.transfer import Copied
from orchestrator.settings.schema import SandboxSettings
from orchestrator.text import brief

_SOURCE = "/opt/torpor/source"
_TARGET = "/opt/torpor/workspace"
_COPY_SECONDS = 3600
_TRANSFER_SECONDS = 6 * 3600


def make_workspace(sandbox: Sandbox, creature: CreaturePaths) -> None:
    """Stores the id first, so that what an interrupted back end has made can still be found."""
    workspace = Workspace(creature)
    write_file(workspace.id_file, f"{secrets.token_hex(16)}\n".encode())
    sandbox.make_workspace(workspace)


def has_workspace_in_home(creature: CreaturePaths) -> bool:
    """Needs no engine, so it also answers while Docker is down."""
    return LocalWorkspaces().has_workspace(Workspace(creature))


def describe_workspace(sandbox: Sandbox, creature: CreaturePaths) -> str:
    return sandbox.describe_workspace(Workspace(creature))


@contextmanager
def open_workspace(
    sandbox: Sandbox, creature: CreaturePaths, limits: SandboxSettings, *, writable: bool = False
) -> Iterator[CommandRunner]:
    """Gives a sandbox that has the workspace and nothing else, for work on its files."""
    mounts = [layout.workspace_mount(creature, writable=writable)]
    with (
        faults_as_errors(),
        _runner(sandbox, creature, limits, mounts, _TRANSFER_SECONDS) as runner,
    ):
        yield runner


def copy_workspace(
    sandbox: Sandbox, source: CreaturePaths, target: CreaturePaths, limits: SandboxSettings
) -> None:
    if not sandbox.capabilities.workspaces_in_home:
        _copy_through_host(sandbox, source, target, limits)
        return
    mounts = [
        layout.workspace_mount(source, _SOURCE),
        layout.workspace_mount(target, _TARGET, writable=True),
    ]
    with _runner(sandbox, source, limits, mounts, _COPY_SECONDS) as runner:
        try:
            trouble = runner.copy(_SOURCE, _TARGET)
        except LineFault as fault:
            trouble = f"the sandbox {fault}"
    if trouble:
        where = describe_workspace(sandbox, source)
        raise TorporError(f"Could not copy {where}: {brief(trouble, 300)}")


def _copy_through_host(
    sandbox: Sandbox, source: CreaturePaths, target: CreaturePaths, limits: SandboxSettings
) -> None:
    """Uses a sandbox for each, so that the copy need not be on the machine of the original."""
    where = describe_workspace(sandbox, source)
    copied = Copied(where, limits.workspace_mb)

    def checked(parts: Iterable[Part]) -> Iterator[Part]:
        for part in parts:
            if part.kind == "unreadable":
                why = brief(part.data.decode(errors="replace"), 300)
                raise TorporError(f"Could not copy {where}: {why}")
            copied.count(part.name, part.kind, part.data)
            if part.kind != "special":
                yield part

    with (
        open_workspace(sandbox, source, limits) as reader,
        open_workspace(sandbox, target, limits, writable=True) as writer,
    ):
        trouble = writer.unpack(layout.WORKSPACE, checked(reader.pack(layout.WORKSPACE)))
    if trouble:
        raise TorporError(f"Could not copy {where}: {brief(trouble, 300)}")


def remove_workspace(sandbox: Sandbox, creature: CreaturePaths, limits: SandboxSettings) -> None:
    sandbox.remove_workspace(Workspace(creature), lambda: _empty(sandbox, creature, limits))


def _empty(sandbox: Sandbox, creature: CreaturePaths, limits: SandboxSettings) -> None:
    mounts = [layout.workspace_mount(creature, _TARGET, writable=True)]
    with _runner(sandbox, creature, limits, mounts, _COPY_SECONDS) as runner:
        try:
            trouble = runner.empty(_TARGET)
        except LineFault as fault:
            trouble = f"the sandbox {fault}"
    if trouble:
        raise TorporError(
            f"Could not empty {describe_workspace(sandbox, creature)} ({brief(trouble, 200)}). "
            "Remove what is left there by hand, and try again."
        )


def _runner(
    sandbox: Sandbox,
    creature: CreaturePaths,
    limits: SandboxSettings,
    mounts: Sequence[Mount],
    seconds: float,
) -> CommandRunner:
    return CommandRunner(sandbox, creature, layout.plain(limits), mounts, Deadline(seconds))
