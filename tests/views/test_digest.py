"""The digest of what happened."""

import pytest

from orchestrator.errors import TorporError
from orchestrator.model.fake.script import Failure, use
from tests.world import bash, shown


def test_the_digest_tells_what_happened_and_calls_no_model(world):
    world.spawn("wasp")
    world.clock.advance(days=-3)
    world.run(wake=[use("notify", text="Old news")])
    world.clock.advance(days=3)
    world.run(
        wake=[bash("uname"), use("notify", text="Fresh news")],
        dream=[
            lambda r: use("observe", text="It is Linux", tier="RED", evidence=shown(r, "Linux"))
        ],
    )
    with pytest.raises(TorporError):
        world.run(wake=[Failure(402)])
    calls = len(world.model.requests)
    told = world.cli("digest", "--since", "1d").stdout
    for part in (
        "moth is parked",
        "Fresh news",
        "2 wakes (1 cut short)",
        "RED o1",
        "1 creature slept",
    ):
        assert part in told
    assert "Old news" not in told
    assert world.json("digest", "moth", "--since", "1 week")["creatures"][0]["wakes"] == 3
    assert "is no time" in world.cli("digest", "--since", "lately", status=1).stderr
    assert len(world.model.requests) == calls


def test_a_forks_digest_leaves_out_what_its_parent_did(world):
    world.run(wake=[bash("uname")])
    world.cli("fork", "moth", "wren")
    assert [did["name"] for did in world.json("digest")["creatures"]] == ["moth"]


def test_the_digest_does_not_call_a_patch_proposed_that_failed_the_gate(world):
    world.propose("echo 'def (' >> /creature/genome/main.py", title="Break it")
    assert world.json("digest")["creatures"][0]["evaluations"] == ["failed the gate: Break it"]
