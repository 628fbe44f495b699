"""Copies and removes workspaces. Both happen inside a sandbox, like all work on them."""

from collections.abc import Callable
from contextlib import suppress

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.home.paths import CreaturePaths
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Mount, Sandbox
from orchestrator.settings.schema import SandboxSettings
from orchestrator.text import brief

_SOURCE, _TARGET = "/opt/torpor/source", "/opt/torpor/workspace"


def copy_workspace(
    sandbox: Sandbox, source: CreaturePaths, target: CreaturePaths, limits: SandboxSettings
) -> None:
    mounts = [layout.workspace(source, _SOURCE), layout.workspace(target, _TARGET, writable=True)]
    if trouble := _inside(sandbox, source, limits, [*mounts], lambda b: b.copy(_SOURCE, _TARGET)):
        raise TorporError(f"Could not copy {source.workspace}: {brief(trouble, 300)}")


def remove_workspace(sandbox: Sandbox, creature: CreaturePaths, limits: SandboxSettings) -> None:
    with suppress(OSError):
        creature.workspace.rmdir()  # An empty one needs no sandbox.
    if creature.workspace.exists():
        mount = layout.workspace(creature, _TARGET, writable=True)
        if trouble := _inside(sandbox, creature, limits, [mount], lambda b: b.empty(_TARGET)):
            raise TorporError(
                f"Could not empty {creature.workspace} ({brief(trouble, 200)}). "
                "Remove what is left there by hand, and try again."
            )
        creature.workspace.rmdir()


def _inside(
    sandbox: Sandbox,
    creature: CreaturePaths,
    limits: SandboxSettings,
    mounts: list[Mount],
    work: Callable[[CommandRunner], str],
) -> str:
    with CommandRunner(sandbox, creature, layout.plain(limits), mounts, Deadline(3600)) as bench:
        try:
            return work(bench)
        except LineFault as fault:
            return f"the sandbox {fault}"
