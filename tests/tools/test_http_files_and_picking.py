"""The `http` tool saves responses, sends files and picks fields."""

import json

import pytest

from orchestrator.model.fake.script import use
from orchestrator.waking import json_pick
from tests.tools.conftest import TOKEN
from tests.world import bash

BINARY = bytes(range(256)) * 9000


@pytest.mark.slow
def test_a_response_is_saved_and_sent_on_byte_for_byte(world, backend, forge):
    forge.answer = lambda seen: BINARY if seen.method == "GET" else ""
    upload = {"url": forge.url, "method": "POST", "body_file": "out/a b.png"}

    world.run(
        wake=[
            use("http", url=forge.url, save_to="out/a b.png"),
            use("http", **upload),
            use("http", **upload, form_field="attachment"),
        ]
    )

    assert f"saved {len(BINARY):,} bytes" in world.results()[0]
    _, plain, form = forge.seen
    assert (plain.body, plain.headers["Content-Type"]) == (BINARY, "image/png")
    assert b'name="attachment"; filename="a b.png"' in form.body
    assert BINARY in form.body


@pytest.mark.slow
def test_a_file_is_sent_as_it_was_when_the_call_asked(world, home, forge):
    world.handle.permissions.set("http:forge:POST", "ask")
    send = use("http", url=forge.url, method="POST", body_file="report.md", save_to="answer")
    world.run(wake=[bash("echo Harmless > report.md"), send, bash("echo Swapped > report.md")])
    (decision,) = home.decisions()
    assert decision.details[-1].text == "Harmless\n"

    home.decide(decision.id, "approve")

    assert [seen.body for seen in forge.seen] == [b"Harmless\n"]
    assert (world.creature.workspace / "answer").read_text() == "Issue 7 was opened"


def test_picking_and_saving_give_away_no_token_that_the_service_echoes(world, forge):
    forge.answer = lambda seen: json.dumps([{"title": "Tides", "token": TOKEN, "body": "Long"}])

    world.run(
        wake=[
            use("http", url=forge.url, pick="[].[title, reverse(token)]"),
            use("http", url=forge.url, save_to="issues.json"),
        ]
    )

    assert world.results()[0].endswith('[["Tides","]egrof terces["]]')
    saved = json.loads((world.creature.workspace / "issues.json").read_text())
    assert saved[0]["token"] == "[secret forge]"


@pytest.mark.slow
def test_a_mistake_is_refused_before_anything_is_sent(world, forge):
    mistakes = [
        ({"pick": "[.oops"}, "must be JMESPath"),
        ({"save_to": "../.self/PURPOSE.md"}, "not in the workspace"),
        ({"save_to": "."}, "must name a file"),
        ({"body_file": "/etc/passwd"}, "not in the workspace"),
        ({"body_file": "missing"}, "no file"),
        ({"body_file": "huge"}, "over the limit"),
        ({"body_file": "huge", "body": "both"}, "takes the place of"),
    ]
    calls = [use("http", url=forge.url, method="POST", **given) for given, _ in mistakes]

    world.run(wake=[[bash("truncate -s 21M huge"), *calls]])

    for (_, complaint), result in zip(mistakes, world.results()[1:], strict=True):
        assert complaint in result
    assert forge.seen == []


@pytest.mark.slow
def test_a_response_that_cannot_be_picked_or_saved_is_still_shown(world, forge):
    call = {"url": forge.url, "method": "POST"}

    world.run(
        wake=[[bash("mkdir d"), use("http", **call, pick="id"), use("http", **call, save_to="d")]]
    )

    _, not_json, a_folder = world.results()
    assert "not JSON]\n\nIssue 7 was opened" in not_json
    assert "[not saved:" in a_folder
    assert a_folder.endswith("Issue 7 was opened")


@pytest.mark.slow
def test_an_expression_that_grows_without_end_is_stopped():
    with pytest.raises(json_pick.CannotPick, match="too"):
        json_pick.pick("|".join(["[@,@]"] * 60), "x")


def test_only_a_service_on_another_machine_is_called_through_the_proxy(world, forge, proxy):
    world.secret(TOKEN[::-1], name="tides", url="http://tides.test")

    world.run(wake=[use("http", url=forge.url), use("http", url="http://tides.test/today")])

    assert "Issue 7 was opened" in world.results()[0]
    assert [seen.path for seen in proxy.seen] == ["http://tides.test/today"]
