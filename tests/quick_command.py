"""Runs the torpor command in a process of its own, forked from one that has done the imports.

A new interpreter spends seconds on imports, and a fork a few milliseconds.
"""

import importlib
import multiprocessing
import os
import pkgutil
import signal
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

_FORKS = multiprocessing.get_context("forkserver")
_LIBRARIES = ["pytest", "xdist", "anthropic", "apprise", "docker", "git", "rich.console"]


def _own_modules():
    package = importlib.import_module("orchestrator")
    names = (found.name for found in pkgutil.walk_packages(package.__path__, "orchestrator."))
    return [name for name in names if "__main__" not in name and ".inside" not in name]


_FORKS.set_forkserver_preload([__name__, *_LIBRARIES, *_own_modules()])


class ForkedCommand:
    """A running command, which is used like a `subprocess.Popen` with three text pipes."""

    def __init__(self, arguments, environment):
        their_stdin, stdin = _FORKS.Pipe(duplex=False)
        stdout, their_stdout = _FORKS.Pipe(duplex=False)
        stderr, their_stderr = _FORKS.Pipe(duplex=False)
        theirs = [their_stdin, their_stdout, their_stderr]
        self._process = _FORKS.Process(
            target=_main, args=(arguments, environment, theirs), daemon=True
        )
        self._process.start()
        for end in theirs:
            end.close()
        self.pid = self._process.pid
        self.stdin = _as_file(stdin, "w")
        self.stdout = _as_file(stdout, "r")
        self.stderr = _as_file(stderr, "r")

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("torpor", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def communicate(self, text=""):
        if self.stdout.closed:
            return "", ""
        with ThreadPoolExecutor() as threads:
            output = threads.submit(_read_and_close, self.stdout)
            errors = threads.submit(_read_and_close, self.stderr)
            try:
                with suppress(BrokenPipeError):
                    if text:
                        self.stdin.write(text)
                    self.stdin.close()
                self.wait()
            finally:
                self.kill()  # When a test times out, the readers must come to an end.
        return output.result(), errors.result()


def run(arguments, environment, stdin):
    command = ForkedCommand(arguments, environment)
    output, errors = command.communicate(stdin)
    return subprocess.CompletedProcess(arguments, command.returncode, output, errors)


def _as_file(end, mode):
    with end:
        return os.fdopen(os.dup(end.fileno()), mode, encoding="utf-8")


def _read_and_close(file):
    with file:
        return file.read()


def _main(arguments, environment, pipes):
    from orchestrator.cli.entry import main

    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    for number, end in enumerate(pipes):
        with end:
            os.dup2(end.fileno(), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    sys.argv = ["torpor", *arguments]
    try:
        main()
    except Exception:
        traceback.print_exc()
        sys.exit(1)
