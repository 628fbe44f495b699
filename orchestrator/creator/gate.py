"""The checks that a genome must pass, in throwaway sandboxes, before anyone reviews it."""

import re
import shlex
import shutil
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from orchestrator.clock import Deadline, OutOfTime
from orchestrator.creator.patch import Files, Patch
from orchestrator.creator.proposals import Check
from orchestrator.creator.rehearsal import rehearse
from orchestrator.home.disk import lock, make_folder
from orchestrator.home.paths import Home
from orchestrator.home.settings import Settings, WakeSettings
from orchestrator.host import Records, found
from orchestrator.model.scripted import as_scripted
from orchestrator.sandbox import layout
from orchestrator.sandbox.bench import Bench
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Bind, Mount, Sandbox, Scratch
from orchestrator.text import clip, count

_COMPILE = """
import pathlib, sys
sys.tracebacklimit = 0
pathlib.Path("main.py").read_bytes()
for path in pathlib.Path().rglob("*.py"):
    compile(path.read_bytes(), str(path), "exec")
"""
_TEST = "python3 -m unittest discover -s tests -t ."


def run_gate(
    records: Records, sandbox: Sandbox, patch: Patch, stop: threading.Event
) -> list[Check]:
    """Stops at the first check that fails."""
    if patch.problems:
        return [Check("files", False, "\n".join(patch.problems))]
    checks = [Check("files", True, f"{count(len(patch.changes), 'plain text file')} changed")]
    with (
        _stand_in(records, sandbox, patch.after) as stand_in,
        closing(_checks(stand_in, sandbox, stop)) as remaining,
    ):
        for check in remaining:
            checks.append(check)
            if not check.passed:
                break
    return checks


def _checks(
    stand_in: Records, sandbox: Sandbox, stop: threading.Event
) -> Generator[Check, None, None]:
    creature, settings = stand_in.creature, stand_in.settings
    seconds = settings.creator.gate_seconds
    mounts: list[Mount] = [
        Scratch(layout.WORKSPACE, 64),
        Bind(creature.memory, layout.MEMORY),
        Bind(stand_in.approved_genome(), layout.GENOME),
    ]
    deadline = Deadline(2 * seconds + 60, stop)
    with Bench(sandbox, creature, settings.sandbox, mounts, deadline) as bench:
        passed, output = _run(bench, f"python3 -I -c {shlex.quote(_COMPILE)}", seconds)
        yield Check("compiles", passed, "" if passed else output)
        passed, output = _run(bench, _TEST, seconds)
    summary = re.search(r"(?m)^Ran ([1-9]\d*) tests? in .*\n\n(OK.*)", output)
    if passed and summary:
        yield Check("tests", True, f"{count(int(summary[1]), 'test')}: {summary[2]}")
    else:
        yield Check("tests", False, "No test ran to its end." if passed else output)

    trouble = rehearse(stand_in, sandbox, stop)
    yield Check("rehearsal", not trouble, trouble or "ran a command, set a rule and slept")


def _run(bench: Bench, command: str, seconds: float) -> tuple[bool, str]:
    try:
        result = bench.run(f"cd {layout.GENOME} && {command}", seconds)
    except (LineFault, OutOfTime) as fault:
        return False, f"The sandbox {str(fault) or 'ran out of time'}."
    return result.status == 0, clip(result.output, 3000)


@contextmanager
def _stand_in(records: Records, sandbox: Sandbox, genome: Files) -> Iterator[Records]:
    """A newborn with the patched genome and a sample memory, so that nothing real is touched."""
    real, own = records.creature, records.settings
    creature = replace(real, name=f"{real.name}.gate", root=real.cache / "gate")
    limits = WakeSettings(
        max_minutes=own.creator.gate_seconds / 60,
        max_command_seconds=30,
        silence_seconds=own.wake.silence_seconds,
    )
    settings = as_scripted(Settings(sandbox=own.sandbox, creator=own.creator, wake=limits))
    with lock(real.lock("gate")):
        sandbox.remove(layout.labels(creature))
        shutil.rmtree(creature.root, ignore_errors=True)
        try:
            make_folder(creature.root)
            found(creature, "Rehearse a wake.", genome, records.clock)
            with Records(creature, records.clock, settings, Home(creature.root)) as stand_in:
                yield stand_in
        finally:
            shutil.rmtree(creature.root, ignore_errors=True)
