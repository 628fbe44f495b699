"""Caps that cannot be overshot."""

import itertools
import json
import random
import threading
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import TorporError
from orchestrator.host import Records
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.budget import BudgetReached, day_start, fair_level
from orchestrator.model.fake.script import Turn
from orchestrator.model.prices import Usage
from orchestrator.settings.schema import Settings
from orchestrator.views.spending import overcommitment, spending
from tests.world import FINISH, bash


def spend(world, usd, name="moth", phase=Phase.DREAM):
    with Records(world.home.creature(name), world.clock) as records:
        records.budget.settle(records.budget.reserve(phase, "m", usd), usd, Usage())


def left(world, name="moth", phase=Phase.DREAM):
    with Records(world.home.creature(name), world.clock) as records:
        return records.budget.left(phase)


@given(st.lists(st.floats(0, 100), min_size=1), st.floats(0, 200))
def test_fair_shares_use_all_that_there_is_and_no_more(demands, supply):
    level = fair_level(demands, supply)
    given_out = sum(min(demand, level) for demand in demands)
    assert given_out == pytest.approx(min(supply, sum(demands)))


def test_a_day_is_the_local_calendars_across_midnight_and_daylight_saving():
    east = Settings(timezone="Asia/Shanghai")
    berlin = Settings(timezone="Europe/Berlin")
    assert day_start(datetime(2030, 1, 1, 15, 59, tzinfo=UTC), east) == datetime(
        2029, 12, 31, 16, tzinfo=UTC
    )
    assert day_start(datetime(2030, 1, 1, 16, 0, tzinfo=UTC), east) == datetime(
        2030, 1, 1, 16, tzinfo=UTC
    )
    for day, hours in [((2030, 3, 31), 23), ((2030, 10, 27), 25)]:
        noon = datetime(*day, 12, tzinfo=UTC)
        assert (
            day_start(noon, berlin, 1) - day_start(noon, berlin)
        ).total_seconds() == hours * 3600


def test_concurrent_and_abandoned_calls_stay_inside_every_cap(world):
    world.configure(world.home.settings, budget={"daily_usd": 2.0, "home_daily_usd": 3.0})
    creatures = [world.creature, world.spawn("wasp")]

    def call_until_refused(seed):
        dice = random.Random(seed)
        with Records(creatures[seed % 2], world.clock) as records, suppress(BudgetReached):
            while True:
                reservation = records.budget.reserve(Phase.DREAM, "m", 0.05)
                if dice.random() < 0.8:
                    records.budget.settle(reservation, dice.uniform(0, 0.05), Usage())

    threads = [threading.Thread(target=call_until_refused, args=(seed,)) for seed in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    cost = world.json("cost")
    assert 2.5 < cost["total_usd"] <= 3.0
    assert set(cost["by_creature"]) == {"moth", "wasp"}
    assert all(total["usd"] <= 1.5 for total in cost["by_creature"].values())
    assert cost["unsettled_usd"] > 0


def test_the_homes_cap_is_shared_among_those_that_will_wake_today(world):
    world.configure(world.home.settings, budget={"home_daily_usd": 6.0})
    assert "add up to $10.00" in world.cli("spawn", "wasp", "--purpose", "Sting").stderr
    world.cli("spawn", "gnat", "--purpose", "Buzz", "--budget", "1")
    assert [left(world, name) for name in ("moth", "wasp", "gnat")] == [2.5, 2.5, 1]
    spend(world, 0.5, "wasp")
    world.cli("pause", "wasp")
    assert left(world) == 4.5


def test_a_capped_creature_waits_for_the_reset_or_for_a_higher_cap_and_alerts_once(world):
    spend(world, 4.5)
    assert world.settle() == 0
    world.tell("Anyone there?")
    assert world.settle() == 0
    assert "daily cap of $5.00" in world.json("ls")[0]["reason"]
    assert (world.alerts(), world.model.requests) == (["cap"], [])
    world.cli("config", "set", "budget.daily_usd", "6", "-c", "moth")
    assert world.settle() == 1
    assert "$0.30 left" in world.requests()[0].opening


def test_the_lifetime_cap_parks(world):
    world.configure(budget={"lifetime_usd": 6.0})
    spend(world, 4)
    world.clock.advance(days=1)
    spend(world, 1.5)
    assert world.settle() == 0
    assert "lifetime cap of $6.00" in world.summary().parked


@pytest.mark.parametrize("cap", [0.15, 0.5])
def test_a_small_cap_still_pays_for_the_dream_of_a_wordy_wake(world, cap):
    world.configure(budget={"daily_usd": cap})
    with pytest.raises(TorporError, match="daily cap"):
        world.run(wake=[bash(f"seq {n} 9000") for n in range(70)], dream=[bash("true")])
    assert world.dreams()[0].outcome == "unchanged"
    assert world.json("cost")["total_usd"] <= cap


def test_an_evaluation_that_cannot_be_afforded_runs_first_after_the_reset(world):
    world.configure(creator={"every": 1})
    spend(world, 3.5)
    world.script(wake=[bash("true")])
    world.settle()
    assert (len(world.dreams()), world.requests(Phase.CREATOR)) == (1, [])
    world.settle(days=1)
    assert [request.phase for request in world.model.requests[-2:]] == [Phase.CREATOR, Phase.WAKE]


@pytest.mark.slow
def test_an_evaluation_too_dear_for_a_whole_day_is_given_up(world):
    world.configure(creator={"every": 1}, budget={"daily_usd": 0.5})
    dear = [Turn([bash(f"echo {n}")], usage=Usage(input=100, output=2000)) for n in range(90)]
    world.script(wake=[bash("true")], creator=dear)
    for _ in range(3):
        world.settle(days=1)
    assert [e.data["outcome"] for e in world.events(Kind.EVALUATION_ENDED)] == [
        "postponed",
        "failed",
    ]


def test_a_creature_that_was_moved_away_claims_no_budget(world, tmp_path):
    world.configure(budget={"daily_usd": 30})
    world.settle()
    world.creature.root.rename(tmp_path / "moth")
    with world.scheduler() as scheduler:
        scheduler.tick()
    assert overcommitment(world.home) == ""
    (tmp_path / "moth").rename(world.creature.root)
    assert world.settle(hours=1) == 2


@pytest.mark.slow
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
