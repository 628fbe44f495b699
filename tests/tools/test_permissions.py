"""Allow, ask and deny, for any outward tool."""

import pytest

from orchestrator.archive.consent import ImportedSettings
from orchestrator.errors import NotFound, Refused, TorporError
from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import use
from orchestrator.model.toolbox import Output
from orchestrator.tools.outward import Contribution, OutwardTool, Pin
from orchestrator.waking import features, http_tool
from tests.world import bash

SCHEMA = {"type": "object", "properties": {"branch": {"type": "string"}}}


def values(world):
    return {row.name: row.value for row in world.handle.permissions.all()}


def names(request):
    return [tool["name"] for tool in request.body["tools"]]


def test_a_service_starts_allowed_and_a_pattern_sets_what_it_matches(world, forge):
    assert set(values(world).values()) == {"allow"}

    world.handle.permissions.set("http:forge", "ask")
    world.handle.permissions.set("http:*:delete", "deny")
    world.handle.permissions.unset("http:forge:GET")

    assert list(values(world).values()) == ["allow", "ask", "ask", "ask", "deny"]
    with pytest.raises(NotFound, match="permission list moth"):
        world.handle.permissions.set("http:forje", "ask")
    with pytest.raises(TorporError, match="allow, ask or deny"):
        world.handle.permissions.set("http:forge", "maybe")


def test_a_creature_inherits_the_homes_permission_and_can_override_it(world, home, forge):
    home.settings.set("permissions.http:forge:POST", "deny")
    assert values(world)["http:forge:POST"] == "deny"
    (row,) = world.handle.permissions.set("http:forge:POST", "ask")
    assert (row.value, row.source) == ("ask", "creature")


@pytest.mark.slow
def test_a_denial_during_a_wake_holds_from_the_next_call(world, forge):
    def deny(_):
        world.handle.permissions.set("http:forge:POST", "deny")
        return use("http", url=forge.url, method="POST")

    world.run(wake=[deny, use("http", url=forge.url)])

    assert "does not allow http:forge:POST" in world.results()[0]
    assert [seen.method for seen in forge.seen] == ["GET"]


def test_a_watch_cannot_get_around_a_permission(world, forge):
    world.handle.permissions.set("http:forge:GET", "ask")
    with world.records() as records, pytest.raises(Refused, match="is `ask`"):
        http_tool.request(records, http_tool.Get(url=forge.url))
    assert forge.seen == []


def test_a_feature_adds_tools_and_a_prompt_and_its_pin_outlasts_a_change(world, home, monkeypatch):
    branches = {"ci": "a" * 40}
    pushed = []

    def pin(host, given):
        return Pin({"Commit": branches[given["branch"]]}, "+on: push", must_ask="It changes CI.")

    def push(host, given, pinned):
        pushed.append(pinned.facts["Commit"])
        return Output("Pushed.", failed=False)

    tools = [
        OutwardTool("push", SCHEMA, push, "Push.", default="allow", pin=pin),
        OutwardTool("look", SCHEMA, push, "Look.", default="allow", read_only=True),
        OutwardTool("peek", SCHEMA, push, "Peek.", default="ask", read_only=True),
        OutwardTool("merge", SCHEMA, push, "Merge.", default="deny"),
    ]
    monkeypatch.setattr(features, "FEATURES", [lambda _: Contribution(tools, "# The forge")])

    world.run(wake=[bash("ls"), use("push", branch="ci")])

    wake, dream = world.requests()[0], world.requests(Phase.DREAM)[0]
    assert "# The forge" in str(wake.body["system"])
    assert {"push", "look", "peek", "merge"} & set(names(wake)) == {"push", "look", "peek"}
    assert {"push", "look", "peek", "merge"} & set(names(dream)) == {"look"}
    (decision,) = home.decisions()
    assert [detail.text for detail in decision.details] == [
        "branch: ci",
        "It changes CI.",
        "a" * 40,
    ]
    assert decision.diff == "+on: push"
    branches["ci"] = "b" * 40
    home.decide(decision.id, "approve")
    assert pushed == ["a" * 40]


def test_an_import_keeps_a_denial_and_needs_consent_for_anything_else(world):
    asked = {"permissions": {"push": "allow", "look": "ask", "merge": "deny"}}
    imported = ImportedSettings(world.home, asked, "An archive")

    assert [item.key for item in imported.terms] == ["permissions.push", "permissions.look"]
    assert imported.values() == {"permissions": {"merge": "deny"}}
