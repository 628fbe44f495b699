"""`torpor up` as a process of its own."""

import os
import signal
import subprocess
import threading

import pytest

from orchestrator.daemon import process as daemon
from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import use
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import open_sandbox
from tests.world import World, bash, until


@pytest.fixture
def detached(world):
    yield
    daemon.stop(world.home, now=True)


@pytest.mark.slow
def test_a_detached_orchestrator_follows_messages_newborns_and_settings(world, backend, detached):
    pid = world.json("up", "-d")["pid"]
    assert "already" in world.cli("up", status=1).stderr
    until(lambda: world.wakes_ended() == 1)
    told = world.cli("tell", "moth", "Rise", "and shine.")
    assert "moth will read that" in told.stdout
    until(world.dreams)
    world.cli("spawn", "wasp", "--purpose", "Sting")
    until(lambda: world.summaries()["wasp"].reason.startswith("It asked"))
    until(
        lambda: (
            not any(
                f"/{name}/" in target for name in ("moth", "wasp") for target in open_files(pid)
            )
        )
    )
    assert world.containers() == []
    world.configure(sleep={"max_seconds": 1})
    until(lambda: world.wakes_ended() > 2)
    assert world.json("down") == {"stopped": True}
    assert world.json("down") == {"stopped": False}
    assert "wasp: wake 1" in daemon.log_file(world.home).read_text()


def open_files(pid):
    listing = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True)
    return listing.stdout.splitlines()


@pytest.mark.slow
def test_of_two_starts_at_once_one_runs_and_run_never_doubles_it(world):
    release = threading.Event()
    world.script(wake=[lambda _: (release.wait(120), bash("true"))[1]])
    both = [world.start("up"), world.start("up")]
    until(lambda: world.requests() and any(process.poll() == 1 for process in both))
    assert "running already" in world.cli("run", "moth", status=1).stderr
    release.set()
    until(world.dreams)
    world.cli("down")
    assert sorted(process.wait() for process in both) == [0, 1]
    assert world.wakes_ended() == 1


@pytest.mark.slow
def test_down_gives_a_wake_its_last_turn_and_the_next_start_dreams_it(world):
    world.script(wake=[bash("touch started; until [ -e go ]; do sleep 0.1; done")])
    world.script(wake=[use("sleep", seconds=9999, summary="Half way.")])
    first = world.start("up")
    until((world.creature.workspace / "started").exists)
    down = world.start("down")
    assert any("Letting moth come to a stop" in line for line in first.stdout)
    (world.creature.workspace / "go").touch()
    assert (down.wait(), first.wait()) == (0, 0)
    assert "last turn" in world.requests()[-1].text
    assert (world.ending().data["summary"], world.dreams()) == ("Half way.", [])
    world.start("up")
    until(world.dreams)
    assert world.wakes_ended() == 1


@pytest.mark.parametrize("how", ["down --now", "kill -9"])
@pytest.mark.slow
def test_a_wake_that_is_cut_off_is_dreamed_and_resumed_at_the_next_start(world, how):
    world.script(wake=[bash("touch started; sleep 600")])
    first = world.start("up")
    until((world.creature.workspace / "started").exists)
    world.cli(*how.split()) if how.startswith("down") else os.kill(first.pid, signal.SIGKILL)
    first.wait()
    world.start("up")
    until(lambda: world.wakes_ended() == 2)
    assert [request.phase for request in world.model.requests] == [
        Phase.WAKE,
        Phase.DREAM,
        Phase.WAKE,
    ]


def test_orphans_of_this_home_are_removed_and_a_namesakes_are_left(world, docker, tmp_path):
    with World(tmp_path / "other home", "docker") as other:
        client = (sandbox := open_sandbox("docker", world.home)).client
        orphans = [
            client.create_container(sandbox.image, ["true"], labels=layout.labels(each.creature))
            for each in (world, other)
        ]
        world.cli("pause", "moth")
        world.start("up")
        until(lambda: not world.containers())
        assert len(other.containers()) == 1
        client.remove_container(orphans[1])
