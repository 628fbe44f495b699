"""The sandbox of a dream or of the Creator: the creature's world, on a view that is thrown away."""

from typing import Self

from pydantic import BaseModel, Field

from orchestrator.clock import Deadline
from orchestrator.host import Host
from orchestrator.model.toolbox import Output
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandResult, CommandRunner
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Mount, SandboxUnavailable, Scratch, StaticFiles
from orchestrator.text import brief

_REAL_WORKSPACE = "/opt/torpor/workspace"
_REAL_GENOME = "/opt/torpor/genome"
_GENOME_MB = 32
_TIMEOUT = 120
_ALERT = "dreams cannot write"
_HINDRANCES = (
    "No space left on device",
    "database or disk is full",
    "Invalid cross-device link",  # Some overlays cannot rename a folder.
)
"""What a view or a copy can make a program say, where the real workspace would not."""
_READ_ONLY_HINDRANCES = ("Read-only file system", "readonly database")


class Bash(BaseModel):
    """Run a command in a new shell, in a throwaway copy of the workspace: no network, and the
    creature's /tmp and processes are gone. You can cite its result next turn."""

    command: str = Field(max_length=100_000)
    timeout: float | None = Field(default=None, gt=0, description="Seconds (120).")


class ScratchSandbox:
    """Starts at the first command, so a dream that runs none costs no sandbox and no copy."""

    def __init__(
        self, host: Host, deadline: Deadline, commit: str, *, genome_writable: bool = False
    ) -> None:
        self.bench: CommandRunner | None = None
        self._notices: list[str] = []
        self._commands = 0
        self._read_only = False
        self._host = host
        self._deadline = deadline
        self._commit = commit
        self._genome_writable = genome_writable

    @property
    def is_used(self) -> bool:
        """Whether the last command had others before it on the same copy."""
        return self._commands > 1

    def bash(self, request: Bash) -> Output:
        longest = self._host.records.settings.wake.max_command_seconds
        try:
            result = self._run(request.command, min(request.timeout or _TIMEOUT, longest))
            text = result.output
            failed = result.status != 0
            ran = not self._is_hindered(result)
            if not ran:
                self._notices.append(
                    "This may have failed only because it is not the real workspace, so it "
                    "refutes nothing and cannot be cited."
                )
        except LineFault as fault:
            text = f"[no result: the sandbox {fault}. The next command gets fresh copies]"
            failed = True
            ran = False
        notice = " ".join(self._notices)
        self._notices = []
        return Output(text, failed, ran, notice)

    def check(self, command: str, seconds: float) -> tuple[bool | None, str]:
        """Whether it passed, or None if the sandbox stood in its way, and its output."""
        try:
            result = self._run(command, seconds)
        except LineFault as fault:
            return None, f"[no result: the sandbox {fault}]"
        if result.status == 0:
            return True, result.output
        if result.status is None or self._is_hindered(result):
            return None, result.output
        return False, result.output

    def _is_hindered(self, result: CommandResult) -> bool:
        """Says whether the result may be the sandbox's doing, and not the truth of the matter."""
        failed = result.status != 0
        if self._read_only:  # A program need not say why it failed, so no failure counts.
            return failed or any(sign in result.output for sign in _READ_ONLY_HINDRANCES)
        return failed and any(sign in result.output for sign in _HINDRANCES)

    def _run(self, command: str, seconds: float) -> CommandResult:
        try:
            self.bench = self.bench or self._start()
            self._commands += 1
            return self.bench.run(command, seconds)
        except LineFault:
            self.close()
            raise

    def _start(self) -> CommandRunner:
        self._read_only = False
        try:
            runner = self._open_view()
        except SandboxUnavailable as no_view:  # If the engine itself is down, the copy fails too.
            self.close()
            runner = self._open_copy(str(no_view))
        if self._genome_writable:
            runner.copy(_REAL_GENOME, layout.GENOME)
        return runner

    def _open_view(self) -> CommandRunner:
        records = self._host.records
        size_mb = 2 * records.settings.dream.copy_limit_mb
        runner = self._open([layout.workspace_view(records.creature, size_mb)])
        runner.wait_until_ready()
        return runner

    def _open_copy(self, why_no_view: str) -> CommandRunner:
        """Copies the workspace into memory or, if it is too large, mounts it read-only."""
        creature = self._host.records.creature
        limit_mb = self._host.records.settings.dream.copy_limit_mb
        copied: list[Mount] = [
            layout.workspace_mount(creature, _REAL_WORKSPACE),
            Scratch(layout.WORKSPACE, 2 * limit_mb),
        ]
        runner = self._open(copied)
        furthest = max(limit_mb, self._host.records.settings.sandbox.workspace_mb) << 20
        size = runner.measure(_REAL_WORKSPACE, furthest)
        self._host.workspace_size = size
        if size > limit_mb << 20:
            self.close()
            self._read_only = True
            self._tell_of_read_only(limit_mb, why_no_view)
            return self._open([layout.workspace_mount(creature)])
        if trouble := runner.copy(_REAL_WORKSPACE, layout.WORKSPACE):
            self._notices.append(
                f"Your copy of the workspace lacks some files: {brief(trouble, 300)}"
            )
        return runner

    def _tell_of_read_only(self, limit_mb: int, why_no_view: str) -> None:
        self._notices.append(
            f"The workspace is over {limit_mb} MB, so you have it read-only. A command that "
            "fails refutes nothing. You can write in /tmp."
        )
        records = self._host.records
        text = (
            f"The dreams of {records.name} get its workspace read-only, so they cannot rerun "
            f"what writes there. It is over dream.copy_limit_mb ({limit_mb:,} MB), and there is "
            f"no copy-on-write view: {brief(why_no_view, 300)}\n"
            "Raise that limit, or see `torpor doctor`."
        )
        records.index.outbox.add(records.name, _ALERT, limit_mb, text, records.clock.now())

    def _open(self, mounts: list[Mount]) -> CommandRunner:
        records = self._host.records
        genome = records.history.export(self._commit, "genome")
        mounts = [*mounts, layout.memory_mount(records.creature), *self._host.extra_mounts()]
        if self._genome_writable:
            mounts += [StaticFiles(genome, _REAL_GENOME), Scratch(layout.GENOME, _GENOME_MB)]
        else:
            mounts.append(StaticFiles(genome, layout.GENOME))
        self.bench = CommandRunner(
            self._host.sandbox, records.creature, records.settings.sandbox, mounts, self._deadline
        )
        return self.bench

    def close(self) -> None:
        runner = self.bench
        self.bench = None
        self._commands = 0
        if runner:
            runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
