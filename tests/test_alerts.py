"""Alerts to the operator."""

import pytest

from orchestrator import alerts
from orchestrator.errors import TorporError
from orchestrator.model.fake.script import Failure, use
from tests.world import SLEEP, bash


@pytest.mark.slow
def test_each_occasion_is_sent_once(world, phone):
    world.configure(model={"retries": 0}, creator={"every": 1})
    patch = bash("echo More. >> ../genome/prompt.md")
    world.run(wake=[use("rewrite_purpose", text="Mine\u202e now")], creator=[patch])
    world.run(4, wake=[bash("true"), SLEEP] * 4, dream=[Failure(500)] * 4)
    world.configure(budget={"daily_usd": 0.0})
    for _ in range(2):
        with pytest.raises(TorporError):
            world.run()
    assert [body["title"] for body in phone.got["/a"]] == [
        "Torpor, moth: a proposal waits",
        "Torpor, moth: purpose rewritten",
        "Torpor, moth: dreams keep failing",
        "Torpor, moth: cap reached",
    ]
    assert r"Mine\u202e now" in phone.got["/a"][1]["message"]


def test_a_report_is_rate_limited_and_retried_only_where_it_failed(world, phone):
    phone.broken = True
    world.run(wake=[[use("notify", text=f"Report {n}") for n in range(4)]])
    assert "You are past 3 in 24 hours" in world.results()[3]
    phone.broken = False
    world.clock.advance(minutes=2)
    alerts.send(world.home, world.clock, print)
    for bodies in phone.got.values():
        assert [body["message"] for body in bodies] == ["Report 0", "Report 1", "Report 2"]
    world.clock.advance(days=1)
    world.script(wake=[use("notify", text="A new day")])
    world.settle()
    gathered, latest = phone.got["/a"][-2:]
    assert "Report 3" in gathered["message"]
    assert latest["message"] == "A new day"
