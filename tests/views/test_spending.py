"""The report of what was spent."""

import pytest

from orchestrator.model.fake.script import Turn
from orchestrator.model.prices import Usage
from tests.world import FINISH, SLEEP, bash


@pytest.mark.slow
def test_cost_shows_creature_day_phase_and_cache_share(world):
    usage = Usage(input=1000, output=100, cache_write=1000, cache_read=8000)
    for days in (-2, 1):
        world.clock.advance(days=days)
        world.run(
            wake=[Turn([bash("true"), SLEEP], usage=usage)], dream=[Turn([FINISH], usage=usage)]
        )
    cost = world.json("cost", "moth")
    assert cost["total_usd"] == pytest.approx(4 * 0.0063)
    assert cost["cache_share"] == 0.8
    assert [len(cost[key]) for key in ("by_creature", "by_day", "by_phase", "rows")] == [1, 2, 2, 4]
    assert "80% of the prompt tokens" in world.cli("cost").stdout
    assert world.json("cost", "--days", "1")["rows"] == []
