"""The demo, from start to end."""

import pytest


def play(world, name):
    told = world.cli("demo", ANTHROPIC_API_KEY="").stdout
    for part in (
        "only the model is scripted",
        "refuted",
        "referee found it unsupported",
        f"review {name}\n",
        "spawn moth",
    ):
        assert part in told


def proposals(world):
    return [(proposal["creature"], proposal["state"]) for proposal in world.json("proposals")]


def test_the_demo_tells_its_story(world, backend):
    play(world, "demo")
    assert proposals(world) == [("demo", "pending")]
    assert "pipefail" in world.json("review", "demo", "p1")["reading"]["summary"]
    memory = world.json("memory", "list", "demo")
    assert [(entry["tier"], entry["basis"], entry["pinned"]) for entry in memory] == [
        ("RED", "operator", False), ("YLW", "checked", False),
    ]  # fmt: skip
    status = world.json("status", "demo")
    assert (status["dreams"], status["rules"], status["spent_today_usd"]) == (5, 1, 0)
    assert status["quality"]["turned_down"]["part"] == 1
    assert status["purpose_author"] == "creature"
    assert world.model.requests == []


@pytest.mark.slow
def test_the_demo_can_be_run_twice(world):
    play(world, "demo")
    play(world, "demo-2")
    assert proposals(world) == [("demo", "pending"), ("demo-2", "pending")]
