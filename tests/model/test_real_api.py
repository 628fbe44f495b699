"""Thinking, outages, the cache and the account, as the API's documentation describes them."""

from datetime import UTC, datetime, timedelta

import pytest

from orchestrator.errors import TorporError
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import Failure, Turn, use
from orchestrator.model.prices import Usage, find_model
from orchestrator.model.prompt_cache import CachedPrompt
from orchestrator.settings.schema import Settings
from tests.world import bash

NOTE = "The zebra fixture is stale, so I will rebuild it first."


def limits(world):
    return [request.body["max_tokens"] for request in world.requests()]


@pytest.mark.parametrize("daily_usd", [5.0, 0.5])
def test_a_turn_with_much_thinking_passes_also_on_a_small_budget(world, daily_usd):
    world.configure(budget={"daily_usd": daily_usd})
    world.run(wake=[Turn([bash("echo done")], tokens_needed=12_000)])
    assert world.results() == ["done"]
    assert world.ending().data["outcome"] == "slept"


def test_the_output_limit_doubles_after_a_cut_off(world):
    world.run(wake=[Turn([bash("echo done")], tokens_needed=40_000)] * 2)
    assert limits(world)[:2] == [32_000, 64_000]
    assert world.results() == ["done"]


def test_a_raised_limit_stays_within_the_cap(world):
    world.configure(budget={"daily_usd": 1.0})
    with pytest.raises(TorporError, match="daily cap"):
        world.run(wake=[Turn([bash("true")], tokens_needed=100_000)] * 9)
    with world.records() as records:
        assert records.budget.spent_today() <= 1.0


def test_summarised_thinking_is_the_creatures_words_but_not_the_genomes_text(world):
    world.configure(wake={"sleep_at": 2})
    world.run(wake=[Turn([bash("true")], thinking=NOTE), *[Turn(text="Bye.", thinking="Hm.")] * 9])
    replies = world.events(Kind.REPLY, Phase.WAKE)
    assert [reply.text for reply in replies[:2]] == [NOTE, "Hm.\nBye."]
    assert world.ending().data["summary"] == "Bye."
    assert NOTE in world.requests(Phase.DREAM)[0].opening
    with world.records() as records:
        assert NOTE in str(records.recall("zebra"))


def test_a_server_that_rejects_thinking_and_long_replies_still_works(world):
    world.model.unknown_fields.add("thinking")
    world.model.longest_reply = 16_384
    world.configure(model={"retries": 0})
    world.run(wake=[bash("echo done")])
    assert world.results() == ["done"]
    assert limits(world) == [16_000, 16_000]


def test_a_window_too_small_for_the_reply_shortens_that_and_then_the_prompt(world):
    no_room = Failure(400, "input length and `max_tokens` exceed context limit")
    world.run(wake=[bash("seq 2000"), bash("seq 2000"), *[no_room] * 3])
    assert limits(world)[2:] == [32_000, 16_000, 8000, 8000]
    assert world.requests()[-1].is_first
    assert world.ending().data["outcome"] == "slept"


def test_minutes_of_overload_do_not_lose_the_conversation(world):
    world.run(wake=[bash("echo done"), *[Failure(529)] * 10])
    assert sum(world.clock.slept) > 4 * 60
    assert world.requests()[-1].results == ["done"]
    assert world.ending().data["outcome"] == "slept"


def test_retries_end_within_the_deadline_and_the_model_gets_the_blame(world):
    world.configure(wake={"max_minutes": 2})
    with pytest.raises(TorporError, match="did not answer"):
        world.run(wake=[Failure(529)] * 13)
    assert sum(world.clock.slept) < 120
    assert world.ending().data["outcome"] == "model"


