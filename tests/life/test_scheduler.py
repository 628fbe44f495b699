"""The real scheduler, moved along by a fake clock."""

import threading

from orchestrator.journal.events import Phase
from tests.world import FINISH, SLEEP, bash, nap, until


def test_tell_and_wake_rouse_a_sleeper_and_pause_outranks_both(world):
    world.settle()
    world.cli("wake", "moth")
    assert world.settle(minutes=5) == 2
    assert "Your operator woke you" in world.requests()[-1].opening
    world.cli("pause", "moth")
    assert "torpor resume moth" in world.cli("tell", "moth", "Hello").stdout
    assert "is paused" in world.cli("wake", "moth", status=1).stderr
    assert world.settle(days=2) == 2
    assert world.json("ls")[0]["state"] == "paused"
    world.cli("resume", "--all")
    assert world.settle() == 3
    assert "Hello" in world.requests()[-1].opening


def test_pausing_an_awake_creature_gives_it_a_last_turn(world):
    def pause(_):
        world.handle.pause()
        return bash("echo one")

    world.script(wake=[pause, bash("echo two"), bash("echo three")])
    world.settle()
    assert "last turn" in world.requests()[1].text
    assert len(world.requests()) == 2
    assert world.summary().due is None


def test_idle_wakes_are_dreamed_after_a_day_without_a_wake(world):
    world.script(wake=[bash("echo looking"), nap(7 * 86400, idle=True)])
    world.settle()
    world.settle(hours=23)
    assert world.dreams() == []
    assert world.settle(hours=1) == 1
    assert len(world.dreams()) == 1


def test_the_queue_is_fair_and_the_limit_holds(world):
    world.configure(world.home.settings, orchestrator={"max_awake": 1})
    order = []
    most = []
    for name in ("bee", "ant"):
        world.clock.advance(seconds=1)
        world.spawn(name)

    def act(request):
        order.append(request.opening.split()[2].rstrip("."))
        most.append(sum(s.state != "asleep" for s in world.summaries().values()))
        world.clock.advance(seconds=10)
        if len(order) == 1:
            world.tell("Again, please.")
        return nap(86400)

    world.script(wake=[act] * 4)
    world.settle()
    assert order == ["moth", "bee", "ant", "moth"]
    assert max(most) == 1


def test_a_hanging_dream_holds_up_nobody_else(world):
    release = threading.Event()
    world.script(wake=[bash("true"), SLEEP], dream=[lambda _: (release.wait(120), FINISH)[1]])
    with world.scheduler() as scheduler:
        until(lambda: scheduler.tick() or world.requests(Phase.DREAM))
        world.spawn("wasp")
        until(lambda: scheduler.tick() or world.summaries()["wasp"].reason.startswith("It asked"))
        assert world.summary().state == "dreaming"
        release.set()
        until(lambda: not scheduler.busy)
