"""Runs one git command on the host, bounded in time and in output, with no hook."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from orchestrator.clock import Deadline, OutOfTime
from orchestrator.errors import TorporError
from orchestrator.home.git import GitFailed
from orchestrator.text import span

MOST_OUTPUT = 64 << 20
_POLL_SECONDS = 0.1
_OVERRIDES = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "core.useReplaceRefs": "false",
    "fetch.recurseSubmodules": "false",
    "push.recurseSubmodules": "no",
    "push.followTags": "false",
    "submodule.recurse": "false",
    "gc.autoDetach": "false",
    "maintenance.auto": "false",
}
# The rest of git's variables could point it at another repository, or trace a token into a file.
_HOW_TO_CONNECT = ("GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_ASKPASS", "GIT_EXEC_PATH")
_WHOSE_SETTINGS = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_NO_QUESTIONS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "GIT_ASKPASS": ""}


@dataclass(frozen=True)
class GitResult:
    status: int
    output: bytes
    complaint: str
    is_cut: bool = False
    """Whether git was stopped because it wrote too much."""

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").strip()


def environment(config: Sequence[tuple[str, str]] = (), *, may_ask: bool = False) -> dict[str, str]:
    """Gives the operator's variables, with git settings that thus stand in no argument list."""
    kept = (*_HOW_TO_CONNECT, *_WHOSE_SETTINGS, "GIT_TERMINAL_PROMPT")
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(kept)
    }
    pairs = [*_OVERRIDES.items(), *config]
    for number, (key, value) in enumerate(pairs):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
    variables.update(GIT_CONFIG_COUNT=str(len(pairs)), LANGUAGE="en")
    return variables if may_ask else variables | _NO_QUESTIONS


def run_git(
    folder: Path,
    arguments: Sequence[str],
    variables: Mapping[str, str],
    deadline: Deadline,
    *,
    feed: bytes | IO[bytes] = b"",
    into: IO[bytes] | None = None,
    most: int = MOST_OUTPUT,
    on_terminal: bool = False,
) -> GitResult:
    """Gives what git said, whatever its status. With `into`, its output goes to that file."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as captured:
        if isinstance(feed, bytes):
            given.write(feed)
            given.seek(0)
        output = into or captured
        try:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=folder,
                env=variables,
                stdin=given if isinstance(feed, bytes) else feed,
                stdout=output,
                stderr=subprocess.PIPE,
                start_new_session=not on_terminal,  # Without a terminal, ssh asks nothing.
            )
        except FileNotFoundError:
            raise TorporError("Torpor needs git, and found none. Install it.") from None
        with process:
            try:
                complaint = _wait(process, deadline, output, most)
            except OutOfTime:
                raise GitFailed(f"git {arguments[0]} took over {span(deadline.seconds)}.") from None
            finally:
                _end(process, whole_group=not on_terminal)
        captured.seek(0)
        said = complaint.decode(errors="replace")
        return GitResult(process.returncode, captured.read(most), said, _size(output) > most)


def _wait(
    process: subprocess.Popen[bytes], deadline: Deadline, output: IO[bytes], most: int
) -> bytes:
    while _size(output) <= most:
        try:
            return process.communicate(timeout=min(_POLL_SECONDS, deadline.left()))[1]
        except subprocess.TimeoutExpired as waiting:
            if process.poll() is not None:  # A shared ssh connection keeps the pipe open.
                return waiting.stderr or b""
    return b""


def _end(process: subprocess.Popen[bytes], *, whole_group: bool) -> None:
    """Asks before it kills, so that git can remove its lock files."""
    send = os.killpg if whole_group else os.kill
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                send(process.pid, number)
                process.wait(2)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
