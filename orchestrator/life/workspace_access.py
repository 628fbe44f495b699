"""The operator in a creature's workspace: copying files, and a shell. Both work beside a wake."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from orchestrator.clock import Clock, Deadline
from orchestrator.errors import TorporError
from orchestrator.home.disk import lock
from orchestrator.home.paths import CreaturePaths, expand_user, is_a_home, refuse_workspace
from orchestrator.host import Host, Records
from orchestrator.life.project_folder import ProjectFolder
from orchestrator.life.run_lock import creature_sandbox
from orchestrator.repository.address import parse_address
from orchestrator.repository.connecting import Connection, connect
from orchestrator.sandbox import layout, transfer
from orchestrator.sandbox.command_runner import CommandResult, CommandRunner
from orchestrator.sandbox.lines import faults_as_errors
from orchestrator.sandbox.piping import Pipes, run_piped
from orchestrator.sandbox.protocol import Mount, Process, Progress, Sandbox
from orchestrator.sandbox.transfer import Copied
from orchestrator.sandbox.workspaces import open_workspace
from orchestrator.settings.schema import SandboxSettings
from orchestrator.text import brief

_COMMAND_SECONDS = 6 * 3600


def put(records: Records, typed: str, target: str, progress: Progress) -> Copied:
    source = _checked_source(typed)
    place = transfer.inside(target)
    with visit(records, "cp", progress) as (sandbox, guest):
        limits = records.settings.sandbox
        with open_workspace(sandbox, guest, limits, writable=True) as runner:
            is_folder = target.endswith("/") or runner.is_folder(str(place))
            if is_folder and not _means_contents(typed):
                place /= Path(typed).absolute().name
            return transfer.copy_in(runner, source, place, limits.workspace_mb, guest.home)


def fetch(records: Records, typed: str, target: Path, force: bool, progress: Progress) -> Copied:
    source = transfer.inside(typed)
    limits = records.settings.sandbox
    if target.is_dir() and not _means_contents(typed) and source != transfer.inside(""):
        target /= source.name
    refuse_workspace(target)
    if not target.parent.is_dir():
        raise TorporError(f"There is no folder {target.parent}.")
    if _means_contents(typed) and target.is_dir():
        target = target.resolve()
    with (
        visit(records, "cp", progress) as (sandbox, guest),
        open_workspace(sandbox, guest, limits) as runner,
    ):
        return transfer.copy_out(runner, source, target, limits.workspace_mb, force=force)


def _means_contents(typed: str) -> bool:
    """As with cp, `folder/.` stands for what is in the folder."""
    return typed in ("", ".", "./") or typed.endswith("/.")


def fill(
    sandbox: Sandbox,
    creature: CreaturePaths,
    limits: SandboxSettings,
    folder: str,
    *,
    skip_ignored: bool = False,
    on_warning: Progress = lambda _: None,
) -> Copied:
    """Copies a folder into a new creature's workspace."""
    source = _checked_source(folder)
    if not source.is_dir():
        raise TorporError(f"{folder} is not a folder.")
    project = ProjectFolder(source, skip_ignored=skip_ignored)
    with open_workspace(sandbox, creature, limits, writable=True) as runner:
        copied = project.copy_in(runner, limits.workspace_mb, creature.home)
    for warning in project.warnings():
        on_warning(warning)
    return copied


def clone(sandbox: Sandbox, creature: CreaturePaths, limits: SandboxSettings, given: str) -> None:
    """Makes a repository a creature's upstream, and checks it out within the creature's limits."""
    connect(creature, sandbox, Connection(parse_address(given)), Clock())


def run_command(records: Records, command: str, progress: Progress) -> CommandResult:
    with visit(records, "shell", progress) as (sandbox, guest):
        limits = records.settings.sandbox
        mounts = _mounts_of_a_wake(records, sandbox)
        with (
            faults_as_errors(),
            CommandRunner(
                sandbox, guest, limits, mounts, Deadline(_COMMAND_SECONDS + 60), records.access()
            ) as runner,
        ):
            result = runner.run(command, _COMMAND_SECONDS)
    records.note_refused(runner.refused_hosts)
    return result


def pipe(records: Records, command: str, pipes: Pipes, progress: Progress) -> int:
    with _like_a_wake(records, f"{layout.KIT}/pipe.py", progress) as process:
        return run_piped(process, command, pipes)


def terminal(records: Records, progress: Progress) -> AbstractContextManager[Process]:
    return _like_a_wake(records, f"{layout.KIT}/terminal.py", progress)


@contextmanager
def _like_a_wake(records: Records, script: str, progress: Progress) -> Iterator[Process]:
    with visit(records, "shell", progress) as (sandbox, guest):
        mounts = _mounts_of_a_wake(records, sandbox)
        process = layout.start(
            sandbox, guest, records.settings.sandbox, script, mounts, records.access()
        )
        try:
            yield process
        finally:
            process.stop()
            records.note_refused(process.refused_hosts)


def _mounts_of_a_wake(records: Records, sandbox: Sandbox) -> list[Mount]:
    host = Host(records, sandbox, None)
    host.require_equipment()
    workspace = layout.workspace_mount(records.creature, writable=True)
    return [workspace, *host.mounts_beside_workspace(records.approved_genome())]


def _checked_source(typed: str) -> Path:
    path = expand_user(typed)
    refuse_workspace(path)
    if not typed or not path.exists():
        raise TorporError(f"There is no file or folder {brief(typed, 200)!r}.")
    resolved = path.resolve()
    if any(map(is_a_home, (resolved, *resolved.parents))):
        raise TorporError(f"{typed} is in a home of Torpor's, which no creature may be shown.")
    return resolved


@contextmanager
def visit(
    records: Records, role: str, progress: Progress
) -> Iterator[tuple[Sandbox, CreaturePaths]]:
    """Gives the creature under another name, so that a wake does not remove this as a leftover."""
    busy = f"Another `torpor {role}` is open on {records.name}. End that one first."
    with (
        lock(records.creature.lock(role), busy=busy),
        creature_sandbox(records.creature, progress) as sandbox,
    ):
        guest = replace(records.creature, name=f"{records.name}.{role}")
        sandbox.remove(layout.labels(guest))
        yield sandbox, guest
