"""One cycle against a real endpoint. Opt in as docs/development.md describes."""

import os

import pytest

from orchestrator.clock import Clock
from orchestrator.journal.events import Kind
from orchestrator.life import cycle
from orchestrator.model.endpoint import Endpoint

MODEL = os.environ.get("TORPOR_LIVE_MODEL")
KEY, URL = os.environ.get("ANTHROPIC_API_KEY", ""), os.environ.get("ANTHROPIC_BASE_URL")


@pytest.mark.skipif(not MODEL, reason="set TORPOR_LIVE_MODEL to call a real model")
@pytest.mark.timeout(1800)
def test_a_wake_and_its_dream_end_in_order(world):
    world.configure(
        model={"default": MODEL},
        budget={"daily_usd": 0.5},
        wake={"sleep_at": 4, "max_output_tokens": 2000},
        dream={"turns": 6, "max_output_tokens": 2000},
    )
    if window := os.environ.get("TORPOR_LIVE_FREE_WINDOW"):
        world.configure(models={MODEL: {"input": 0, "output": 0, "context_window": int(window)}})
    world.tell("Write today's date into date.txt with bash, and then sleep.")
    cycle.run(world.creature, 1, Endpoint(KEY, URL or "https://api.anthropic.com"), Clock(), print)
    assert world.ending().data["outcome"] in ("slept", "forced")
    assert all(reply.data["usage"]["output"] for reply in world.events(Kind.REPLY))
    assert len(world.dreams()) == 1
    assert all(entry.basis != "claimed" for entry in world.memory().observations.values())
