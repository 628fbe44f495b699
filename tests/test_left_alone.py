"""What must not happen while nobody looks: a loop that costs, an unseen bill, a silent death."""

import itertools
import json
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from docker.context import ContextAPI

from orchestrator import alerts
from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal.events import Kind, Phase
from orchestrator.life import cycle
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.fake.script import Failure, Turn, use
from orchestrator.model.prices import Usage
from orchestrator.sandbox.backends import open_sandbox, pick_sandbox
from orchestrator.sandbox.protocol import SandboxUnavailable
from orchestrator.views.spending import overcommitment, spending
from orchestrator.waking import channel
from tests.world import FINISH, SLEEP, World, bash, until


def before_start(world, monkeypatch, change):
    """Passes each sandbox's description through `change`, which may raise as an engine would."""
    sandbox = open_sandbox(world.backend, Home(world.home.root))
    sandbox.close()
    start = type(sandbox).start

    def changed(self, description):
        return start(self, change(description) if description.labels else description)

    monkeypatch.setattr(type(sandbox), "start", changed)


def refuse(_description):
    raise SandboxUnavailable("Docker could not start a sandbox: no such mount.")


def next_wait(world):
    world.settle()
    wait = world.summary().due - world.clock.now()
    world.clock.time += wait
    return wait


def spent(world):
    return spending(world.home, world.clock, 1, None).total_usd


def test_a_message_that_was_read_in_mid_wake_brings_no_second_wake(world):
    world.script(wake=[lambda _: (world.tell("By the way."), bash("true"))[1]])
    assert world.settle() == 1
    assert "By the way." in world.requests()[1].text
    assert world.summary().reason == "It asked for 1 hour."


def test_a_message_rouses_a_sleeper_after_the_clock_was_set_back(world):
    world.settle()
    world.clock.advance(days=-2)
    world.tell("Hello?")
    world.script(wake=[use("sleep", seconds=7 * 86400)])
    assert world.settle() == 2


def test_wakes_that_cannot_get_a_sandbox_come_ever_more_slowly(world, monkeypatch):
    before_start(world, monkeypatch, refuse)
    waits = [next_wait(world) for _ in range(13)]
    assert waits == sorted(waits)
    assert waits[0] < timedelta(seconds=5)
    assert waits[-1] == timedelta(hours=1)


def test_a_dream_that_cannot_get_a_sandbox_is_not_paid_for_twice_a_minute(world, monkeypatch):
    before_start(world, monkeypatch, lambda d: refuse(d) if "bench" in d.command[-1] else d)
    world.script(wake=[bash("true")], dream=[bash("true")] * 13)
    assert [next_wait(world) for _ in range(13)][-1] == timedelta(hours=1)
    assert world.alerts() == ["stuck"]


def test_a_measuring_sandbox_that_is_killed_does_not_pass_for_a_full_workspace(world, monkeypatch):
    killed = ["bash", "-c", "kill -9 $$"]
    with monkeypatch.context() as patch:
        before_start(
            world, patch, lambda d: replace(d, command=killed) if "bench" in d.command[-1] else d
        )
        world.script(wake=[bash("true")])
        world.settle()
    assert world.summary().parked == ""
    assert world.settle(hours=1) == 2


@pytest.mark.parametrize("looked", [False, True])
def test_a_host_killed_at_the_very_end_of_a_cycle_loses_no_alert(world, monkeypatch, looked):
    rewrite = use("rewrite_purpose", text="Keep the tests green, and fast.", reason="Slow.")
    with monkeypatch.context() as patch:
        patch.setattr(alerts, "raise_alerts", lambda _: None)
        world.run(wake=[rewrite])
    with TorporDb(world.home) as index:
        index.update("moth", state="dreaming", due=world.clock.now())
    if looked:
        world.cli("status", "moth")
    assert world.settle() == 1
    assert (world.alerts(), world.summary().state) == (["purpose"], "asleep")


def test_one_damaged_creature_does_not_end_the_orchestrator(world):
    world.settle()
    world.creature.journal.unlink()
    world.configure(sleep={"min_seconds": 2})
    world.spawn("wasp")
    up = world.start("up")
    until(lambda: up.poll() or world.summaries()["wasp"].reason.startswith("It asked"))
    assert up.poll() is None
    assert world.json("ls")[0]["state"] == "waiting"


def test_a_creature_that_was_moved_away_claims_no_budget(world, tmp_path):
    world.configure(budget={"daily_usd": 30})
    world.settle()
    world.creature.root.rename(tmp_path / "moth")
    with world.scheduler() as scheduler:
        scheduler.tick()
    assert overcommitment(world.home) == ""
    (tmp_path / "moth").rename(world.creature.root)
    assert world.settle(hours=1) == 2


def test_quick_commands_cannot_fill_the_disk_unwatched(world, monkeypatch):
    monkeypatch.setattr(channel, "free_mb", lambda _: 100_000 - 4000 * len(world.requests()))
    world.run(wake=[bash(f"echo {n}") for n in range(10)])
    assert "wrote more to the disk" in world.ending().text
    assert len(world.requests()) == 3


def test_a_server_that_reports_no_usage_is_not_taken_as_free(world):
    world.configure(budget={"daily_usd": 0.5})
    silent = [Turn([bash(f"echo {n}")], usage=Usage()) for n in range(70)]
    with pytest.raises(TorporError, match="daily cap"):
        world.run(wake=silent)
    assert 0.1 < spent(world) <= 0.5