@pytest.mark.parametrize("phase", [Phase.WAKE, Phase.DREAM])
@pytest.mark.slow
def test_the_cache_outlives_a_long_command(world, phase, monkeypatch):
    world.model.clock = world.clock
    renewal = world.model.renewal

    def renewed_and_time_passes(body):
        answer = renewal(body)
        world.clock.advance(seconds=250 if len(world.model.renewals) < 2 else 100)
        return answer

    def answered_before_time_passes(body, *rest, usage=world.model._usage):
        counted = usage(body, *rest)
        if "sleep 2" in repr(rest[-1]):
            world.clock.advance(seconds=250)
        return counted

    monkeypatch.setattr(world.model, "renewal", renewed_and_time_passes)
    monkeypatch.setattr(world.model, "_usage", answered_before_time_passes)
    world.run(**{"wake": [bash("true")], phase: [bash("sleep 2")]})
    renewals = world.events(Kind.RETRY, phase)
    assert [event.data["renewal"] for event in renewals] == [True, True]
    first, after = (event.data["usage"] for event in world.events(Kind.REPLY, phase))
    assert after["cache_read"] == first["cache_write"] + first["cache_read"]
    assert renewals[0].data["cost_usd"] == pytest.approx(after["cache_read"] * 0.10 / 1e6)
    paid = world.events(Kind.REPLY) + renewals
    with world.records() as records:
        assert records.budget.spent_today() == pytest.approx(sum(e.data["cost_usd"] for e in paid))


@pytest.mark.parametrize(
    ("seconds", "renewals", "worth"),
    [(200, 0, False), (250, 0, True), (250, 22, True), (250, 24, False), (310, 0, False)],
)
def test_the_cache_is_renewed_only_while_that_is_cheaper(seconds, renewals, worth):
    now = datetime.now(UTC)
    cached = CachedPrompt({}, 50_000, now - timedelta(seconds=seconds), renewals)
    assert cached.is_worth_renewing(now, find_model("claude-sonnet-5-6", Settings())) == worth


def test_a_first_request_that_is_refused_twice_parks(world):
    world.model.unknown_fields.add("output_config")
    world.configure(model={"effort": "max"})
    with pytest.raises(TorporError, match="output_config"):
        world.run()
    assert "torpor doctor" in world.summary().parked


@pytest.mark.slow
def test_a_later_request_that_is_refused_in_three_wakes_parks(world):
    parked = []
    for _ in range(3):
        with pytest.raises(TorporError, match="unsupported block"):
            world.run(wake=[use("diary", text="Hello."), Failure(400, "unsupported block")])
        parked.append(bool(world.summary().parked))
    assert parked == [False, False, True]


@pytest.mark.parametrize("is_dated", [True, False])
def test_a_spend_limit_is_waited_out(world, is_dated):
    now = world.clock.now()
    resumes = datetime(now.year + now.month // 12, now.month % 12 + 1, 1, tzinfo=UTC)
    failure = Failure(429, "Monthly threshold.", error_code="enforced_spend_limit_reached")
    if is_dated:
        resumes = (now + timedelta(days=3)).replace(second=0)
        reached = "You have reached your specified API usage limits. You will regain access on"
        failure = Failure(400, f"{reached} {resumes:%Y-%m-%d at %H:%M} UTC.")
    world.script(wake=[failure])
    assert world.settle() == 1
    assert (world.summary().parked, world.summary().due) == ("", resumes)
    assert world.alerts() == ["spend limit reached"]
    world.clock.time = resumes
    assert world.settle() == 2
    assert world.ending().data["outcome"] == "slept"


def test_another_vendors_price_is_found_and_a_missing_one_is_not_zero():
    routed = {"openai/gpt-4o": {"base_url": "https://openrouter.ai/api"}}
    for model, settings in (("gpt-4o", Settings()), ("openai/gpt-4o", Settings(models=routed))):
        cost = find_model(model, settings).cost(Usage(input=1000, output=1000))
        assert cost == pytest.approx(0.0125)
    with pytest.raises(TorporError, match="No price is known"):
        find_model("text-embedding-3-small", Settings())
