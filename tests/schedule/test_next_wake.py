"""When a creature next wakes."""

from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import use
from orchestrator.settings.schema import Settings
from orchestrator.waking.triggers.timed import cron_time
from tests.world import bash, nap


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


@pytest.mark.slow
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
            moment = cron_time(settings.schedule.cron, settings, moment)
            assert moment == day + timedelta(days=number, hours=hour)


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
