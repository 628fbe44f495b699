"""Ending a wake that repeats itself."""

from tests.world import bash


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
