"""What reaches a dream, and how the times in it are written."""

from datetime import UTC, datetime

from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import use
from tests.world import bash


def test_a_remembered_fact_and_a_message_reach_a_dream_that_has_no_room_for_the_rest(world):
    world.configure(model={"long_conversation_tokens": 10_000})
    fact = f"The harbour {'is very far, and it ' * 20}closes at nine"
    world.tell("Never email the harbour master.")
    noise = [bash(f"seq {n} 200 # {'x' * 200}") for n in range(45)]
    world.run(wake=[use("remember", text=fact), noise])
    opening = world.requests(Phase.DREAM)[0].opening
    assert fact in opening
    assert "Never email the harbour master." in opening
    left_out = world.dreams()[0].left_out
    assert f"({left_out.events} earlier events, between {left_out.first} and" in opening


def test_remembered_facts_that_are_too_many_for_one_dream_wait_for_the_next(world):
    facts = [f"Fact {n} {'is long ' * 120}".strip() for n in range(50)]
    world.run(2, wake=[[use("remember", text=fact) for fact in facts]])
    first, second = (r.opening for r in world.requests(Phase.DREAM))
    assert all((fact in first) != (fact in second) for fact in facts)


def test_a_dream_and_the_creator_see_times_in_the_creatures_zone(world):
    world.configure(schedule={"timezone": "Asia/Tokyo"})
    world.clock.time = datetime(2040, 1, 1, 20, tzinfo=UTC)
    world.run(wake=[use("diary", text="A line.\n" * 200)])
    world.evaluate()
    stamp = "Mon 2040-01-02 05:00 JST"
    assert world.requests(Phase.DREAM)[0].opening.count(stamp) == 2
    assert f"It is {stamp}." in world.requests(Phase.CREATOR)[0].opening
    assert stamp in (world.creature.memory / "diary.md").read_text()
