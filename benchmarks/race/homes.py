"""Scratch homes with any number of creatures, and processes that run in them."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Records
from orchestrator.life import birth
from orchestrator.life.run_lock import remove_orphans
from orchestrator.sandbox.local import LocalWorkspaces
from orchestrator.sandbox.protocol import Workspace
from orchestrator.schedule.plan import replan
from race.work import Void

TORPOR = Path(sys.executable).with_name("torpor")
# The caps are checked as ever, and are too high to be reached.
_SETTINGS = """
[sandbox]
backend = "docker"
[budget]
daily_usd = 1000.0
home_daily_usd = 100000.0
[orchestrator]
max_awake = 50
"""


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def scratch_home() -> Iterator[Home]:
    with tempfile.TemporaryDirectory(prefix="torpor-speed-") as folder:
        home = Home(Path(folder).resolve())
        home.settings.write_text(_SETTINGS)
        yield home


def spawn(home: Home) -> CreaturePaths:
    creature = birth.spawn(home, "c0", "Read the files.", {}, Clock(), progress).creature
    with Records(creature, Clock()) as records:
        if records.settings.sandbox.backend != "docker":
            raise Void("The targets are for Docker. Unset TORPOR_SANDBOX.")
    return creature


def multiply(first: CreaturePaths, number: int) -> list[CreaturePaths]:
    """Copies its folder until there are so many, which is quicker than spawning each."""
    copies = [first.home.place_for(f"c{n}") for n in range(1, number)]
    for copy in copies:
        shutil.copytree(
            first.root, copy.root, ignore=shutil.ignore_patterns(".cache", ".workspace-id")
        )
        LocalWorkspaces().make_workspace(Workspace(copy))
        with Records(copy, Clock()) as records:
            replan(records)
    return [first, *copies]


def torpor(home: Home, *arguments: str) -> list[str | Path]:
    return [TORPOR, "--home", home.root, *arguments]


def run(
    command: list[str | Path], environment: Mapping[str, str] | None = None, cwd: Path | None = None
) -> tuple[float, str]:
    """Runs a command, and returns the seconds that it took and its output."""
    start = time.monotonic()
    done = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise Void(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return time.monotonic() - start, done.stdout


@contextmanager
def orchestrator_up(home: Home, environment: Mapping[str, str]) -> Iterator[None]:
    run(torpor(home, "up", "--detach"), environment)
    try:
        yield
    finally:
        daemon.stop(home, now=True)
        remove_orphans(home)


def wait_until(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    """Looks seldom, so as to take little from what is being timed."""
    end = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > end:
            raise Void(f"Waited {seconds:g} seconds for {what}.")
        time.sleep(0.5)
