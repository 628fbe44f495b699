"""The `tell` command."""

from datetime import timedelta

import pytest

from orchestrator.daemon import process as daemon
from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import use
from orchestrator.schedule.plan import replan
from orchestrator.schedule.quick_tell import tell_quickly


def test_a_quick_message_is_redacted_and_leaves_what_planning_would(world, monkeypatch):
    world.secret("zq7Kx9vW3pLm5Rt8", env="TOKEN")
    world.run(wake=[use("ask", question="Which token?")])
    world.clock.advance(minutes=1)
    monkeypatch.setattr(daemon, "is_up", lambda _home: True)
    message = tell_quickly(world.creature, "Use zq7Kx9vW3pLm5Rt8", world.clock)
    assert (message.text, world.events(Kind.MESSAGE)) == ("Use [secret token]", [message])
    quick = world.summary()
    with world.records() as records:
        replan(records)
    assert world.summary() == quick
    assert world.settle() == 2


@pytest.mark.parametrize("obstacle", ["down", "paused", "parked", "held_until"])
def test_no_message_is_told_quickly_past_an_obstacle(world, monkeypatch, obstacle):
    monkeypatch.setattr(daemon, "is_up", lambda _home: obstacle != "down")
    later = world.clock.now() + timedelta(hours=1)
    columns = {"paused": True, "parked": "No key.", "held_until": later}
    with world.records() as records:
        replan(records, **{key: value for key, value in columns.items() if key == obstacle})
    assert tell_quickly(world.creature, "Hello", world.clock) is None
    assert world.events(Kind.MESSAGE) == []
