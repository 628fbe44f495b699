"""A clock that ran a year ahead is corrected, and nothing waits for that year."""

from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import use
from orchestrator.waking import mail
from tests.world import SLEEP, bash, nap, observe, shown

WEEK = 7 * 86400


def test_a_sleep_that_began_in_the_future_ends_once_and_the_next_is_whole(world):
    assert world.settle(days=365) == 1
    assert world.settle(days=-365) == 2
    assert "clock was set back" in world.requests()[-1].opening
    assert world.settle(minutes=59) == 2
    assert world.settle(minutes=1) == 3
    assert world.alerts() == ["clock"]


def test_a_creature_born_in_the_future_wakes(world):
    assert world.settle(days=-365) == 1


def test_money_spent_in_the_future_counts_against_one_days_cap(world):
    world.settle(days=365)
    with TorporDb(world.home) as index:
        index.ledger.reserve("moth", "wake", "m", 5, world.clock.now())
    assert world.settle(hours=1) == 1
    assert world.settle(days=-365) == 1
    assert "daily cap" in world.summary().held_why
    assert world.settle(days=1) == 2
    with TorporDb(world.home) as index:
        assert index.ledger.spent("moth") > 5


def test_a_clock_without_a_battery_moves_no_spending(world):
    world.run()
    with TorporDb(world.home) as index:
        index.pull_back_future(datetime(1970, 1, 2, tzinfo=UTC))
        assert index.ledger.spent("moth", world.clock.now()) > 0


def test_a_hold_after_a_failure_in_the_future_is_lifted(world):
    later = world.clock.now() + timedelta(days=365)
    with TorporDb(world.home) as index:
        index.update("moth", held_until=later, due=later, setbacks=1)
    assert world.settle() == 1


@pytest.mark.slow
def test_a_watch_that_was_last_run_in_the_future_runs_again(world):
    (world.creature.workspace / "flag").write_text("down")
    watching = nap(WEEK, watch_command="cat flag", watch_every=60)
    world.script(wake=[watching, watching])
    world.settle(days=365)
    assert world.settle(days=-365) == 2
    (world.creature.workspace / "flag").write_text("up")
    assert world.settle(minutes=2) == 3


def test_the_dream_and_the_night_pass_do_not_wait_for_the_future(world):
    learn = lambda request: observe("It is Linux", shown(request, "Linux"))  # noqa: E731
    idle = [bash("echo quiet"), nap(WEEK, idle=True)]
    world.script(wake=[bash("uname"), nap(60), *idle, nap(WEEK)], dream=[learn])
    world.settle(days=365)
    world.settle(minutes=1)
    assert len(world.dreams()) == 1
    world.settle(days=-365)
    assert len(world.dreams()) == 2
    assert world.events(Kind.NIGHT_ENDED)


def test_mail_from_the_future_does_not_use_up_the_days_limits(world):
    limits = {"group": "hive", "mail": {"per_day": 1, "wakes_per_day": 1}}
    world.configure(**limits)
    world.spawn("wasp", **limits)
    for days in (365, -365):
        world.clock.advance(days=days)
        with world.records() as records:
            assert "is woken" in mail.send(records, mail.Mail(to="wasp", text="Hello."))


@pytest.mark.slow
def test_alerts_from_the_future_are_sent_and_do_not_use_up_the_reports(world, phone):
    world.configure(alerts={"reports_per_day": 1})
    phone.broken = True
    world.script(wake=[use("notify", text="First."), SLEEP, nap(86400)])
    world.settle(days=365)
    phone.broken = False
    world.settle(days=-365)
    assert "First." in [alert["message"] for alert in phone.got["/b"]]
    world.script(wake=[use("notify", text="Second."), SLEEP])
    world.settle(days=1, minutes=1)
    assert phone.got["/b"][-1]["message"] == "Second."
