"""One cycle against a real endpoint. Opt in as docs/development.md describes."""

import os

import pytest

from orchestrator.clock import Clock
from orchestrator.journal.events import Kind, Phase
from orchestrator.life import cycle
from orchestrator.model.endpoint import Endpoint
from tests.world import observe, shown

MODEL = os.environ.get("TORPOR_LIVE_MODEL")
KEY = os.environ.get("ANTHROPIC_API_KEY", "")
URL = os.environ.get("ANTHROPIC_BASE_URL")
ORDER = "From now on, keep all dates in UTC."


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
    world.tell(f"{ORDER} Write today's into date.txt, and then sleep.")
    cycle.run(world.creature, 1, Endpoint(KEY, URL or "https://api.anthropic.com"), Clock(), print)
    check_the_cycle(world)


def check_the_cycle(world):
    assert world.ending().data["outcome"] in ("slept", "forced")
    replies = world.events(Kind.REPLY)
    assert {Phase.WAKE, Phase.DREAM} <= {reply.phase for reply in replies}
    assert all(reply.data["usage"]["output"] for reply in replies)
    (dream,) = world.dreams()
    assert dream.outcome != "failed"
    memory = world.memory()
    kept = [*memory.observations.values(), *memory.rules.values()]
    assert any("UTC" in entry.text for entry in kept), "The operator's standing order was not kept."
    assert all(entry.basis != "claimed" for entry in memory.observations.values())


def test_the_checks_pass_only_a_cycle_that_kept_the_order(world):
    def keep(request):
        return observe("Dates are in UTC.", shown(request, ORDER))

    world.tell(ORDER)
    world.run()
    with pytest.raises(AssertionError, match="was not kept"):
        check_the_cycle(world)

    world.creature = world.spawn("wasp")
    world.tell(ORDER)
    world.run(dream=[keep])
    check_the_cycle(world)
