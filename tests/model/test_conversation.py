"""Faults of the model, through the real SDK."""

import json
from itertools import pairwise

import pytest

from orchestrator.errors import TorporError
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import Failure, Turn, Use, use
from orchestrator.model.prices import Usage
from orchestrator.model.reply import ReplyAssembler
from tests.world import FINISH, SLEEP, bash

COUNT = bash("echo x >> count; wc -l < count")


def test_passing_faults_are_retried_and_no_tool_runs_from_a_partial_reply(world):
    world.configure(model={"retries": 6})
    faults = [Failure(429, headers={"retry-after": "86400"}), Failure(500), Failure(529)]
    faults += [Turn([COUNT], fault=fault) for fault in ("drop", "error", "end")]
    world.run(wake=[*faults, COUNT])
    assert world.results() == ["1"]
    retries = world.events(Kind.RETRY)
    assert [event.data["cost_usd"] > 0 for event in retries] == [False] * 3 + [True] * 3
    assert 60 + 0.75 * 62 <= sum(world.clock.slept) <= 60 + 1.25 * 62


def test_retries_are_bounded_and_an_unread_message_is_not_lost(world):
    world.tell("Are you there?")
    with pytest.raises(TorporError, match="did not answer in 13 attempts"):
        world.run(wake=[Failure(529)] * 13)
    assert len(world.model.requests) == 13
    assert 5 * 60 < sum(world.clock.slept) < 8 * 60
    assert "Are you there?" in world.next_prompt().opening


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (Failure(401), "ANTHROPIC_API_KEY"),
        (Failure(402), "billing"),
        (Failure(400, "Your credit balance is too low"), "billing"),
        (Failure(404), "does not know the model claude-sonnet-5-6"),
    ],
)
def test_a_lasting_fault_is_named_and_not_retried(world, failure, cause):
    with pytest.raises(TorporError, match=cause):
        world.run(3, wake=[failure])
    assert len(world.model.requests) == 1


def test_nothing_half_formed_runs_and_each_such_turn_counts(world):
    world.configure(wake={"sleep_at": 7})
    cut = Use("bash", '{"command": "touch half"')
    spoiled = {
        "output limit": Turn([bash("touch whole"), cut], stop_reason="max_tokens"),
        "refusal": Turn([bash("touch refused")], stop_reason="refusal"),
        "schema": Turn([bash("touch unfit")], stop_reason="schema_enforcement_failed"),
        "empty": Turn(thinking=""),
        "[no output]": bash("ls"),
        "was empty": Turn(text=" \n"),
        "last turn": Turn(text="I am only talking."),
    }
    world.run(wake=[*spoiled.values(), Turn(text="Goodbye.")])
    for hint, request in zip(spoiled, world.requests()[1:], strict=True):
        assert hint in request.text + "".join(request.results)
    assert (world.ending().data["outcome"], world.ending().data["summary"]) == (
        "forced",
        "Goodbye.",
    )


def test_a_deeply_nested_tool_input_goes_back_to_the_model(world):
    nested = json.loads("[" * 300 + "]" * 300)
    world.run(wake=[bash("echo deep", extra=nested)])
    assert world.results() == ["deep"]
    assert world.events(Kind.RETRY) == []


def test_a_sloppy_servers_stream_is_made_fit_to_send_back():
    assembly = ReplyAssembler()
    assembly.add(
        {"type": "message_start", "message": {"content": None, "usage": {"input_tokens": 9}}}
    )
    for index, given in enumerate([None, {"a": "\ud800"}]):
        block = {"type": "tool_use", "id": "same", "name": "bash", "input": given}
        assembly.add({"type": "content_block_start", "index": index, "content_block": block})
    delta = {"stop_reason": "tool_use"}
    assembly.add({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 4}})
    first, second = assembly.reply(set()).calls
    assert (first.input, second.input) == ({}, {"a": "\ufffd"})
    assert first.id != second.id
    assert assembly.usage == Usage(input=9, output=4)


def test_each_request_extends_the_last_and_is_served_from_cache(world):
    world.run(wake=[bash(f"seq {n}00") for n in range(1, 5)])
    histories = [request.body["messages"] for request in world.requests()]
    assert len(histories) == 5
    assert all(new[: len(old)] == old for old, new in pairwise(histories))
    assert histories[-1][1]["content"][0]["type"] == "thinking"
    usage = [event.data["usage"] for event in world.events(Kind.REPLY, Phase.WAKE)]
    assert len(usage) == 5
    assert all(turn["cache_read"] > turn["cache_write"] for turn in usage[1:])


