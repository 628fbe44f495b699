"""Wakes that find nothing new, and dreams that never finish, come ever more rarely."""

from datetime import timedelta

import pytest

from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import Turn, use
from tests.world import bash, nap

IDLE = nap(1, idle=True)


def sleeps(world):
    return [event.data["seconds"] for event in world.events(Kind.WAKE_ENDED)]


@pytest.mark.slow
def test_the_same_idle_look_backs_off_to_an_hour_and_the_operator_hears_once(world):
    world.run(14, wake=[[bash("ls"), IDLE]] * 14)
    assert sleeps(world) == [1, 1, 30, 60, 120, 240, 480, 960, 1920, *[3600] * 5]
    assert world.summary().reason == "It found nothing new in 13 wakes, so it sleeps 1 hour."
    assert world.alerts() == ["rut"]
    world.tell("Look again.")
    world.script(wake=[[bash("ls"), IDLE]])
    assert world.settle() == 15
    assert sleeps(world)[-1] == 1


@pytest.mark.slow
def test_neither_a_new_diary_line_nor_taking_turns_makes_a_look_new(world):
    looks = ["ls", "pwd", "ls", "pwd"]
    wakes = [[bash(look), use("diary", text=f"Look {n}."), IDLE] for n, look in enumerate(looks)]
    world.run(4, wake=wakes)
    assert sleeps(world) == [1, 1, 1, 30]


@pytest.mark.slow
def test_polling_whose_output_changes_carries_on_even_between_two_values(world):
    flip = bash("rm flag 2>/dev/null && echo down || { touch flag; echo up; }")
    world.run(5, wake=[[flip, IDLE]] * 5)
    assert sleeps(world) == [1] * 5


@pytest.mark.slow
def test_a_repeat_that_claims_to_be_work_backs_off_later_and_then_waits_for_its_dream(world):
    world.configure(creator={"every": 100})
    world.run(14, wake=[[bash("true"), nap(1)]] * 14)
    assert sleeps(world) == [*[1] * 7, 30, 60, 120, 240, 480, 960, 1920]
    assert len(world.dreams()) == 12


@pytest.mark.slow
def test_a_repeated_look_does_not_delay_its_watch(world):
    flag = world.creature.workspace / "flag"
    flag.write_text("down")
    watching = nap(86400, idle=True, watch_command="cat flag", watch_every=30)
    world.run(4, wake=[[bash("cat flag"), watching]] * 4)
    flag.write_text("up")
    assert world.settle(seconds=31) == 5


@pytest.mark.slow
def test_a_dream_that_never_finishes_waits_ever_longer_until_the_operator_wakes_it(world):
    world.configure(dream={"turns": 2})
    work = [bash("cat /proc/sys/kernel/random/uuid"), nap(30 * 86400)]
    world.run(5, wake=[work] * 5, dream=[Turn(text="Hmm.")] * 8)
    assert len(world.dreams()) == 3
    assert world.alerts() == ["dreams"]
    assert world.summary().due == world.clock.now() + timedelta(hours=1)
    world.settle(hours=1)
    assert len(world.dreams()) == 4
    world.run(wake=[work])
    assert world.summary().due == world.clock.now() + timedelta(hours=6)
    world.handle.wake()
    world.settle()
    assert world.dreams()[-1].wakes == [1, 2, 3, 4, 5, 6]
    assert world.dreams()[-1].outcome == "unchanged"
