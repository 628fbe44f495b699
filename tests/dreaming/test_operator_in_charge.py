"""Review, guidance, forgetting and messages: what the operator decides stays decided."""

import pytest

from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import use
from tests.world import PURPOSE, bash, cite, observe, rulings, shown

ORDERS = "Use metric units, and never email the harbour master."


def is_open(world):
    with world.records() as records:
        return bool(records.open_messages(records.memory.read(), 10**9))


@pytest.mark.parametrize(
    ("review", "entered", "held"),
    [
        ("lasting", ["Old", "Plain"], {"hr1", "hpurpose", "ho2"}),
        ("all", ["Old"], {"hr1", "hpurpose", "ho2", "ho3"}),
    ],
)
def test_review_holds_changes_until_they_are_accepted(world, review, entered, held):
    world.run(wake=[bash("expr 40 + 1")], dream=[lambda r: observe("Old", shown(r, "41"))])
    world.configure(memory={"review": review})

    def keep(request):
        evidence = shown(request, "42")
        return [observe("New", evidence, "RED", supersedes=["o1"]), observe("Plain", evidence)]

    wake = [
        use("set_rule", text="Be brief"),
        use("rewrite_purpose", text="Rest"),
        bash("expr 40 + 2"),
    ]
    world.run(wake=[wake], dream=[keep], referee=[rulings(True, True)])
    memory = world.memory()
    assert (world.texts(), set(memory.held)) == (entered, held)
    assert (memory.rules, memory.purpose.text) == ({}, PURPOSE)
    assert memory.held["ho2"].ruling.outcome == "supported"
    assert "takes effect once they accept it" in world.results()[-2]
    for view in (["memory", "log"], ["memory", "held"], ["dreams"], ["status"]):
        world.cli(*view, "moth")

    accepted = world.handle.memory.accept()
    memory = world.memory()
    assert world.texts() == ["New", "Plain"]
    assert (list(memory.rules), memory.purpose.text, memory.held) == (["r1"], "Rest", {})
    world.handle.memory.undo(accepted.id)
    assert (world.texts(), set(world.memory().held)) == (entered, held)


def test_review_holds_what_a_reflection_infers(world):
    world.configure(memory={"review": "all"})
    for fact in ("One", "Two"):
        world.handle.memory.add(fact)
    insight = {"pattern": "Both", "advice": "Act", "sources": ["o1", "o2"], "confidence": 0.9}
    world.reflect(insights=[insight])
    assert (world.texts(), list(world.memory().held)) == (["One", "Two"], ["ho3"])


def test_standing_guidance_reaches_the_dream(world):
    world.configure(dream={"guidance": "Keep no timings."})
    world.run(wake=[bash("true")])
    assert "guidance for you:\n> Keep no timings." in world.requests(Phase.DREAM)[0].system


@pytest.mark.parametrize("way", ["forget", "decline"])
@pytest.mark.slow
def test_what_the_operator_removed_returns_only_with_newer_evidence(world, way):
    world.configure(memory={"review": "all" if way == "decline" else "none"})
    world.run(wake=[bash("expr 40 + 1")], dream=[lambda r: observe("It is odd", shown(r, "41"))])
    old = shown(world.requests(Phase.DREAM)[0], "41")
    getattr(world.handle.memory, way)("o1")
    world.configure(memory={"review": "none"})
    world.run(wake=[bash("true")], dream=[[observe("It is odd", old), observe("Not even", old)]])
    assert world.texts() == []
    assert ["operator removed o1" in r.reason for r in world.dreams()[-1].refused] == [True, True]
    world.run(wake=[bash("expr 40 + 3")], dream=[lambda r: observe("It is odd", shown(r, "43"))])
    assert world.texts() == ["It is odd"]


def test_older_evidence_cannot_supersede_newer(world):
    def keep(request):
        return [
            observe("The port is 9000", shown(request, "9000")),
            observe("The port is 8000", shown(request, "8000"), supersedes=["o1"]),
        ]

    world.run(wake=[[bash("expr 7999 + 1"), bash("expr 8999 + 1")]], dream=[keep])
    assert world.texts() == ["The port is 9000"]


def test_a_message_that_is_half_cited_stays_open_and_the_log_shows_each_part(world):
    message = world.tell(ORDERS)
    world.run(dream=[observe("Use metric", cite(message, "Use metric units"))])
    (outcome,) = world.dreams()[0].messages
    assert [(part.text, part.cited_by) for part in outcome.parts] == [
        ("Use metric units", ["o1"]),
        (", and never email the harbour master.", []),
    ]
    assert is_open(world)
    assert 'not kept: ", and never email' in world.cli("dreams", "moth").stdout
    rest = cite(message, "and never email the harbour master")
    world.run(wake=[bash("true")], dream=[observe("Never email the harbour master", rest, "RED")])
    assert not is_open(world)


def test_a_message_that_the_creatures_rule_cites_needs_no_second_entry(world):
    rule = use("set_rule", text="Metric only. No mail.", evidence=cite(world.tell(ORDERS), ORDERS))
    world.run(wake=[rule], referee=[rulings(True)])
    assert "In memory already, as r1" in world.requests(Phase.DREAM)[0].opening
    assert not is_open(world)


def test_a_dismissal_does_not_lose_an_order_whose_entry_was_turned_down(world):
    message = world.tell(ORDERS)
    wrong = observe("Email the harbour master", cite(message, ORDERS))
    world.run(
        dream=[[wrong, use("dismiss", event=message, reason="Kept.")]], referee=[rulings(False)]
    )
    assert is_open(world)


def test_a_check_is_tried_on_the_workspace_as_the_night_pass_will_see_it(world):
    def keep(request):
        evidence = shown(request, "41")
        return [
            observe("The data is there", evidence, check="test -f data && touch made"),
            observe("The build is there", evidence, check="test -f made"),
        ]

    world.run(wake=[bash("touch data; expr 40 + 1")], dream=[bash("mv data made"), keep])
    assert world.texts() == ["The data is there"]


def test_no_model_is_shown_the_purpose_of_its_birth_once_the_operator_has_replaced_it(world):
    world.configure(memory={"review": "lasting"})
    world.run(wake=[use("rewrite_purpose", text="Keep them greener")])
    world.handle.set_purpose("Guard the tides")
    assert not world.memory().held, "accepting its own wording would bring the old one back"
    earlier = len(world.model.requests)
    looking_back = [use("read_event", event="e1"), use("recall", query="project purpose")]

    def dream(request):
        return [observe("The sum is 42", shown(request, "42")), *looking_back]

    world.run(wake=[bash("expr 40 + 2")], dream=[dream])
    world.evaluate([use("read_journal", first="e1", last="e99"), *looking_back])

    requests = world.model.requests[earlier:]
    assert {Phase.DREAM, Phase.REFEREE, Phase.CREATOR} <= {request.phase for request in requests}
    for request in requests:
        read = "\n".join([request.system, request.opening, *request.results])
        assert "Guard the tides" in read
        assert PURPOSE not in read
