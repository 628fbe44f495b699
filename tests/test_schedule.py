"""When creatures wake: the real scheduler, moved along by a fake clock."""

import threading
from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.actions import control
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import Failure, use
from orchestrator.schedule.next_wake import next_cron_time
from orchestrator.settings.schema import Settings
from tests.world import FINISH, SLEEP, bash, until


def nap(seconds, **more):
    return use("sleep", seconds=seconds, **more)


def test_a_creature_gets_the_twelve_hours_that_it_asked_for(world):
    world.script(wake=[nap(12 * 3600)])
    assert world.settle() == 1
    assert world.settle(hours=11, minutes=59, seconds=59) == 1
    assert world.settle(seconds=1) == 2


def test_sleep_stays_within_the_operators_bounds(world):
    world.configure(sleep={"min_seconds": 60, "max_seconds": 7 * 86400})
    world.run(2, wake=[nap(1), nap(1e11)])
    assert [e.data["seconds"] for e in world.events(Kind.WAKE_ENDED)] == [60, 7 * 86400]
    assert "your bounds make that 7 days" in world.json("status", "moth")["reason"]


def test_empty_wakes_back_off_with_no_dream_and_no_creator_until_it_acts(world):
    world.run(14, wake=[nap(1)] * 13 + [bash("true"), nap(1)])
    slept = [e.data["seconds"] for e in world.events(Kind.WAKE_ENDED)]
    assert slept == [1, *(30 << n for n in range(10)), 21600, 21600, 1]
    assert [dream.wakes for dream in world.dreams()] == [[14]]
    assert world.requests(Phase.CREATOR) == []


def test_a_laptop_that_slept_through_the_timer_gives_one_wake_that_knows_how_long(world):
    world.settle()
    assert world.settle(hours=9) == 2
    assert "You slept for 9 hours" in world.requests()[-1].opening


def test_an_appointment_is_kept_whatever_was_asked_with_one_catch_up(world):
    world.clock.time = datetime(2030, 1, 1, 12, tzinfo=UTC)
    world.configure(schedule={"cron": "0 8 * * *", "timezone": "Asia/Shanghai"})
    world.script(wake=[nap(20 * 86400)] * 4)
    assert world.settle() == 1
    assert world.settle(hours=11, minutes=59) == 1
    assert world.settle(minutes=1) == 2
    assert "appointment" in world.requests()[-1].opening
    assert world.settle(days=5, hours=3) == 3
    assert world.summary().next_wake == datetime(2030, 1, 8, 0, tzinfo=UTC)


def test_appointments_come_once_a_day_across_both_changes_of_daylight_saving():
    settings = Settings(schedule={"cron": "30 2 * * *", "timezone": "Europe/Berlin"})
    for start, hours in [((2030, 3, 30), [1.5, 1, 0.5]), ((2030, 10, 26), [0.5, 0.5, 1.5])]:
        moment = day = datetime(*start, tzinfo=UTC)
        for number, hour in enumerate(hours):
            moment = next_cron_time(settings, moment)
            assert moment == day + timedelta(days=number, hours=hour)


def test_tell_and_wake_rouse_a_sleeper_and_pause_outranks_both(world):
    world.settle()
    world.cli("wake", "moth")
    assert world.settle(minutes=5) == 2
    assert "Your operator woke you" in world.requests()[-1].opening
    world.cli("pause", "moth")
    assert "torpor resume moth" in world.cli("tell", "moth", "Hello").stdout
    assert "is paused" in world.cli("wake", "moth", status=1).stderr
    assert world.settle(days=2) == 2
    assert world.json("ls")[0]["state"] == "paused"
    world.cli("resume", "--all")
    assert world.settle() == 3
    assert "Hello" in world.requests()[-1].opening


def test_pausing_an_awake_creature_gives_it_a_last_turn(world):
    def pause(_):
        with world.records() as records:
            control.pause(records)
        return bash("echo one")

    world.script(wake=[pause, bash("echo two"), bash("echo three")])
    world.settle()
    assert "last turn" in world.requests()[1].text
    assert len(world.requests()) == 2
    assert world.summary().due is None


