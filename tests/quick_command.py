"""Runs the torpor command in a process of its own, forked from one that has done the imports."""

import importlib
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")


def _modules():
    package = importlib.import_module("orchestrator")
    own = (found.name for found in pkgutil.walk_packages(package.__path__, "orchestrator."))
    wanted = [name for name in own if "__main__" not in name and ".inside" not in name]
    return [__name__, "pytest", "xdist", "anthropic", "git", "rich.console", *wanted]


_FORKS.set_forkserver_preload(_modules())


def run(arguments, environment, stdin):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(stdin.encode())
        process = _FORKS.Process(target=_main, args=(arguments, environment, streams), daemon=True)
        process.start()
        process.join()
        out, err = (stream.read_text() for stream in streams[1:])
    return subprocess.CompletedProcess(arguments, process.exitcode, out, err)


def _main(arguments, environment, streams):
    from orchestrator.cli.entry import main

    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    for number, (name, path) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
        setattr(sys, name, open(number, "w" if number else "r", closefd=False))  # noqa: SIM115
    sys.argv = ["torpor", *arguments]
    try:
        main()
    except Exception:
        traceback.print_exc()
        sys.exit(1)
