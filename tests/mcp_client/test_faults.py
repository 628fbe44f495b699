"""Servers that hang, crash or flood cost one call, and nothing else."""

import threading

import pytest

from orchestrator.errors import TorporError
from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import use
from tests.mcp_client.conftest import COMMAND
from tests.world import bash, until

pytestmark = pytest.mark.slow
TOKEN = "tide-table-0123456789abcdef"


def test_a_server_that_fails_in_a_call_is_started_again_and_blames_no_genome(backend, world, small):
    small.plan("crash", "flood", "chatter", "echo")
    small.add(env={"API_TOKEN": TOKEN})

    calls = ["crash", "echo", "flood", "chatter", "echo"]
    world.run(wake=[*(use(f"small__{name}") for name in calls), bash("echo alive")])

    crash, echo, flood, chatter, given_up, alive = world.results()[:6]
    assert "unknown whether the call took effect" in crash
    assert "status 1. It said: Lost the database, with [secret mcp-small-API_TOKEN]" in crash
    assert "as call 1" in echo
    assert "more than 20 MB" in flood
    assert "more than 10,000 lines" in chatter
    assert "keeps failing" in given_up
    assert "alive" in alive
    assert world.ending().data["outcome"] == "slept"
    assert world.alerts().count("mcp") == 1
    assert not world.containers()
    assert not [thread for thread in threading.enumerate() if thread.name == "mcp"]


def test_a_call_that_hangs_ends_at_its_timeout(world, small):
    small.plan("hang")
    small.add(timeout=1)
    world.run(wake=[use("small__hang")])
    assert "gave no answer in 1 second" in world.results()[0]
    assert world.ending().data["outcome"] == "slept"


def test_a_server_that_hangs_holds_up_no_other_creature_and_stop_ends_it(world, small):
    small.plan("hang")
    small.add(timeout=3600)
    moth = world.handle
    world.script(wake=[use("small__hang")])
    moth.wake()

    with world.scheduler() as scheduler:

        def after_a_tick(condition):
            until(lambda: (scheduler.tick(), condition())[1])

        after_a_tick(lambda: "small_server" in str(world.containers()))
        world.creature = world.spawn("gnat")
        world.handle.wake()
        after_a_tick(world.wakes_ended)
        assert "small_server" in str(world.containers())
        world.creature = moth.paths
        assert not world.wakes_ended()
        moth.stop()
        after_a_tick(world.wakes_ended)

    assert world.ending().data["outcome"] == "interrupted"
    assert "small_server" not in str(world.containers())


def test_a_server_that_no_longer_starts_makes_no_call(world, small):
    small.plan("echo")
    small.add()
    small.plan("echo", at_start="crash")
    world.run(wake=[use("small__echo")])
    call = world.events(Kind.ACTION)[0]
    assert call.text.startswith("Not run: the server small ended with status 1.")
    assert not call.data["ran"]
    assert world.ending().data["outcome"] == "slept"


@pytest.mark.parametrize(
    ("behaviour", "complaint"),
    [
        ({"at_start": "crash"}, r"ended with status 1. It said: Lost the database, with \[secret"),
        ({"at_start": "flood"}, "more than 20 MB"),
        ({"endless": True}, "never ends its list"),
    ],
)
def test_a_server_that_cannot_list_its_tools_leaves_nothing(world, small, behaviour, complaint):
    small.plan("echo", **behaviour)
    with pytest.raises(TorporError, match=complaint):
        small.add(env={"API_TOKEN": TOKEN})
    assert world.handle.mcp.all() == []
    assert world.handle.secrets.all() == []
    assert not list(world.creature.mcp_homes.iterdir())
    assert not world.containers()


def test_a_command_never_runs_on_the_host(world, small):
    small.plan("echo")
    with pytest.raises(TorporError, match="none of this machine's files"):
        world.handle.mcp.add("small", [COMMAND[0], str(small.folder / "small_server.py")])