def test_idle_wakes_are_dreamed_after_a_day_without_a_wake(world):
    world.script(wake=[bash("echo looking"), nap(7 * 86400, idle=True)])
    world.settle()
    world.settle(hours=23)
    assert world.dreams() == []
    assert world.settle(hours=1) == 1
    assert len(world.dreams()) == 1


def test_the_queue_is_fair_and_the_limit_holds(world):
    world.configure(world.home.settings, orchestrator={"max_awake": 1})
    order, most = [], []
    for name in ("bee", "ant"):
        world.clock.advance(seconds=1)
        world.spawn(name)

    def act(request):
        order.append(request.opening.split()[2].rstrip("."))
        most.append(sum(s.state != "asleep" for s in world.summaries().values()))
        world.clock.advance(seconds=10)
        if len(order) == 1:
            world.tell("Again, please.")
        return nap(86400)

    world.script(wake=[act] * 4)
    world.settle()
    assert order == ["moth", "bee", "ant", "moth"]
    assert max(most) == 1


def test_a_hanging_dream_holds_up_nobody_else(world):
    release = threading.Event()
    world.script(wake=[bash("true"), SLEEP], dream=[lambda _: (release.wait(120), FINISH)[1]])
    with world.scheduler() as scheduler:
        until(lambda: scheduler.tick() or world.requests(Phase.DREAM))
        world.spawn("wasp")
        until(lambda: scheduler.tick() or world.summaries()["wasp"].reason.startswith("It asked"))
        assert world.summary().state == "dreaming"
        release.set()
        until(lambda: not scheduler.busy)


def test_an_outage_is_waited_out_with_backoff_and_not_blamed_on_the_creature(world):
    world.configure(model={"retries": 0})
    world.script(wake=[Failure(529)] * 6)
    waits = []
    for _ in range(6):
        world.settle()
        waits.append((world.summary().due - world.clock.now()).total_seconds())
        world.clock.advance(seconds=waits[-1])
    assert waits == sorted(set(waits))
    assert (world.json("ls")[0]["state"], world.alerts()) == ("waiting", ["stuck"])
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


def test_a_workspace_over_its_limit_parks_the_creature_until_it_fits(world, backend):
    world.configure(sandbox={"workspace_mb": 1})
    world.script(wake=[bash("head -c 2M /dev/urandom > big")])
    world.settle()
    assert "over the limit of 1 MB" in world.summary().parked
    assert len(world.dreams()) == 1
    world.cli("resume", "moth")
    assert world.settle(hours=2) == 1
    (world.creature.workspace / "big").unlink()
    world.cli("resume", "moth")
    assert world.settle() == 2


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


def test_a_broken_settings_file_stops_only_its_creature_and_only_until_it_is_mended(world):
    world.spawn("wasp")
    good = world.creature.settings.read_text()
    world.creature.settings.write_text("[wake")
    with world.scheduler() as scheduler:
        until(lambda: scheduler.tick() or world.summaries()["wasp"].reason.startswith("It asked"))
        assert "not valid TOML" in world.summary().held_why
        world.creature.settings.write_text(good)
        until(lambda: scheduler.tick() or world.events(Kind.WAKE_ENDED))


def test_a_loop_is_warned_and_then_put_to_sleep(world):
    world.run(wake=[bash("echo same"), bash("echo other")] * 4)
    assert ["repeated earlier" in request.text for request in world.requests()].index(True) == 5
    assert (world.ending().data["outcome"], len(world.requests())) == ("loop", 8)
    assert "to no effect" in world.next_prompt().opening


def test_polling_that_sees_change_and_retesting_after_edits_carry_on(world):
    polling = [bash("echo x >> log; wc -l < log")] * 10
    mending = [line for n in range(8) for line in (bash(f"echo {n} > code"), bash("false"))]
    world.run(wake=polling + mending)
    assert world.ending().data["outcome"] == "slept"
    assert not any("repeated earlier" in request.text for request in world.requests())