@pytest.mark.parametrize("phase", [Phase.WAKE, Phase.DREAM, Phase.CREATOR])
def test_a_long_conversation_goes_on_from_a_digest_with_memory_whole(world, phase):
    world.configure(models={"claude-sonnet-5-6": {"context_window": 16_000}}, creator={"every": 1})
    world.write_by_hand("RED Never push to main")
    world.tell("Mind the docs.")
    work = [bash(f"seq 2000; echo outcome $(({n} + 100)); exit {n % 2}") for n in range(8)]
    world.run(**{"wake": [bash("true")], phase: work})
    fresh = [request for request in world.requests(phase) if request.is_first]
    assert len(fresh) > 1
    assert len(world.requests(phase)) == 9
    assert "Never push to main" in fresh[-1].system
    assert "Mind the docs." in fresh[-1].system + fresh[-1].opening
    for part in ("$((0 + 100))", "outcome 100", "failed: ", "outcome 101 [exit status 1]"):
        assert part in fresh[-1].opening
    assert max(len(json.dumps(request.body)) // 4 for request in world.requests(phase)) < 12_000


def test_a_window_smaller_than_believed_is_learned_from_the_apis_complaint(world):
    too_long = Failure(400, "prompt is too long: 9000 tokens > 8000 maximum")
    world.run(wake=[bash("seq 2000"), bash("seq 2000; echo last line"), too_long, SLEEP])
    assert world.requests()[-1].is_first
    assert "    last line" in world.requests()[-1].opening
    assert world.ending().data["outcome"] == "slept"


def test_a_prompt_that_can_never_fit_gets_a_clear_error(world):
    world.configure(models={"claude-sonnet-5-6": {"context_window": 2000}})
    with pytest.raises(TorporError, match=r"prompt takes about .* larger window"):
        world.run()
    assert world.model.requests == []


def test_each_phase_has_its_own_model_and_the_bill_matches_hand_arithmetic(world):
    models = {"dream": "claude-haiku-5-5", "creator": "claude-opus-5-6"}
    world.configure(model=models, creator={"every": 1, "max_output_tokens": 2000})
    usage = Usage(input=1000, output=200, cache_write=4000, cache_read=30_000)
    verdict = use("finish_evaluation", title="Fine", diagnosis="Fine.")
    world.run(
        wake=[Turn([bash("true"), SLEEP], usage=usage)],
        dream=[Turn([FINISH], usage=usage)],
        creator=[Turn([verdict], usage=usage)],
    )
    assert [(r.body["model"], r.body["max_tokens"]) for r in world.model.requests] == [
        ("claude-sonnet-5-6", 32_000), ("claude-haiku-5-5", 32_000), ("claude-opus-5-6", 2000),
    ]  # fmt: skip
    by_hand = [0.002 + 0.002 + 0.01 + 0.003, 0.0001 + 0.0001 + 0.0005 + 0.0003, 0.034]
    assert [e.data["cost_usd"] for e in world.events(Kind.REPLY)] == pytest.approx(by_hand)
    assert world.json("status", "moth")["spent_today_usd"] == pytest.approx(sum(by_hand))


def test_the_daily_cap_stops_a_wake_leaves_it_a_dream_and_resets(world):
    world.configure(budget={"daily_usd": 1.0})
    costly = [Turn([bash(f"echo {n}")], usage=Usage(input=1000, output=2000)) for n in range(60)]
    with pytest.raises(TorporError, match=r"daily cap of \$1.00"):
        world.run(2, wake=costly)
    assert world.ending().data["outcome"] == "budget"
    assert any("budget is nearly spent" in request.text for request in world.requests())
    assert len(world.dreams()) == 1
    assert world.dreams()[0].outcome == "unchanged"
    with world.records() as records:
        assert 0.7 < records.budget.spent_today() <= 1.0
    calls = len(world.model.requests)
    with pytest.raises(TorporError, match="daily cap"):
        world.run()
    assert len(world.model.requests) == calls
    world.clock.advance(days=1)
    world.run()
    assert world.ending().data["outcome"] == "slept"


def test_a_model_without_a_price_is_refused_until_it_has_one(world):
    world.configure(model={"dream": "homegrown"})
    with pytest.raises(TorporError, match=r'No price is known .*\[models."homegrown"\]'):
        world.run()
    assert world.model.requests == []
    world.configure(models={"homegrown": {"input": 0, "output": 0}})
    world.run(wake=[bash("true")])
    assert world.dreams()[0].cost_usd == 0


def test_another_vendors_model_gets_its_own_output_limit_and_no_mark_for_the_cache(world):
    facts = {"input": 1, "output": 1, "max_output_tokens": 500}
    world.configure(model={"wake": "other"}, models={"other": facts})
    world.run(wake=[bash("true")])
    wake, dream = (world.requests(phase)[0].body for phase in (Phase.WAKE, Phase.DREAM))
    assert (wake["max_tokens"], "cache_control" in wake) == (500, False)
    assert "thinking" not in wake
    assert (dream["max_tokens"], "cache_control" in dream) == (32_000, True)


def test_a_message_whose_reply_was_cut_off_stays_before_the_model(world):
    world.tell("Mind the gap.")
    world.run(wake=[Turn([bash("true")], stop_reason="max_tokens")])
    assert "Mind the gap." in world.requests()[1].opening
    assert "Mind the gap." in world.requests(Phase.DREAM)[0].opening
