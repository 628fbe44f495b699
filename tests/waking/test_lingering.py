"""A wake that waits for a follow-up, and one that the operator stops."""

import threading
from contextlib import contextmanager

import pytest

from orchestrator.clock import Clock
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import turn, use
from tests.home.test_formats import unpacked
from tests.world import SLEEP, bash, until

WAYS_TO_ANSWER = [
    lambda text: [turn(text=text)],
    lambda text: [[use("reply", text=text), SLEEP]],
    lambda text: [use("reply", text=text), SLEEP],
    lambda text: [use("reply", text=text), turn(text="I have replied.")],
    lambda text: [turn(SLEEP, text=text)],
    lambda text: [[bash("true"), use("reply", text=text), SLEEP]],
]


@pytest.fixture(autouse=True)
def real_time(world):
    """The scripted clock would let a linger pass in no time."""
    world.clock = Clock()
    world.configure(wake={"linger_seconds": 600})


@contextmanager
def orchestrator(world):
    closing = threading.Event()

    def tick():
        with world.scheduler() as scheduler:
            while not closing.wait(0.05):
                scheduler.tick()

    thread = threading.Thread(target=tick)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join()


def wait_until(world, doing):
    return until(lambda: (now := world.handle.activity()).doing == doing and now)


@pytest.mark.parametrize("genome", ["present", pytest.param("released", marks=pytest.mark.slow)])
def test_ten_exchanges_are_one_wake_and_one_dream_with_no_scolding(world, tmp_path, genome):
    if genome == "released":
        world.home = unpacked(tmp_path / "old")
        world.creature = world.home.creature("demo")
        world.configure(sandbox={"backend": world.backend}, wake={"linger_seconds": 600})
        world.configure(reflection={"every_days": 0})
        world.handle.resume()
    wakes = len(world.events(Kind.WAKE_STARTED))
    calls = 0
    with world.handle.chat() as chat:
        for number in range(10):
            lines = WAYS_TO_ANSWER[number % len(WAYS_TO_ANSWER)](f"Answer {number}")
            world.script(wake=lines)
            calls += len(lines)
            world.tell(f"Question {number}")
            answer = chat.answer()
            assert answer.message, answer.why_not
            assert answer.message.text == f"Answer {number}"
            wait_until(world, "lingering")
            assert len(world.requests()) == calls
    assert len(world.requests()) == calls + 1  # The last answer left its sleep to be chosen.
    assert len(world.events(Kind.WAKE_STARTED)) == wakes + 1
    assert len([request for request in world.requests(Phase.DREAM) if request.is_first]) == 1
    ended = world.ending().data
    assert (ended["outcome"], ended["seconds"], ended["summary"]) == (
        "slept",
        3600,
        "Done for now.",
    )
    assert not any("Nobody reads" in request.text for request in world.requests())
    assert "reply" not in world.alerts()


@pytest.mark.slow
def test_a_linger_ends_by_itself_and_the_model_then_chooses_its_sleep(world):
    world.configure(wake={"linger_seconds": 0.2})
    world.script(wake=[turn(text="Hello.")])
    world.tell("Hello?")
    with orchestrator(world):
        until(world.wakes_ended)
    assert "nothing more has come" in world.requests()[-1].text
    assert world.ending().data["seconds"] == 3600


@pytest.mark.slow
def test_a_linger_gives_way_to_a_creature_that_waits_for_its_place(world):
    world.configure(world.home.settings, orchestrator={"max_awake": 1})
    world.script(wake=[[use("reply", text="Hello."), SLEEP]])
    world.tell("Hello?")
    with orchestrator(world):
        wait_until(world, "lingering")
        world.creature = world.spawn("wasp")
        until(world.wakes_ended)


def test_stop_ends_a_running_command_and_loses_nothing(world, backend):
    world.script(wake=[bash("echo kept > half.txt"), bash("sleep 500")])
    world.tell("Work.")
    with orchestrator(world):
        until(lambda: world.handle.activity().command == "$ sleep 500")
        assert "$ sleep 500" in world.handle.summary().reason
        world.handle.pause()
        assert "is still awake" in world.handle.after_pausing()
        world.handle.resume()
        world.tell("One more thing.")
        assert world.handle.stop()
        assert world.ending().text == "The operator stopped it on purpose."
        until(lambda: world.dreams() and world.handle.activity().doing == "asleep")
        assert world.containers() == []
        assert not world.handle.stop()
    assert world.summary().next_wake > world.clock.now()
    assert "half.txt" in world.requests(Phase.DREAM)[0].opening
    world.run(wake=[bash("cat half.txt")])
    assert "One more thing." in world.requests()[-1].opening
    assert world.results()[-1].strip() == "kept"


@pytest.mark.slow
def test_stop_does_not_wait_for_a_silent_model_and_a_chat_goes_on_before_the_dream(world):
    release = threading.Event()
    world.script(
        wake=[bash("echo first"), lambda _: release.wait(100) and SLEEP, turn(text="Yes.")]
    )
    with world.handle.chat() as chat:
        world.tell("Work.")
        next(update for update in chat.updates() if len(world.requests()) == 2)
        assert world.handle.stop(talking=True)
        release.set()
        assert "stopped it" in chat.answer().why_not
        world.tell("Are you there?")
        assert chat.answer().message.text == "Yes."
        assert world.dreams() == []
        assert "echo first" in world.requests()[-1].opening
    assert len(world.dreams()) == 1


@pytest.mark.slow
def test_stop_during_a_linger_keeps_the_sleep_that_was_asked_for(world):
    world.script(wake=[[use("reply", text="Hello."), SLEEP]])
    world.tell("Hello?")
    with orchestrator(world):
        wait_until(world, "lingering")
        assert world.handle.stop()
    assert (world.ending().data["seconds"], len(world.requests())) == (3600, 1)
