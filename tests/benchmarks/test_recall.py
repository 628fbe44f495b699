"""The arithmetic of the recall benchmarks."""

import json
import subprocess
import sys

import pytest

from orchestrator import bundled


def benchmark(name, *arguments):
    command = [sys.executable, bundled.CHECKOUT / "benchmarks" / name, *arguments]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def test_the_benchmark_scores_the_share_of_evidence_that_was_found(tmp_path):
    conversation = {
        "session_1": [{"speaker": "Ann", "dia_id": "D1:1", "text": "I bought a kayak."}],
        "session_2": [{"speaker": "Bo", "dia_id": "D2:1", "text": "It rained."}],
    }
    questions = [
        {"question": "Whose kayak?", "evidence": ["D1:1; D2:1", "D"], "category": 1},
        {"question": "Whose kayak?", "evidence": ["D9:9"], "category": 2},
        {"question": "Whose kayak?", "evidence": ["D1:1"], "category": 5},
    ]
    (tmp_path / "set.json").write_text(
        json.dumps([{"conversation": conversation, "qa": questions}])
    )
    result = benchmark("recall.py", tmp_path / "set.json")
    assert (result["recall_at_10"], result["questions"]) == (0.5, 1)


@pytest.mark.slow
def test_the_scale_benchmark_runs_on_a_small_journal(tmp_path):
    (tmp_path / "year").mkdir()  # Stands for the year of memory, which is slow to write.
    result = benchmark("recall_scale.py", "--folder", tmp_path, "--events=400", "--queries=5")
    assert result["overlap_with_unpruned"] == 1
    assert set(result["by_size"]) == {"1000", "400"}
