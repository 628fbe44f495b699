"""A sandbox that is ended from outside is told apart from a genome that crashes."""

import os
import signal

import pytest

from orchestrator.sandbox import layout
from orchestrator.sandbox.docker.container import Container
from orchestrator.sandbox.protocol import SandboxLost
from tests.world import bash


def kill_from_outside(process):
    if isinstance(process, Container):
        process._client.kill(process.id)
    else:
        os.killpg(process._process.pid, signal.SIGKILL)


def test_a_sandbox_that_is_killed_from_outside_is_no_crash(world, backend, monkeypatch):
    started = []
    start = layout.start

    def start_and_remember(*arguments):
        started.append(start(*arguments))
        return started[-1]

    def kill_and_answer(_request):
        kill_from_outside(started[-1])
        return bash("sleep 60")

    monkeypatch.setattr(layout, "start", start_and_remember)
    with pytest.raises(SandboxLost):
        world.run(wake=[kill_and_answer])
    assert world.ending().data["outcome"] == "sandbox"
    assert world.summary().held_until
    assert not world.summary().parked


def test_a_genome_that_its_own_command_kills_has_crashed(world, backend):
    world.run(wake=[bash("kill -9 $PPID")])
    assert world.ending().data["outcome"] == "crashed"
    assert "signal 9" in world.ending().text
