"""The commands, each in a process of its own."""

import json
import re
import threading
from datetime import timedelta

import pytest

from orchestrator.model.fake.script import use
from tests.world import PURPOSE, bash, one_line, slow

OTHER_READS = [
    "status moth",
    "logs moth",
    "dreams moth",
    "memory list moth",
    "recall moth x",
    "proposals",
    "review",
    "--help",
]


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        (["../up", "--purpose", "x"], {}, "cannot be a creature's name"),
        (["Moth\x1b[2J", "--purpose", "x"], {}, "cannot be a creature's name"),
        (["moth", "--purpose", "x"], {}, "already"),
        (["wasp", "--purpose", " \n"], {}, "purpose is empty"),
        (["wasp", "--purpose", "x" * 4001], {}, "limit is 4,000"),
        (["wasp", "--purpose", "x", "--budget", "-1"], {}, "budget.daily_usd is -1"),
        (["wasp", "--purpose", "x", "--budget", "nan"], {}, "finite"),
        (["wasp", "--purpose", "x", "--model", ""], {}, "model's id"),
        (["wasp", "--purpose", "x"], {"TORPOR_SANDBOX": "none"}, "docker or bubblewrap"),
        (
            ["wasp", "--purpose", "x"],
            {"TORPOR_SANDBOX": "docker", "DOCKER_HOST": "unix:///nonexistent/docker.sock"},
            "not reachable",
        ),
    ],
    ids=range(10),
)
def test_a_bad_spawn_gives_one_line_and_leaves_nothing(world, arguments, environment, cause):
    before = sorted(world.home.root.parent.rglob("*"))
    one_line(world.cli("spawn", *arguments, status=1, **environment), cause)
    assert sorted(world.home.root.parent.rglob("*")) == before


def test_a_run_that_cannot_start_gives_one_line_and_records_nothing(world):
    one_line(world.cli("run", "moth", status=1, ANTHROPIC_API_KEY=""), "ANTHROPIC_API_KEY")
    one_line(world.cli("run", "mot", status=1), "Did you mean moth?")
    world.configure(sandbox={"backend": "docker"})
    down = {"DOCKER_HOST": "unix:///nonexistent/docker.sock", "TORPOR_SANDBOX": "bubblewrap"}
    one_line(world.cli("run", "moth", status=1, **down), "Docker engine is not reachable")
    assert len(world.events()) == 1


@pytest.mark.parametrize(
    "command",
    ["ls", "tell moth hello", *map(slow, OTHER_READS)],
)
def test_commands_that_only_read_import_neither_anthropic_nor_docker(world, command):
    world.run(wake=[bash("true")])
    imports = world.cli(*command.split(), python=["-X", "importtime"]).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "orchestrator.cli" in modules
    assert not modules & {"anthropic", "docker"}
    assert "httpx2" not in modules or command in OTHER_READS


@pytest.mark.slow
def test_json_has_the_public_keys(world):
    spawned = world.json(
        "spawn", "wasp", "--purpose", "Sting", "--budget", "2.5", "--model", "claude-haiku-5-5"
    )
    assert (spawned["daily_cap_usd"], spawned["model"]) == (2.5, "claude-haiku-5-5")
    world.script(wake=[bash("echo hi")])
    ran = world.cli("run", "moth", "--json").stdout
    assert world.cli("logs", "moth", "--json").stdout.endswith(ran)
    assert [
        json.loads(line)["id"]
        for line in world.cli("logs", "moth", "-n", "2", "--json").stdout.splitlines()
    ] == [event.label for event in world.events()[-2:]]
    assert world.json("dreams", "moth")["reflection"] == "Nothing to keep."
    status = world.json("status", "moth")
    assert (status["name"], status["state"], status["dreams"]) == ("moth", "asleep", 1)
    assert status["spent_today_usd"] > 0
    assert status["next_wake"] == (world.ending().at + timedelta(hours=1)).isoformat()
    assert status["purpose"] == PURPOSE
    assert [row["dreams"] for row in world.json("ls", "--home", str(world.home.root))] == [1, 0]


@pytest.mark.slow
def test_dreams_follows_live(world):
    follower = world.start("dreams", "moth", "-f")
    assert "Following" in follower.stderr.readline()
    seen = threading.Event()

    def finish(_):
        assert seen.wait(60)
        return use("finish_dream", reflection="A vivid dream.", briefing="")

    world.script(wake=[bash("true")], dream=[bash("echo peek"), finish])
    runner = world.start("run", "moth")
    assert any("$ echo peek" in line for line in follower.stdout)
    assert world.json("status", "moth")["state"] == "dreaming"
    one_line(world.cli("run", "moth", status=1), "running already")
    one_line(world.cli("destroy", "moth", "--yes", status=1), "running already")
    seen.set()
    assert any("A vivid dream." in line for line in follower.stdout)
    assert runner.wait() == 0


def test_destroy_asks_first_and_a_namesake_starts_afresh(world):
    world.run(wake=[bash("true")])
    world.cli("destroy", "moth", stdin="no\n", status=1)
    assert "--yes" in world.cli("destroy", "moth", status=1).stderr
    assert world.home.names() == ["moth"]
    world.cli("destroy", "moth", stdin="y\n")
    assert world.json("ls") == []
    reborn = world.json("spawn", "moth", "--purpose", "Again")
    assert (reborn["dreams"], reborn["spent_today_usd"]) == (0, 0)


def test_a_table_is_laid_out_alike_with_colour_and_without(world):
    world.spawn("a-longer-name")
    world.cli("pause", "--all")
    coloured = world.cli("ls", FORCE_COLOR="1", COLUMNS="200").stdout
    assert "\x1b[" in coloured
    assert re.sub("\x1b\\[[0-9;]*m", "", coloured) == world.cli("ls").stdout


def test_the_creature_comes_first_in_config_too_and_a_swap_is_explained(world):
    world.cli("config", "set", "moth", "budget.daily_usd", "3")
    assert world.json("config", "get", "moth", "budget.daily_usd")["value"] == 3
    assert world.json("config", "get", "budget.daily_usd")["value"] == 5
    one_line(world.cli("approve", "p1", "moth", status=1), "comes first: torpor approve moth")
