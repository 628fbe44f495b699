"""`torpor up` as a process of its own."""

import json
import os
import plistlib
import re
import shutil
import signal
import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from orchestrator import bundled
from orchestrator.daemon import autostart
from orchestrator.daemon import process as daemon
from orchestrator.home import file_watcher
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import use
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.schedule.plan import replan
from orchestrator.schedule.quick_tell import tell_quickly
from tests.world import World, bash, until


@pytest.fixture
def detached(world):
    yield
    daemon.stop(world.home, now=True)


def wakes(world):
    return len(world.events(Kind.WAKE_ENDED))


def test_a_detached_orchestrator_follows_messages_newborns_and_settings(world, backend, detached):
    pid = world.json("up", "-d")["pid"]
    assert "already" in world.cli("up", status=1).stderr
    until(lambda: wakes(world) == 1)
    told = world.cli("tell", "moth", "Rise", "and shine.", python=["-X", "importtime"])
    assert "moth will read that" in told.stdout
    assert not re.search(r"\| +(typer|pydantic|logging|subprocess)\b", told.stderr)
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
    until(lambda: wakes(world) > 2)
    assert world.json("down") == {"stopped": True}
    assert world.json("down") == {"stopped": False}
    assert "wasp: wake 1" in daemon.log_file(world.home).read_text()


def open_files(pid):
    listing = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True)
    return listing.stdout.splitlines()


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
    assert wakes(world) == 1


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
    assert wakes(world) == 1


@pytest.mark.parametrize("how", ["down --now", "kill -9"])
def test_a_wake_that_is_cut_off_is_dreamed_and_resumed_at_the_next_start(world, how):
    world.script(wake=[bash("touch started; sleep 600")])
    first = world.start("up")
    until((world.creature.workspace / "started").exists)
    world.cli(*how.split()) if how.startswith("down") else os.kill(first.pid, signal.SIGKILL)
    first.wait()
    world.start("up")
    until(lambda: wakes(world) == 2)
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


def test_polling_notices_a_message_when_file_events_never_arrive(world, monkeypatch):
    monkeypatch.setattr(file_watcher.FileWatcher, "on_any_event", lambda *_: None)
    schedulers = []

    def serve():
        with world.scheduler() as scheduler:
            schedulers.append(scheduler)
            scheduler.run()

    (thread := threading.Thread(target=serve)).start()
    try:
        until(lambda: wakes(world) == 1 and not schedulers[0].busy)
        world.tell("Psst.")
        until(world.dreams)
    finally:
        schedulers[0].closing.set()
        thread.join()


@pytest.mark.timeout(600)
def test_a_change_is_looked_at_twice_because_its_commit_may_not_show_yet(tmp_path):
    with file_watcher.FileWatcher(tmp_path) as watching:
        (tmp_path / "log").write_text("A commit")
        until(watching.changed.is_set)
        watching.wait(3600)
        watching.wait(3600)  # With no second look, the test would time out here.


def test_a_quick_message_is_redacted_and_leaves_what_planning_would(world, monkeypatch):
    world.secret("zq7Kx9vW3pLm5Rt8", env="TOKEN")
    world.run(wake=[use("ask", question="Which token?")])
    world.clock.advance(minutes=1)
    monkeypatch.setattr(daemon, "is_up", lambda _home: True)
    message = tell_quickly(world.creature, "Use zq7Kx9vW3pLm5Rt8", world.clock)
    assert (message.text, world.events(Kind.MESSAGE)) == ("Use [secret token]", [message])
    quick = world.summary()
    with world.records() as records:
        replan(records)
    assert world.summary() == quick
    assert world.settle() == 2


@pytest.mark.parametrize("obstacle", ["down", "paused", "parked", "held_until"])
def test_no_message_is_told_quickly_past_an_obstacle(world, monkeypatch, obstacle):
    monkeypatch.setattr(daemon, "is_up", lambda _home: obstacle != "down")
    later = world.clock.now() + timedelta(hours=1)
    columns = {"paused": True, "parked": "No key.", "held_until": later}
    with world.records() as records:
        replan(records, **{key: value for key, value in columns.items() if key == obstacle})
    assert tell_quickly(world.creature, "Hello", world.clock) is None
    assert world.events(Kind.MESSAGE) == []


def test_a_short_fault_run_finds_nothing_broken(world):
    script = bundled.CHECKOUT / "benchmarks/faults.py"
    command = [sys.executable, script, "--kills", "8", "--seed", "1", "--sandbox", world.backend]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout.splitlines()[-1])
    assert (result["kills"], result["violations"]) == (8, [])
    assert result["dreams"] > 0


def test_the_service_is_installed_with_a_private_key_and_its_command_works(
    world, tmp_path, monkeypatch
):
    (tmp_path / "bin").mkdir()
    for name in ("systemctl", "loginctl"):
        (tmp_path / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/asked\n')
        (tmp_path / "bin" / name).chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        patch.setenv("ANTHROPIC_API_KEY", world.model.key)
        patch.setenv("ANTHROPIC_BASE_URL", world.model.url)
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setattr("os.getuid", lambda: 1000)
        patch.setattr("sys.platform", "linux")
        unit = autostart.install(world.home, 60, print)
        assert f'"--home" "{world.home.root}" "up" "--service"' in unit.read_text()
        assert world.model.key not in unit.read_text()
        assert autostart.environment_file(world.home).stat().st_mode & 0o777 == 0o600
        asked = (tmp_path / "asked").read_text()
        assert f"systemctl --user enable {unit.name}" in asked
        assert "loginctl enable-linger" in asked

        world.start("up", "--service", ANTHROPIC_API_KEY="", ANTHROPIC_BASE_URL="")
        until(world.requests)
        autostart.uninstall(world.home)
        assert not unit.exists()
        assert not autostart.environment_file(world.home).exists()


def test_odd_paths_survive_in_both_kinds_of_unit():
    command = ["/opt/my python", "--home", '/srv/100% "$HOME"']
    unit = autostart.systemd_unit(command, 90)
    assert r'"/opt/my python" "--home" "/srv/100%% \"$$HOME\""' in unit
    assert (
        plistlib.loads(autostart.launchd_job("torpor", command, 90))["ProgramArguments"] == command
    )


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit_wherever_torpor_and_the_home_are(tmp_path):
    command = ["/home/o'neil/my 100%/python", "--home", "/srv/my home 100% done", "up"]
    (unit := tmp_path / "torpor.service").write_text(autostart.systemd_unit(command, 90))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, unit.name in done.stderr) == (0, False), done.stderr
