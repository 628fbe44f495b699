import pytest

from orchestrator.clock import Clock
from orchestrator.journal import inbox
from orchestrator.journal.events import PAYLOADS, Kind, Phase
from orchestrator.journal.payload_check import InvalidPayload
from orchestrator.journal.payloads import DreamStarted, Forked, QuestionAsked, ToolCalled
from orchestrator.journal.store import Journal
from orchestrator.model.fake.script import use
from tests.world import bash


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path / "journal.db", Clock()) as journal:
        yield journal


def test_every_kind_has_a_payload_type_of_its_own():
    assert set(PAYLOADS) == set(Kind)
    assert len(set(PAYLOADS.values())) == len(Kind)


@pytest.mark.parametrize(
    ("kind", "data", "named"),
    [
        (DreamStarted, {"number": 1, "numbr": 1}, "dream_started.numbr"),
        (DreamStarted, {"number": "1"}, "dream_started.number"),
        (DreamStarted, {}, "dream_started.number"),
        (Kind.DREAM_STARTED, {"numbr": 1}, "dream_started.numbr"),
        (Kind.DREAM_STARTED, {"number": -1}, "dream_started.number"),
    ],
)
def test_a_wrong_payload_is_refused_and_not_stored(journal, kind, data, named):
    with pytest.raises(InvalidPayload, match=named):
        journal.append(Phase.DREAM, kind, **data)
    assert journal.tail(1) == []


def test_a_message_says_who_sent_it(journal):
    inbox.post(journal, "Hello")
    assert journal.tail(1)[0].data == {"sender": "operator"}


def test_an_action_records_how_far_its_tool_is_trusted(world):
    world.run(wake=[bash("ls"), use("recall", query="tests")], dream=[bash("true")])
    trust = [(e.phase, e.tool, e.data["trust"]) for e in world.events(Kind.ACTION)]
    assert trust == [
        ("wake", "bash", "world"),
        ("wake", "recall", "echo"),
        ("wake", "sleep", "echo"),
        ("dream", "bash", "world"),
        ("dream", "finish_dream", "echo"),
    ]


@pytest.mark.parametrize(
    ("phase", "tool", "recorded", "shows_world"),
    [
        (Phase.WAKE, "bash", {}, True),
        (Phase.WAKE, "read_file", {}, True),
        (Phase.WAKE, "remember", {}, False),
        (Phase.DREAM, "http", {}, True),
        (Phase.DREAM, "read_event", {}, False),
        (Phase.WAKE, "a_later_tool", {"trust": "echo"}, False),
    ],
)
def test_an_action_without_recorded_trust_is_judged_by_its_tool(
    journal, phase, tool, recorded, shows_world
):
    data = {"call": "c", "tool": tool, "input": {}, "error": False, "ran": True, **recorded}
    assert journal.append(phase, ToolCalled, "output", **data).shows_world == shows_world


def test_what_came_before_a_fork_is_not_its_own(journal):
    journal.append(Phase.WAKE, QuestionAsked, "The parent's")
    assert journal.last_own(QuestionAsked).text == "The parent's"
    journal.append(Phase.OPERATOR, Forked, "moth", waiting=[])
    assert journal.last_own(QuestionAsked) is None
    journal.append(Phase.WAKE, QuestionAsked, "The fork's")
    assert journal.last_own(QuestionAsked).text == "The fork's"
