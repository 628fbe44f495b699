"""What keeps dreams cheap: few turns, few tools, and routine wakes that share one."""

import pytest

from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import Failure, use
from tests.world import FINISH, bash, cite, nap, observe, shown, slow

FACT = "There are 42,042 tides."
COUNT = bash("echo $((6 * 7007))")
INVENTED = observe("There are 43 tides.", cite("e2", "43 tides were counted"))


def true_finding(request):
    return observe(FACT, shown(request, "42042"))


def test_a_dream_ends_in_the_turn_of_its_last_operations(world):
    world.run(wake=[COUNT], dream=[lambda request: [true_finding(request), FINISH]])
    assert len(world.requests(Phase.DREAM)) == 1
    assert world.texts() == [FACT]


def test_a_refusal_in_the_last_turn_can_be_mended(world):
    finish = use("finish_dream", reflection="It counted.", briefing="Count again.")
    again = use("finish_dream", reflection="It counted 42.")
    world.run(wake=[COUNT], dream=[[INVENTED, finish], lambda asked: [true_finding(asked), again]])
    assert "A call was refused" in world.requests(Phase.DREAM)[1].text
    assert world.texts() == [FACT]
    (dream,) = world.dreams()
    assert (dream.reflection, dream.briefing) == ("It counted 42.", "Count again.")


@pytest.mark.parametrize("then", [[Failure(400)], slow([[INVENTED, FINISH]] * 10)])
def test_a_finished_dream_is_not_lost_to_its_chance_to_mend(world, then):
    world.run(wake=[COUNT], dream=[lambda asked: [true_finding(asked), INVENTED, FINISH], *then])
    assert world.texts() == [FACT]
    assert len(world.requests(Phase.DREAM)) <= 3


def test_a_dream_is_offered_the_tools_that_it_can_use(world):
    world.run(wake=[COUNT], dream=[use("drop_rule", id="r9", reason="Old.")])
    occasional = {"confirm", "retire", "drop_rule", "rule_outcome", "write_skill", "dismiss"}
    assert not occasional & set(world.requests(Phase.DREAM)[0].tools)
    assert "There is no rule r9" in world.results(Phase.DREAM)[0]
    world.write_by_hand("- YLW Spring tides follow a full moon.")
    world.tell("Count the north coast too.")
    world.run(wake=[use("set_rule", text="When counting, use wc.")])
    assert occasional <= set(world.requests(Phase.DREAM)[-1].tools)


def test_routine_wakes_share_a_dream(world):
    world.configure(dream={"batch": 3})
    for number in range(3):
        assert world.dreams() == []
        world.run(wake=[bash(f"echo {number}")])
    assert [dream.wakes for dream in world.dreams()] == [[1, 2, 3]]


def test_a_batch_that_never_fills_is_dreamed_after_a_day(world):
    world.configure(dream={"batch": 5})
    world.run(wake=[COUNT, nap(3 * 86_400)])
    world.settle(hours=23)
    assert world.dreams() == []
    world.settle(hours=1)
    assert [dream.wakes for dream in world.dreams()] == [[1]]


@pytest.mark.parametrize(
    ("message", "calls"),
    [
        ("", [use("notify", text="All is counted.")]),
        slow("", [bash("false")]),
        slow("", [bash(f"echo {number}") for number in range(6)]),
        slow("", [use("set_rule", text="When counting, use wc.")]),
        slow("Count again.", [bash("true")]),
    ],
)
def test_a_wake_that_is_not_routine_is_dreamed_at_once_with_those_before(world, message, calls):
    world.configure(dream={"batch": 5})
    world.run(wake=[COUNT])
    if message:
        world.tell(message)
    world.run(wake=[calls])
    assert [dream.wakes for dream in world.dreams()] == [[1, 2]]
