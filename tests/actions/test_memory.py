"""The operator's own changes to a memory."""

import pytest

from orchestrator.errors import TorporError
from orchestrator.journal.events import Phase
from orchestrator.memory.entries import Tier
from orchestrator.model.fake.script import use
from tests.memory.changes import port, undo
from tests.world import bash, observe, shown


@pytest.mark.slow
def test_held_retirements_are_accepted_or_declined(world):
    def facts(request):
        return [observe(f"Fact {n}", shown(request, "2 seen")) for n in range(1, 7)]

    world.run(wake=[bash("echo $((1 + 1)) se''en")], dream=[facts])
    retirements = [use("retire", id=f"o{n}", reason="Stale.") for n in range(1, 6)]
    world.run(wake=[bash("true")], dream=[retirements])
    assert world.alerts() == ["held"]
    assert "5 retirements held for you" in world.cli("status", "moth").stdout
    world.cli("memory", "decline", "moth", "o1")
    world.cli("memory", "pin", "moth", "o2")
    assert "no held change of o6" in world.cli("memory", "accept", "moth", "o6", status=1).stderr
    accepted = world.json("memory", "accept", "moth")
    assert world.texts() == ["Fact 1", "Fact 2", "Fact 6"]
    undo(world, accepted["id"])
    assert (len(world.texts()), len(world.memory().held)) == (6, 4)
    undo(world, "dream-2")
    assert world.memory().held == {}


def test_add_pin_and_forget(world):
    world.cli("memory", "add", "moth", "Never deploy", "on Fridays", "--tier", "red", "--pin")
    world.cli("memory", "add", "moth", "There is a shell", "--check", "test -x /bin/sh")
    world.cli("memory", "add", "moth", "--rule", "Ask first")
    world.tell("Forget that about Fridays")
    world.run(
        dream=[
            lambda r: use(
                "retire", id="o1", reason="Told so", evidence=shown(r, "Forget that about Fridays")
            )
        ]
    )
    assert "pinned o1" in world.results(Phase.DREAM)[-1]
    head = world.git("rev-parse", "HEAD")
    for arguments, cause in [
        (["add", "moth", "never deploy on fridays."], "copy of o1"),
        (["add", "moth", " "], "empty"),
        (["add", "moth", "x" * 501], "limit is 500"),
        (["add", "moth", "key ghp_" + "a" * 36], "credential"),
        (["add", "moth", "False", "--check", "false"], "must exit 0"),
        (["add", "moth", "Blue", "--tier", "blue"], "no tier"),
        (["forget", "moth", "o1", "o7"], "no entry o7"),
        (["undo", "moth", "dream-9"], "no change dream-9"),
        (["undo", "moth", "1"], "changed nothing"),
    ]:
        assert cause in world.cli("memory", *arguments, status=1).stderr
    assert world.git("rev-parse", "HEAD") == head
    world.cli("memory", "forget", "moth", "o1", "r1", "--why", "Out of date")
    assert world.texts() == ["There is a shell"]
    hits = world.json("recall", "moth", "deploy")
    assert [hit["retired"] for hit in hits if hit["id"] == "o1"] == ["Out of date"]


def test_red_that_overflows_the_prompt_alerts_once_and_pins_come_first(world):
    with world.curator() as curator:
        curator.add("The oldest", Tier.RED, pinned=True)
    world.clock.advance(days=1)
    world.write_by_hand(*(f"RED {number} {'x' * 400}" for number in range(100)))
    world.run(2)
    assert "The oldest" in world.requests()[-1].system
    assert len(world.requests()[-1].system) < 17_000
    assert world.alerts() == ["red"]
    assert "Memory is full" in world.cli("status", "moth").stdout


def test_what_the_operator_types_is_taken_as_meant(world):
    world.cli("memory", "add", "moth", "RED:", "Never \x01 on Fridays")
    (entry,) = world.memory().observations.values()
    assert (entry.tier, entry.text) == ("RED", "Never on Fridays")
    assert "no candidate o1" in world.cli("memory", "sight", "moth", "o1", status=1).stderr


def test_minus_one_is_not_taken_for_the_first_dream(world):
    port(world, 8000)
    with pytest.raises(TorporError, match="no change -1"):
        undo(world, "-1")
    undo(world, "1")
    assert world.texts() == []