@pytest.mark.parametrize("fault", ["drop", "error", "end"])
def test_a_broken_stream_counts_all_the_output_that_it_may_have_been_billed(world, fault):
    """Thinking is billed in full, and streamed as a summary or not at all."""
    world.run(wake=[Turn([SLEEP], thinking="", usage=Usage(1000, 8000), fault=fault)])
    assert world.events(Kind.RETRY)[0].data["cost_usd"] == pytest.approx(0.002 + 0.08192)


def test_an_error_before_any_content_costs_only_what_was_reported(world):
    world.run(wake=[Turn(thinking="", usage=Usage(1000, 0), fault="error")])
    assert world.events(Kind.RETRY)[0].data["cost_usd"] == pytest.approx(0.00201)


@pytest.mark.parametrize("listening", [True, False])
def test_a_request_with_no_answer_costs_its_worst_case_if_it_was_sent(world, listening):
    world.configure(model={"retries": 0})
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
            threading.Thread(target=hang_up, args=(server,), daemon=True).start()
        endpoint = Endpoint("key", f"http://127.0.0.1:{server.getsockname()[1]}", direct=True)
        with pytest.raises(TorporError, match="did not answer"):
            cycle.run(world.creature, 1, endpoint, world.clock, print)
    assert spent(world) > 0.08192 if listening else spent(world) == 0
    assert world.events(Kind.REPLY, Phase.WAKE) == []


def hang_up(server):
    with server.accept()[0] as connection, connection.makefile("rb") as request:
        head = b"".join(iter(request.readline, b"\r\n")).lower()
        request.read(int(head.split(b"content-length:")[1].split()[0]))


def test_a_dream_still_has_a_shell_when_the_creatures_home_is_unreadable(world, backend):
    world.run(wake=[bash("mkdir -p ~/.local; chmod 000 ~")], dream=[bash("echo still here")])
    assert "still here" in world.results(Phase.DREAM)[0]
    world.cli("destroy", "moth", "--yes")


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=230m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with pytest.raises(OSError, match="No space"), (disk / "filler").open("wb", 0) as filler:
        while True:
            filler.write(bytes(1 << 20))


def test_a_disk_that_fills_to_the_last_byte_in_mid_wake_loses_nothing(world, small_disk):
    with World(small_disk / "home", world.backend) as cramped:
        cramped.tell("Remember me.")
        cramped.script(wake=[lambda _: (fill(small_disk), bash("true"))[1]])
        up = cramped.start("up")
        assert any("full" in line or "MB free" in line for line in up.stdout)
        (small_disk / "filler").unlink()
        until(cramped.dreams)
        assert "Remember me." in cramped.requests()[1].opening


def test_a_disk_that_is_full_at_the_start_is_named_and_destroy_makes_room(world, small_disk):
    with World(small_disk / "home", world.backend) as cramped:
        cramped.run(wake=[bash("true")])
        fill(small_disk)
        for command in (["ls"], ["up"], ["tell", "moth", "Hello"]):
            assert "has 0 MB free" in cramped.cli(*command, status=1).stderr
        cramped.cli("destroy", "moth", "--yes")
        assert list(cramped.home.root.glob("*moth")) == []


@pytest.mark.parametrize(
    ("chosen", "complaint"),
    [("colima", "check the context colima"), ("colimo", "no Docker context named colimo")],
)
def test_a_context_that_is_down_or_missing_is_named_and_not_passed_over(
    tmp_path, monkeypatch, chosen, complaint
):
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps({"currentContext": chosen}))
    ContextAPI.create_context("colima", host=f"unix://{tmp_path}/docker.sock")
    with pytest.raises(SandboxUnavailable, match=complaint):
        pick_sandbox(Home(tmp_path), None, print)


def test_a_message_whose_reply_was_cut_off_stays_before_the_model(world):
    world.tell("Mind the gap.")
    world.run(wake=[Turn([bash("true")], stop_reason="max_tokens")])
    assert "Mind the gap." in world.requests()[1].opening
    assert "Mind the gap." in world.requests(Phase.DREAM)[0].opening


def test_a_kill_while_memory_is_written_out_leaves_no_draft(world):
    world.script(wake=[use("diary", text="Dear diary.")])
    dying = (
        "import os, pathlib; from orchestrator.cli.main import main; move = pathlib.Path.replace\n"
        "pathlib.Path.replace = lambda a, b: os._exit(9) if '.self' in a.parts else move(a, b)\n"
        "import sys; del sys.argv[1:3]; main()"
    )
    world.cli("run", "moth", python=["-c", dying], status=9)
    assert ".writing-" in world.git("status", "--short")
    world.memory()
    assert world.git("status", "--short") == ""


def test_those_that_a_small_home_cap_left_out_come_first_the_next_day(world):
    world.configure(world.home.settings, budget={"home_daily_usd": 0.6})
    world.configure(world.home.settings, orchestrator={"max_awake": 1})
    for name in ("ant", "bee"):
        world.spawn(name)
    numbers = itertools.count()

    def greedy(request):
        usage = Usage(0, request.body["max_tokens"], len(json.dumps(request.body)) // 4)
        call = bash(f"echo {next(numbers)}") if request.phase == Phase.WAKE else FINISH
        return Turn([call], usage=usage)

    world.model.script = greedy
    for _ in range(4):
        world.settle(days=1)
    assert list(spending(world.home, world.clock, 4, None).by_creature) == ["ant", "bee", "moth"]


def test_a_failed_dream_is_tried_again_each_day_of_a_long_sleep_until_the_alert(world):
    world.configure(model={"retries": 0})
    world.script(wake=[bash("true"), use("sleep", seconds=21 * 86400)], dream=[Failure(529)] * 9)
    for _ in range(5):
        assert world.settle(days=1) == 1
    assert [dream.outcome for dream in world.dreams()] == ["failed"] * 3
    assert world.alerts() == ["dreams"]
