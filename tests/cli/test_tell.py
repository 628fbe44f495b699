"""The `tell` command."""

from datetime import timedelta

import pytest

from orchestrator.journal import inbox
from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import use
from orchestrator.schedule.plan import replan
from tests.world import one_line


def test_a_message_is_redacted_and_leaves_what_planning_would(world):
    world.secret("zq7Kx9vW3pLm5Rt8", env="TOKEN")
    world.run(wake=[use("ask", question="Which token?")])
    world.cli("tell", "moth", "Use zq7Kx9vW3pLm5Rt8", "--answer", world.handle.questions()[0].id)
    (message,) = world.events(Kind.MESSAGE)
    assert message.text == "Use [secret token]"
    told = world.summary()
    assert told.question == ""
    world.clock.time = message.at
    with world.records() as records:
        replan(records)
    assert world.summary().reason == told.reason
    assert world.settle(minutes=1) == 2


@pytest.mark.parametrize("obstacle", ["paused", "parked"])
def test_a_message_is_kept_for_a_creature_that_cannot_wake(world, obstacle):
    columns = {"paused": True, "parked": "No key."}
    with world.records() as records:
        replan(records, **{obstacle: columns[obstacle]})
    world.cli("tell", "moth", "Hello")
    assert world.settle(minutes=1) == 0
    with world.records() as records:
        assert [message.text for message in inbox.undelivered(records.journal)] == ["Hello"]


def test_a_message_ends_the_wait_after_a_fault(world):
    with world.records() as records:
        replan(records, held_until=world.clock.now() + timedelta(hours=1))
    assert world.settle() == 0
    world.cli("tell", "moth", "Hello")
    assert world.settle(minutes=1) == 1


def test_a_message_must_have_text_and_fit(world):
    one_line(world.cli("tell", "moth", " ", status=1), "empty")
    one_line(world.cli("tell", "moth", "x" * 8001, status=1), "limit is 8,000")
    assert world.json("tell", "moth", "no", "quotes")["text"] == "no quotes"


def test_a_message_to_a_creature_at_its_cap_says_why_it_must_wait(world):
    world.configure(budget={"daily_usd": 0.001})
    assert "has reached its daily cap" in world.cli("tell", "moth", "Hello").stdout
