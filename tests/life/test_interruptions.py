"""A cycle that is stopped or killed loses nothing."""

import os
import signal

import pytest

from orchestrator import alerts
from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import use
from tests.world import SLEEP, bash, until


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


@pytest.mark.slow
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
