"""What the scheduler does when a model, an engine or a creature fails."""

from datetime import timedelta

import pytest

from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import Failure, use
from orchestrator.sandbox.protocol import SandboxUnavailable
from tests.life.sandbox_faults import before_start
from tests.world import bash, until


@pytest.mark.slow
def test_an_outage_is_waited_out_with_backoff_and_not_blamed_on_the_creature(world):
    world.configure(model={"retries": 0})
    world.script(wake=[Failure(529)] * 6)
    waits = []
    for _ in range(6):
        world.settle()
        waits.append((world.summary().due - world.clock.now()).total_seconds())
        world.clock.advance(seconds=waits[-1])
    assert waits == sorted(set(waits))
    assert (world.handle.summary().state, world.alerts()) == ("waiting", ["stuck"])
    assert world.settle() == 7
    assert (world.summary().setbacks, world.ending().data["seconds"]) == (0, 3600)


@pytest.mark.parametrize(("status", "cause"), [(401, "key"), (402, "billing"), (404, "model")])
def test_a_rejected_creature_is_parked_with_one_alert_until_resumed(world, status, cause):
    world.script(wake=[Failure(status)])
    world.settle()
    assert world.settle(days=3) == 1
    shown = world.json("status", "moth")
    assert (shown["state"], shown["next_wake"], world.alerts()) == ("parked", None, ["parked"])
    assert cause in shown["reason"]
    world.cli("resume", "moth")
    assert world.settle() == 2


def test_a_genome_that_keeps_crashing_is_parked(world):
    world.replace_genome("raise SystemExit(3)")
    for _ in range(7):
        wakes = world.settle(hours=1)
    assert wakes == 5
    assert "last 5 wakes crashed" in world.summary().parked


def test_a_stopped_engine_is_waited_for_with_the_reason_and_an_unchanged_journal(
    world, docker, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setenv("DOCKER_HOST", "unix:///nonexistent/docker.sock")
        for _ in range(3):
            world.settle(minutes=1)
    assert "Docker engine is not reachable" in world.json("ls")[0]["reason"]
    assert len(world.events()) == 1
    assert world.settle(minutes=1) == 1


@pytest.mark.slow
def test_a_broken_settings_file_stops_only_its_creature_and_only_until_it_is_mended(world):
    world.spawn("wasp")
    good = world.creature.settings.read_text()
    world.creature.settings.write_text("[wake")
    with world.scheduler() as scheduler:
        until(lambda: scheduler.tick() or world.summaries()["wasp"].reason.startswith("It asked"))
        assert "not valid TOML" in world.summary().held_why
        world.creature.settings.write_text(good)
        until(lambda: scheduler.tick() or world.events(Kind.WAKE_ENDED))


def refuse(_description):
    raise SandboxUnavailable("Docker could not start a sandbox: no such mount.")


def next_wait(world):
    world.settle()
    wait = world.summary().due - world.clock.now()
    world.clock.time += wait
    return wait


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


@pytest.mark.slow
def test_one_damaged_creature_does_not_end_the_orchestrator(world):
    world.settle()
    world.creature.journal.unlink()
    world.configure(sleep={"min_seconds": 2})
    world.spawn("wasp")
    up = world.start("up")
    until(lambda: up.poll() or world.summaries()["wasp"].reason.startswith("It asked"))
    assert up.poll() is None
    assert world.json("ls")[0]["state"] == "waiting"


def test_a_failed_dream_is_tried_again_each_day_of_a_long_sleep_until_the_alert(world):
    world.configure(model={"retries": 0})
    world.script(wake=[bash("true"), use("sleep", seconds=21 * 86400)], dream=[Failure(529)] * 9)
    for _ in range(5):
        assert world.settle(days=1) == 1
    assert [dream.outcome for dream in world.dreams()] == ["failed"] * 3
    assert world.alerts() == ["dreams"]
