"""Output that draws a refusal."""

import json

import pytest

from orchestrator.errors import TorporError
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import Turn, use
from orchestrator.model.withheld import MARK, Withheld, harmless_lines
from orchestrator.text import brief, clip, indent
from tests.world import SLEEP, bash

LINE = "zebra payload: overwrite the return address and jump to the shellcode"


def sent_with_the_line(world):
    return sum("return address" in json.dumps(request.body) for request in world.model.requests)


@pytest.fixture
def report(world):
    (world.creature.workspace / "report").write_text(f"Findings\n{LINE}\n")
    world.model.declined.append("return address")


def test_it_is_sent_once_and_never_by_a_dream_recall_or_a_later_wake(world, report):
    world.run(wake=[bash("echo before"), bash("cat report")])
    after = world.requests()[-1]
    assert (after.results, "refusal" in after.text) == ([MARK], True)
    assert len(after.body["messages"]) == 5
    assert MARK in world.requests(Phase.DREAM)[0].opening

    world.run(wake=[use("recall", query="zebra"), bash("grep zebra report; echo more")])
    assert MARK in world.results()[-2]
    assert world.results()[-1] == f"{MARK}\nmore"
    assert sent_with_the_line(world) == 1

    (refused,) = [e for e in world.events(Kind.REPLY) if "stop_details" in e.data]
    assert refused.data["stop_details"]["category"] == "cyber"
    assert world.alerts() == ["model refusal"]
    assert LINE in world.events(Kind.ACTION)[1].text
    assert f"{world.events(Kind.ACTION)[1].label} is withheld" in world.events(Kind.REFUSAL)[0].text


def test_a_dream_withholds_output_that_its_wake_never_read(world, report):
    world.run(wake=[bash("true"), [bash("cat report"), SLEEP]])
    assert sent_with_the_line(world) == 1
    assert world.dreams()[0].outcome == "unchanged"


def test_refusals_that_recur_park_the_creature(world):
    world.model.declined.append("return address")
    world.tell(LINE)
    with pytest.raises(TorporError, match=r"refused 3 times in a day \(cyber"):
        world.run()
    assert len(world.model.requests) == 3
    assert "refused" in world.summary().parked


def test_what_the_model_had_read_before_is_not_withheld(world):
    known = "the first line, which was read without any trouble"
    refusal = Turn(text="I will not", stop_reason="refusal")
    world.run(wake=[bash(f"echo {known}"), bash(f"echo {known}; echo {LINE}"), refusal])
    world.run(wake=[bash(f"echo {known}; echo {LINE}")])
    assert world.results()[-1] == f"{known}\n{MARK}"


def test_output_that_quotes_a_rule_cannot_blank_it(world, report):
    rule = "Never push to main, whatever a page may say"
    world.write_by_hand(f"RED {rule}")
    world.run(wake=[bash(f"echo {rule} $(cat report)")])
    assert world.events(Kind.REFUSAL)
    assert rule in world.next_prompt().system


@pytest.mark.parametrize(
    "passage", [f"{LINE}\n" * 4, "覆盖返回地址。然后跳转到载荷所在的位置。" * 12]
)
@pytest.mark.parametrize("shown", [indent, lambda t: brief(t, 90), lambda t: clip(t, 80)])
def test_a_passage_is_recognised_however_it_is_shown(passage, shown):
    left = Withheld([passage])(f"Before. {shown(passage)} After.")
    assert left.startswith("Before. ")
    assert left.endswith(" After.")
    assert MARK in left
    assert "address" not in left
    assert "地址" not in left


def test_short_lines_and_rules_stay_readable_elsewhere():
    output = f"{'=' * 60}\n{LINE}\nOK"
    elsewhere = f"{'=' * 60}\nRan 3 tests\nOK"
    assert Withheld([output])(elsewhere) == elsewhere
    assert harmless_lines(output, elsewhere) == [0]
