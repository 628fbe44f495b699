"""The demo, from start to end."""


def test_the_demo_tells_its_story_and_can_be_run_twice(world, backend):
    names = ["demo", "demo-2"] if backend == "bubblewrap" else ["demo"]  # Twice where it is quick.
    for name in names:
        told = world.cli("demo", ANTHROPIC_API_KEY="").stdout
        for part in ("only the model is scripted", "refuted", f"review {name}\n", "spawn moth"):
            assert part in told
    assert [(p["creature"], p["state"]) for p in world.json("proposals")] == [
        (name, "pending") for name in names
    ]
    memory = world.json("memory", "list", "demo")
    assert [(entry["tier"], entry["basis"], entry["pinned"]) for entry in memory] == [
        ("RED", "operator", False), ("YLW", "checked", False),
    ]  # fmt: skip
    status = world.json("status", "demo")
    assert (status["dreams"], status["rules"], status["spent_today_usd"]) == (5, 1, 0)
    assert status["purpose_author"] == "creature"
    assert world.model.requests == []
