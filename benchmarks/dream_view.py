"""Measures a dream's copy-on-write view of a large workspace on Docker, beside the full copy.

It needs 6 GB of disk. The exit status is 1 if a target is missed. The last line is JSON.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from race import homes

from orchestrator.clock import Clock, Deadline
from orchestrator.dreaming.scratch_sandbox import ScratchSandbox
from orchestrator.host import Host, Records
from orchestrator.life.workspace_access import run_command
from orchestrator.sandbox.docker.backend import DockerSandbox
from orchestrator.sandbox.protocol import Description, Process, SandboxUnavailable, WorkspaceView

MANY_FILES = """python3 -c '
from pathlib import Path
for number in range(100_000):
    file = Path(f"package{number // 100}/module{number}.py")
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"NUMBER = {number}\\n" * 20)
'"""
FIVE_GB = """for number in 1 2 3 4 5; do fallocate --length 1G data$number; done
cat > test_report.py <<END
from pathlib import Path
def test_the_report_is_written():
    Path("report.txt").write_text(str(Path("data5").stat().st_size))
    assert Path("report.txt").read_text() == str(1 << 30)
END"""
LAST_FILE = "test -s package999/module99999.py"
WRITING_TEST = "python3 -m pytest -q test_report.py"
TARGET_SHARE = 0.1


class WithoutOverlays(DockerSandbox):
    """The baseline: an engine that has no views, so that a dream copies the workspace."""

    def start(self, description: Description) -> Process:
        if any(isinstance(mount, WorkspaceView) for mount in description.mounts):
            raise SandboxUnavailable("This is the baseline.")
        return super().start(description)


WAYS = {"view": DockerSandbox, "copy": WithoutOverlays}


@contextmanager
def creature_with(files_command: str) -> Iterator[Records]:
    with homes.scratch_home() as home, Records(homes.spawn(home), Clock()) as records:
        made = run_command(records, files_command, homes.progress)
        if made.status != 0:
            sys.exit(f"Could not fill the workspace: {made.output}")
        os.sync()  # Or the first round would pay for writing the files out.
        yield records


def first_command(records: Records, way: str, command: str) -> tuple[float, bool]:
    """Gives the seconds from no sandbox to the command's result, and whether it passed."""
    with closing(WAYS[way](records.creature.home.cache)) as sandbox:
        host = Host(records, sandbox, None)
        with ScratchSandbox(host, Deadline(3600), records.history.head()) as scratch:
            start = time.monotonic()
            passed, _ = scratch.check(command, 600)
            return time.monotonic() - start, passed is True


def compare(files_command: str, command: str, rounds: int) -> dict[str, dict[str, float]]:
    """Takes the ways in turn, so that both meet the same load."""
    runs: dict[str, list[tuple[float, bool]]] = {way: [] for way in WAYS}
    with creature_with(files_command) as records:
        for _ in range(rounds):
            for way in WAYS:
                runs[way].append(first_command(records, way, command))
                homes.progress(f"  {way}: {runs[way][-1][0]:.2f} s")
    return {
        way: {
            "median_seconds": round(statistics.median(seconds for seconds, _ in results), 2),
            "passed": sum(passed for _, passed in results),
        }
        for way, results in runs.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    load_before = os.getloadavg()[0]
    homes.progress("A first command on 100,000 files")
    many = compare(MANY_FILES, LAST_FILE, rounds)
    homes.progress("A test that writes, in 5 GB")
    large = compare(FIVE_GB, WRITING_TEST, rounds)
    share = many["view"]["median_seconds"] / many["copy"]["median_seconds"]
    must_pass = (many["view"], many["copy"], large["view"])
    holds = share <= TARGET_SHARE and all(way["passed"] == rounds for way in must_pass)
    figures = {
        "100000_files": many,
        "share_of_copy": round(share, 3),
        "5_gb": large,
        "rounds": rounds,
        "cores": os.cpu_count(),
        "load": [round(load_before, 1), round(os.getloadavg()[0], 1)],
        "holds": holds,
    }
    print(json.dumps(figures))
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
