"""The arithmetic and the checks of the speed benchmarks. Nothing here is timed."""

import importlib
import json

import pytest

from orchestrator import bundled

MARK = {"cache_control": {"type": "ephemeral"}}


@pytest.fixture
def race(monkeypatch):
    monkeypatch.syspath_prepend(bundled.CHECKOUT / "benchmarks")
    return lambda name: importlib.import_module(f"race.{name}")


def request(texts, system="s" * 50_000, **more):
    messages = [{"role": "user", "content": [{"type": "text", "text": text}]} for text in texts]
    body = {"model": "m", "system": [{"type": "text", "text": system}], "messages": messages}
    return json.dumps(body | more, separators=(",", ":")).encode()


@pytest.mark.parametrize(
    ("second", "rate"),
    [
        (request(["a", "b"], **MARK), 0.1),
        (request(["a", "b"]), 1),
        (request(["changed", "b"], **MARK), 1.25),
        (request(["a", "b"], model="another", **MARK), 1.25),
        (request(["a", *"b" * 21], **MARK), 1.25),
    ],
    ids=["extended", "unmarked", "edited", "another model", "beyond the lookback"],
)
def test_only_a_marked_and_unchanged_prefix_within_reach_is_read_from_cache(race, second, rate):
    cost = race("caching").input_cost
    first = request(["a"], **MARK)
    assert cost([first]) == pytest.approx(1.25 * len(first), rel=0.01)
    assert cost([first, second]) - cost([first]) == pytest.approx(rate * len(second), rel=0.03)


def test_a_short_prefix_is_not_cached(race):
    short = request(["a"], system="s", **MARK)
    assert race("caching").input_cost([short, short]) == 2 * len(short)


def test_a_contestant_that_cuts_or_skips_an_output_gets_no_figure(race):
    work = race("work")

    def verify(outputs):
        results = [{"type": "tool_result", "content": output} for output in outputs]
        work.verify("It", json.dumps({"messages": [{"content": results}]}), work.STEPS)

    verify(whole := work.outputs())
    assert {len(output.encode()) for output in whole} == {work.OUTPUT_BYTES}
    for outputs in (whole[:-1], [whole[0][:-1], *whole[1:]]):
        with pytest.raises(work.Void):
            verify(outputs)
