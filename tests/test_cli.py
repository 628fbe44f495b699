"""The commands, each in a process of its own."""

import json
import os
import re
import signal
import threading
import tomllib
from datetime import timedelta

import pytest
import typer

from orchestrator import bundled
from orchestrator.cli.help import TOPICS
from orchestrator.cli.main import app
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import use
from tests.world import PURPOSE, SLEEP, bash, until


def one_line(result, *parts):
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1, result.stderr
    for part in parts:
        assert part in result.stderr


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
    ("content", "cause"),
    [
        ("[wake\n", "line 1"),
        ("[wake]\nsleep_att = 3", "Did you mean wake.sleep_at?"),
        ("daily_usd = 3", "Did you mean budget.daily_usd?"),
        ("[budget]\ndaily_usd = 'lots'", "budget.daily_usd is 'lots'"),
        ("model = 'x'", "written [model]"),
        ("timezone = 'Mars/Olympus'", "time zone"),
        ("format = 99\nfuture = 1", "newer Torpor"),
    ],
)
def test_a_broken_settings_file_is_named_with_its_fault(world, content, cause):
    world.home.settings.write_text(content)
    one_line(world.cli("spawn", "wasp", "--purpose", "x", status=1), "torpor.toml", cause)
    one_line(world.cli("run", "moth", status=1), "torpor.toml", cause)
    assert world.home.names() == ["moth"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_are_read_as_windows_saves_them(world, encoding):
    world.home.settings.write_bytes("# café\r\n[budget]\r\ndaily_usd = 7\r\n".encode(encoding))
    assert world.json("status", "moth")["daily_cap_usd"] == 7


def test_commands_that_only_read_import_neither_anthropic_nor_docker(world):
    world.run(wake=[bash("true")])
    reads = ["ls", "status moth", "logs moth", "dreams moth", "memory list moth", "recall moth x"]
    for command in [*reads, "proposals", "review", "tell moth hello", "--help"]:
        imports = world.cli(*command.split(), python=["-X", "importtime"]).stderr
        modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "typer" in modules
        assert not modules & {"anthropic", "docker"}, command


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


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_loses_nothing(world, backend, how):
    world.tell("Please remember me.")
    world.script(wake=[bash("expr 40 + 2"), bash("touch started; sleep 600")])
    runner = world.start("run", "moth")
    until((world.creature.workspace / "started").exists)
    os.killpg(runner.pid, how)
    assert "Traceback" not in runner.communicate()[1]
    assert runner.returncode == (-9 if how == signal.SIGKILL else 130)
    until(lambda: not world.containers())
    assert world.json("status", "moth")["state"] == "asleep"

    assert "cut short" in world.next_prompt().opening
    (dream,) = world.requests(Phase.DREAM)
    for part in ("    42", "sleep 600", "Please remember me."):
        assert part in dream.opening


def test_a_dream_stopped_by_ctrl_c_is_dreamed_once_by_the_next_run(world):
    world.script(wake=[bash("true"), SLEEP], dream=[bash("sleep 600")])
    runner = world.start("run", "moth")
    until(lambda: world.events(Kind.REPLY, Phase.DREAM))
    os.killpg(runner.pid, signal.SIGINT)
    assert runner.wait() == 130
    assert (world.dreams(), world.containers()) == ([], [])
    world.run(2)
    assert [dream.wakes for dream in world.dreams()] == [[1]]


def test_destroy_asks_first_and_a_namesake_starts_afresh(world):
    world.run(wake=[bash("true")])
    world.cli("destroy", "moth", stdin="no\n", status=1)
    assert "--yes" in world.cli("destroy", "moth", status=1).stderr
    assert world.home.names() == ["moth"]
    world.cli("destroy", "moth", stdin="y\n")
    assert world.json("ls") == []
    reborn = world.json("spawn", "moth", "--purpose", "Again")
    assert (reborn["dreams"], reborn["spent_today_usd"]) == (0, 0)


def test_a_message_must_have_text_and_fit(world):
    one_line(world.cli("tell", "moth", " ", status=1), "empty")
    one_line(world.cli("tell", "moth", "x" * 8001, status=1), "limit is 8,000")
    assert world.json("tell", "moth", "no", "quotes")["text"] == "no quotes"


def test_the_shell_completes_commands_and_names(world):
    for words, position, completion in [
        ("torpor dre", "1", "dreams"),
        ("torpor tell m", "2", "moth"),
    ]:
        asked = {"_TORPOR_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": position}
        assert world.cli(**asked).stdout.split() == [completion]


def test_the_version_is_the_packages(world):
    project = tomllib.loads((bundled.CHECKOUT / "pyproject.toml").read_text())["project"]
    assert world.cli("--version").stdout == f"torpor {project['version']}\n"


def test_a_message_to_a_creature_at_its_cap_says_why_it_must_wait(world):
    world.configure(budget={"daily_usd": 0.001})
    assert "has reached its daily cap" in world.cli("tell", "moth", "Hello").stdout


def test_a_table_is_laid_out_alike_with_colour_and_without(world):
    world.spawn("a-longer-name")
    world.cli("pause", "--all")
    coloured = world.cli("ls", FORCE_COLOR="1", COLUMNS="200").stdout
    assert "\x1b[" in coloured
    assert re.sub("\x1b\\[[0-9;]*m", "", coloured) == world.cli("ls").stdout


def test_help_lists_every_command_once_and_cuts_no_sentence_short(world):
    assert sorted(" ".join(TOPICS.values()).split()) == sorted(typer.main.get_command(app).commands)
    for words in (["--help"], ["memory", "--help"]):
        assert "..." not in world.cli(*words).stdout.partition("Options:")[2]


def test_the_creature_comes_first_in_config_too_and_a_swap_is_explained(world):
    world.cli("config", "set", "moth", "budget.daily_usd", "3")
    assert world.json("config", "get", "moth", "budget.daily_usd")["value"] == 3
    assert world.json("config", "get", "budget.daily_usd")["value"] == 5
    one_line(world.cli("approve", "p1", "moth", status=1), "comes first: torpor approve moth")
