"""Runs one bash command at a time, bounded in time and in output."""

import codecs
import hashlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

SHOWN = 6000  # Bytes shown from each end of a long output.
SAVED = 2_000_000  # Bytes of a long output that are kept in a file.
FLOOD = 100_000_000  # A command that prints this much is stopped.
SAVED_FILES = 10
UNATTENDED = {"PAGER": "cat", "GIT_PAGER": "cat", "EDITOR": "true", "GIT_EDITOR": "true"}
UNATTENDED |= {"GIT_TERMINAL_PROMPT": "0", "TERM": "dumb", "NO_COLOR": "1"}


@dataclass
class Result:
    output: str
    status: int | None  # None when the command did not end by itself.


class Capture:
    """Keeps the start and the end of an output of any length."""

    def __init__(self) -> None:
        self.start = bytearray()
        self.end = b""
        self.size = 0
        self.hash = hashlib.sha256()  # By this the host tells whether what is left out has changed.

    def add(self, data: bytes) -> None:
        self.start += data[: SAVED - len(self.start)]
        self.end = (self.end + data)[-SHOWN:]
        self.size += len(data)
        self.hash.update(data)

    def text(self, file: Path) -> str:
        if self.size <= 2 * SHOWN:
            return self.start.decode(errors="replace")
        # Neither cut may split a character.
        head = codecs.getincrementaldecoder("utf-8")("replace").decode(self.start[:SHOWN])
        tail = self.end.lstrip(bytes(range(0x80, 0xC0))).decode(errors="replace")
        where = f"the first {len(self.start):,} bytes are" if self.size > SAVED else "all of it is"
        try:
            file.write_bytes(self.start)
            where += f" in {file}"
        except OSError:
            where = "/tmp is full, so it was not saved"
        where += f"; hash {self.hash.hexdigest()[:12]}"
        return f"{head}\n[... {self.size - 2 * SHOWN:,} bytes left out; {where} ...]\n{tail}"


class Shell:
    def __init__(self, lifeline: int | None = None, environment: dict[str, str] | None = None):
        """When the pipe `lifeline` closes, the host is gone, and a running command is given up."""
        self.lifeline = lifeline
        self.environment = {**os.environ, **UNATTENDED, **(environment or {})}
        self.sessions: list[int] = []
        self.job_pipes: set[int] = set()
        with suppress(OSError):
            Path.home().mkdir(exist_ok=True)

    def run(self, command: str, timeout: float) -> Result:
        before = processes()
        try:
            child, reader = self.spawn(command)
        except (OSError, ValueError) as error:
            return Result(f"[could not start the command: {error}]", None)
        self.sessions.append(child.pid)
        capture = Capture()
        with exit_notice(child.pid) as notice:
            stopped = self.watch(child, reader, notice, capture, timeout)
        if stopped:
            end_sessions([child.pid])
        status = child.wait()
        os.set_blocking(reader, False)
        with suppress(BlockingIOError):
            capture.add(os.read(reader, 1 << 20))  # All that a pipe can hold.
        self.job_pipes.add(reader)

        file = Path(f"/tmp/output-{len(self.sessions)}.txt")
        with suppress(OSError):
            Path(f"/tmp/output-{len(self.sessions) - SAVED_FILES}.txt").unlink()
        lines = [capture.text(file).replace("\0", "\ufffd").rstrip("\n")]
        if stopped:
            lines.append(f"[{stopped}; it was killed with the processes that it started]")
        elif status:
            lines.append(f"[exit status {status if status > 0 else 128 - status}]")
        new_sessions = {session for pid, session in processes().items() if pid not in before}
        if not stopped and new_sessions - set(before.values()):
            lines.append(
                "[a background job is still running. It lives until this wake ends; "
                "what it prints from now on is lost unless it goes to a file]"
            )
        return Result("\n".join(filter(None, lines)) or "[no output]", None if stopped else status)

    def spawn(self, command: str) -> tuple[subprocess.Popen[bytes], int]:
        """Starts bash, and gives it with the pipe from both of its outputs."""
        reader, writer = os.pipe()

        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                ["/bin/bash", "--noprofile", "--norc", "-c", command],
                stdin=subprocess.DEVNULL,
                stdout=writer,
                stderr=writer,
                env=self.environment,
                start_new_session=True,
            )

        try:
            try:
                child = start()
            except BlockingIOError:
                end_sessions(self.sessions)
                os.write(writer, b"[too many processes: the background jobs were killed]\n")
                child = start()
        except (OSError, ValueError):
            os.close(reader)
            raise
        finally:
            os.close(writer)
        with suppress(OSError):  # When memory runs out, the command should die and not the mind.
            Path(f"/proc/{child.pid}/oom_score_adj").write_text("1000")
        return child, reader

    def watch(
        self,
        child: subprocess.Popen[bytes],
        reader: int,
        notice: int | None,
        capture: Capture,
        timeout: float,
    ) -> str:
        """Reads until bash ends, though its jobs may not have. Says why, if it must be stopped."""
        poll = select.poll()
        for pipe in (reader, *self.job_pipes):  # Jobs are drained too, or they would block.
            poll.register(pipe, select.POLLIN)
        if self.lifeline is not None:
            poll.register(self.lifeline, 0)
        if notice is not None:
            poll.register(notice, select.POLLIN)
        end = time.monotonic() + timeout
        pause = 20.0  # Milliseconds.
        while child.poll() is None:
            if time.monotonic() > end:
                return f"timed out after {timeout:g} seconds"
            if capture.size > FLOOD:
                return f"stopped after printing more than {FLOOD:,} bytes"
            pause = min(pause * 2, 20)
            for pipe, _ in poll.poll(pause):
                if pipe == self.lifeline:
                    raise SystemExit("The host has gone.")
                if pipe == notice:
                    continue
                data = os.read(pipe, 1 << 16)
                if pipe == reader:
                    capture.add(data)
                if not data:
                    poll.unregister(pipe)
                    pause = 0.25  # Its output has ended, so bash is probably about to.
                    if pipe != reader:
                        self.job_pipes.remove(pipe)
                        os.close(pipe)
        return ""


@contextmanager
def exit_notice(pid: int) -> Iterator[int | None]:
    """A descriptor that is readable once the process has ended, where the system has such."""
    notice = None
    with suppress(OSError, AttributeError):
        notice = os.pidfd_open(pid)
    try:
        yield notice
    finally:
        if notice is not None:
            os.close(notice)


def processes() -> dict[int, int]:
    """The session of each living process."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, ValueError):
            status = Path(f"/proc/{pid}/stat").read_bytes()
            state, _, _, session = status.rpartition(b")")[2].split()[:4]
            if state not in (b"Z", b"X"):
                found[int(pid)] = int(session)
    return found


def end_sessions(sessions: list[int]) -> None:
    """Whole groups at once, because a fork loop outruns anything that kills one by one."""
    for _ in range(100):
        doomed = [pid for pid, session in processes().items() if session in sessions]
        for pid in doomed:
            with suppress(OSError):
                os.killpg(os.getpgid(pid), signal.SIGKILL)
        time.sleep(0.02)
        if not doomed:
            return
