"""Seeing what happened to a memory, and why."""

import pytest

from orchestrator.model.fake.script import use
from tests.memory.changes import port
from tests.world import bash, cite, observe


def test_why_tells_an_entrys_whole_story(world):
    port(world, 8000)
    port(world, 9000, supersedes="o1", check="grep -q 9000 conf")
    world.night()
    story = world.json("memory", "why", "moth", "[O2]")
    assert (story["dream"], story["basis"], story["state"]) == (2, "checked", "in the prompt")
    assert story["evidence"][0]["source"] == "run by the dream: $ cat conf"
    assert story["commands"][0]["event"] == story["evidence"][0]["event"]
    assert story["check"]["outcome"] == "passed"
    assert story["supersedes"] == [{"id": "o1", "text": "The port is 8000", "retired": True}]
    text = world.cli("memory", "why", "moth", "o1").stdout
    for part in ('"listen 8000"', "successor  o2", "dream-1", "retired. Superseded by o2."):
        assert part in text
    assert "never had an entry o9" in world.cli("memory", "why", "moth", "o9", status=1).stderr


@pytest.mark.slow
def test_the_log_and_status_show_refusals(world):
    world.run(wake=[bash("true")], dream=[observe("Made up", cite("e999", "x"), "RED")])
    port(world, 8000)
    log = world.json("memory", "log", "moth")
    assert [record["id"] for record in log] == ["dream-1", "dream-2"]
    assert "no event e999" in log[0]["refused"][0]["reason"]
    quality = world.json("status", "moth")["quality"]
    assert quality["citations_refused"] == {"part": 1, "whole": 2, "share": 0.5}
    assert quality["by_basis"] == {"checked": {"part": 1, "whole": 1, "share": 1}}


def test_the_purpose_has_a_story_too(world):
    world.run(wake=[use("rewrite_purpose", text="Hum all day", reason="It suits me")])
    (change,) = world.json("memory", "why", "moth", "purpose")["history"]
    assert change["changes"][0]["text"] == "Hum all day"
