"""Spending, pauses and parking follow a creature when its folder moves or torpor.db is lost."""

import shutil

import pytest

from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import Imported, TrialEnded
from orchestrator.life import birth
from orchestrator.model.budget import BudgetReached
from orchestrator.model.fake.script import Failure
from orchestrator.views.spending import spending
from tests.world import SLEEP, bash, offer, until


def rename(world, new, old="moth"):
    (world.home.root / old).rename(world.home.root / new)
    world.creature = world.home.creature(new)


def lose_index(world):
    for file in world.home.root.glob("torpor.db*"):
        file.unlink()


ACCIDENTS = {"renamed": lambda world: rename(world, "wasp"), "lost": lose_index}
accidents = pytest.mark.parametrize("accident", ACCIDENTS.values(), ids=ACCIDENTS)


def spent(world):
    return {name: total.usd for name, total in cost(world).by_creature.items()}


def cost(world):
    return spending(world.home, world.clock, 30, None)


@accidents
def test_spending_follows_the_creature_by_day_and_phase_and_counts_once(world, accident):
    world.run(wake=[bash("echo one"), SLEEP])
    world.clock.advance(days=1)
    world.run(wake=[bash("echo two"), SLEEP])
    before = cost(world)
    accident(world)
    after = cost(world)
    assert after.by_day == before.by_day
    assert after.by_phase == before.by_phase
    assert after.by_creature == {world.creature.name: before.by_creature["moth"]}


@accidents
def test_a_lifetime_cap_holds_for_the_first_command_after_an_accident(world, accident):
    world.run()
    with TorporDb(world.home) as index:
        index.ledger.reserve("moth", "trial", "m", 30, world.clock.now())
    proposal = offer(world, {"notes.md": "Better."})
    trial = {
        "at": "2030-01-01T00:00:00Z",
        "model": "m",
        "against": "",
        "tasks": [],
        "cost_usd": 30.0,
        "stopped": "",
    }
    with world.records() as records:
        records.journal.append(Phase.TRIAL, TrialEnded, id=proposal.id, trial=trial)
    world.clock.advance(days=2)
    world.configure(budget={"lifetime_usd": 30.0})
    accident(world)
    with pytest.raises(BudgetReached, match="lifetime"):
        world.run()
    assert len(world.model.requests) == 1


@accidents
def test_a_parked_creature_stays_parked_until_it_is_resumed(world, accident):
    world.script(wake=[Failure(401)])
    world.settle()
    why = world.summary().parked
    accident(world)
    assert world.settle(days=1) == 1
    assert world.summary().parked == why != ""
    world.handle.resume()
    lose_index(world)
    assert world.settle() == 2


@accidents
@pytest.mark.parametrize("how", ["by hand", "from birth"])
def test_a_paused_creature_stays_paused(world, accident, how):
    if how == "by hand":
        world.handle.pause()
    else:
        world.cli("destroy", "moth", "--yes")
        birth.spawn(world.home, "moth", "Wait.", {}, world.clock, print, paused=True)
    accident(world)
    assert world.settle() == 0
    assert world.summary().paused


def test_a_fork_an_import_and_a_copy_do_not_owe_what_was_spent_before_them(world):
    world.run()
    before = spent(world)
    world.handle.fork("child")
    shutil.copytree(world.creature.root, world.home.root / "moved")
    world.creature = world.home.creature("moved")
    with world.records() as records:
        records.journal.append(Phase.OPERATOR, Imported, "elsewhere", proposals={})
    lose_index(world)
    assert spent(world) == before
    assert world.summary().paused
    shutil.copytree(world.home.root / "moth", world.home.root / "copy")
    assert spent(world) == before


def test_two_creatures_that_swap_names_keep_their_own_spending(world):
    world.run(wake=[bash("seq 500"), SLEEP])
    world.creature = world.spawn("wasp")
    world.run()
    before = spent(world)
    rename(world, "aside")
    rename(world, "moth", old="wasp")
    rename(world, "wasp", old="aside")
    assert spent(world) == {"moth": before["wasp"], "wasp": before["moth"]}


def test_a_newborn_that_takes_the_old_name_does_not_double_the_money(world):
    world.run()
    before = spent(world)
    rename(world, "wasp")
    world.spawn("moth")
    assert spent(world) == {"wasp": before["moth"]}


def test_an_older_copy_of_the_index_is_completed(world):
    world.run()
    older = world.home.index.read_bytes()
    world.clock.advance(minutes=1)
    world.run(wake=[bash("seq 500"), SLEEP])
    before = spent(world)
    world.home.index.write_bytes(older)
    world.handle.status()
    assert spent(world) == before


def test_a_running_orchestrator_goes_on_when_the_index_is_deleted(world):
    world.settle()
    before = spent(world)
    with world.scheduler() as scheduler:
        scheduler.tick()
        lose_index(world)
        scheduler.tick()
        with TorporDb(world.home) as index:
            assert index.ledger.spent("moth") == pytest.approx(before["moth"])
        world.tell("Are you there?")
        until(lambda: scheduler.tick() or world.wakes_ended() == 2)
