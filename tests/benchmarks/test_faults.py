"""The benchmark that kills Torpor at random moments."""

import json
import subprocess
import sys

import pytest

from orchestrator import bundled


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_short_fault_run_finds_nothing_broken(world):
    script = bundled.CHECKOUT / "benchmarks/faults.py"
    command = [sys.executable, script, "--kills", "8", "--seed", "1", "--sandbox", world.backend]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout.splitlines()[-1])
    assert (result["kills"], result["violations"]) == (8, [])
    assert result["dreams"] > 0
    assert result["approved_calls"]
