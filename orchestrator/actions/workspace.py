"""Copying files into and out of a creature's workspace, and running commands there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from orchestrator.actions.callbacks import OnText, log_progress
from orchestrator.actions.operation import CreatureActions
from orchestrator.life import workspace_access, workspace_files
from orchestrator.life.workspace_files import FileEntry as FileEntry
from orchestrator.life.workspace_files import WorkspaceFile as WorkspaceFile
from orchestrator.sandbox.command_runner import CommandResult
from orchestrator.sandbox.piping import Pipes
from orchestrator.sandbox.protocol import Process
from orchestrator.sandbox.transfer import Copied


class WorkspaceActions(CreatureActions):
    """`creature.workspace`: its files, reached only through a sandbox, and also beside a wake."""

    def put(
        self, source: str | Path, target: str = "", *, progress: OnText = log_progress
    ) -> Copied:
        """Copies a file or a folder of this machine into the workspace, as cp would."""
        with self._target.changing() as operation:
            return workspace_access.put(operation.records, str(source), target, progress)

    def fetch(
        self,
        source: str,
        target: str | Path,
        *,
        force: bool = False,
        progress: OnText = log_progress,
    ) -> Copied:
        """Copies a file or a folder out of the workspace. Only `force` writes over a file."""
        with self._target.reading() as records:
            return workspace_access.fetch(records, source, Path(target), force, progress)

    def run(self, command: str, *, progress: OnText = log_progress) -> CommandResult:
        """Runs one shell command in a sandbox like that of a wake."""
        with self._target.changing() as operation:
            return workspace_access.run_command(operation.records, command, progress)

    def pipe(
        self,
        command: str,
        *,
        on_output: Callable[[bytes], object],
        on_errors: Callable[[bytes], object],
        source: int | None = None,
        progress: OnText = log_progress,
    ) -> int:
        """Runs a command as `run` does, passes on every byte as it comes, and gives its status.

        The command reads its input from the file descriptor `source`.
        """
        with self._target.changing() as operation:
            pipes = Pipes(source, on_output, on_errors)
            return workspace_access.pipe(operation.records, command, pipes, progress)

    def look(self, path: str = "", *, progress: OnText = log_progress) -> WorkspaceFile:
        """Lists a folder, or gives the start of a file's text."""
        with self._target.reading() as records:
            return workspace_files.look(records, path, progress)

    @contextmanager
    def terminal(self, *, progress: OnText = log_progress) -> Iterator[Process]:
        """Starts the interactive shell to which `torpor shell` attaches."""
        with (
            self._target.changing() as operation,
            workspace_access.terminal(operation.records, progress) as process,
        ):
            yield process
