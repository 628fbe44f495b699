"""The limit on the size of a workspace."""

from dataclasses import replace

import pytest

from orchestrator.waking import channel
from tests.life.sandbox_faults import before_start
from tests.world import bash


@pytest.mark.slow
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


def test_a_measuring_sandbox_that_is_killed_does_not_pass_for_a_full_workspace(world, monkeypatch):
    killed = ["bash", "-c", "kill -9 $$"]
    with monkeypatch.context() as patch:
        before_start(
            world, patch, lambda d: replace(d, command=killed) if "bench" in d.command[-1] else d
        )
        world.script(wake=[bash("true")])
        world.settle()
    assert world.summary().parked == ""
    assert world.settle(hours=1) == 2


def test_quick_commands_cannot_fill_the_disk_unwatched(world, monkeypatch):
    monkeypatch.setattr(channel, "free_mb", lambda _: 100_000 - 4000 * len(world.requests()))
    world.run(wake=[bash(f"echo {n}") for n in range(10)])
    assert "wrote more to the disk" in world.ending().text
    assert len(world.requests()) == 3
