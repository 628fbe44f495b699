"""Triggers stand until they are removed, and cost nothing while they are quiet."""

import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from orchestrator.errors import NotFound, TorporError
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import use
from orchestrator.waking.triggers.difference import difference
from orchestrator.waking.triggers.standing import Triggers
from tests.dashboard import MOTH, Dashboard
from tests.world import bash, nap, one_line
from torpor import Torpor

MONTH = nap(30 * 86400)
NEW_YEAR = datetime(2030, 1, 1, 12, tzinfo=UTC)


def ids(creature):
    return [row.id for row in creature.triggers.all()]


def issues(closed=None):
    listed = [{"title": f"Issue {n}", "state": "open", "body": "x" * 200} for n in range(300)]
    if closed:
        listed[closed]["state"] = "closed"
    return json.dumps(listed)


def test_a_reminder_outlasts_an_early_wake_and_fires_once_in_the_creatures_zone(world):
    world.clock.time = NEW_YEAR
    world.configure(schedule={"timezone": "Asia/Tokyo"})
    remind = use("set_trigger", text="Chase the invoice.", at="2030-01-03T08:00")
    world.script(wake=[remind, MONTH, MONTH, MONTH])
    world.settle()
    assert world.summary().next_wake == datetime(2030, 1, 2, 23, tzinfo=UTC)

    world.tell("Hello")
    assert world.settle(hours=1) == 2
    listed = "- t1 (yours), once, at Thu 2030-01-03 08:00 JST: Chase the invoice."
    assert listed in world.requests()[-1].system
    assert world.settle(days=3) == 3
    assert "this note:\n> Chase the invoice." in world.requests()[-1].opening
    assert ids(world.handle) == []
    assert world.summary().next_wake == world.clock.now() + timedelta(days=30)


@pytest.mark.slow
def test_a_creature_is_told_when_an_early_wake_ends_its_sleep_until_a_time(world):
    world.clock.time = NEW_YEAR
    world.run(wake=[use("sleep", until="2030-01-03T08:00Z")])
    assert "it is cancelled. `set_trigger` makes" in world.next_prompt().opening
    assert "cancelled" not in world.next_prompt().opening


def test_every_cron_line_holds_and_missed_times_make_one_catch_up(world):
    world.clock.time = NEW_YEAR
    world.configure(schedule={"cron": "0 8 * * *; 0 20 * * *", "timezone": "UTC"})
    world.handle.triggers.add("Write the digest.", cron="0 9 * * *")
    world.script(wake=[MONTH] * 2)
    world.settle()
    assert [row.next.hour for row in world.handle.triggers.all()] == [8, 20, 9]
    assert world.summary().next_wake == NEW_YEAR + timedelta(hours=8)
    assert world.settle(days=5) == 2
    assert world.requests()[-1].opening.count("occasion:\n    Write the digest.") == 1
    assert world.summary().next_wake == NEW_YEAR + timedelta(days=5, hours=8)

    world.handle.triggers.remove("schedule-2")
    assert world.handle.status().schedule == "0 8 * * *"
    assert world.summary().next_wake == NEW_YEAR + timedelta(days=5, hours=20)


def test_a_creature_drops_its_own_triggers_and_not_the_operators(world):
    world.configure(triggers={"max_own": 2})
    world.handle.triggers.add("Mine.", cron="0 9 * * *")
    daily = use("set_trigger", text="Tidy.", cron="0 3 * * *")
    more = [use("set_trigger", text="More.", at=delay) for delay in ("2h", "3h")]
    drops = [use("drop_trigger", id=trigger_id) for trigger_id in ("t1", "t2", "t9")]
    world.run(wake=[[daily, daily, *more, *drops]])
    answers = ["Set t2", "Set t2", "Set t3", "may have 2", "operator's", "Dropped t2", "Yours: t3"]
    for expected, result in zip(answers, world.results(), strict=True):
        assert expected in result
    assert ids(world.handle) == ["t1", "t3"]


def test_a_quiet_url_costs_nothing_and_each_change_arrives_as_a_difference(world, serve):
    page = [issues()]
    forge = serve(lambda _: page[0])
    world.secret("a-forge-token", url=forge.url)
    watch = use("set_trigger", text="Triage.", url=f"{forge.url}/issues", every=3600)
    world.script(wake=[watch, MONTH, MONTH])
    world.settle()
    before = len(world.model.requests), len(world.events())
    world.settle(hours=1)
    assert (len(world.model.requests), len(world.events())) == before
    assert len(forge.seen) == 2

    page[0] = issues(closed=150)  # That is in the part of the response which no model is shown.
    assert world.settle(hours=1) == 2
    opening = world.requests()[-1].opening
    assert '>    "title": "Issue 150",\n> -  "state": "open",\n> +  "state": "closed",' in opening
    assert 'Issue 1"' not in opening
    assert ids(world.handle) == ["t1"]


@pytest.mark.slow
def test_a_command_is_watched_in_a_sandbox_beside_the_sleeps_own_watch(world, backend):
    file = world.creature.workspace / "issues.json"
    file.write_text(issues())
    world.handle.triggers.add("Triage.", command="cat issues.json", every=3600)
    world.script(wake=[nap(30 * 86400, watch_command="ls", watch_every=3600), MONTH, MONTH])
    world.settle()
    assert ids(world.handle) == ["t1", "watch"]
    for wakes, closed in [(2, 150), (3, 200)]:
        file.write_text(issues(closed))
        assert world.settle(hours=1) == wakes
        change = world.events(Kind.HEARD)[-1].text
        assert f'"Issue {closed}",\n-  "state": "open",\n+  "state": "closed",' in change
        assert len(change) < 2000
    assert ids(world.handle) == ["t1"]
    assert world.containers() == []


@pytest.mark.slow
def test_a_url_on_the_allowlist_is_fetched_from_the_sandbox(world, docker, serve):
    page = ["Version 1"]
    feed = serve(lambda _: page[0], for_containers=True)
    world.handle.allow(feed.address)
    world.handle.triggers.add(url=f"{feed.url}/feed", every=60)
    world.settle()
    page[0] = "Version 2"
    assert world.settle(minutes=1) == 2
    assert "-Version 1\n+Version 2" in world.events(Kind.CHANGE)[0].text
    assert feed.seen[-1].headers["User-Agent"].startswith("curl")


@pytest.mark.slow
def test_the_sleeps_watch_can_be_removed_and_keeps_a_state_from_the_first_release(world):
    world.run(wake=[nap(86400, watch_command="echo new")])
    old = {"format": 1, "target": "echo new", "sleep": world.ending().id, "text": "old"}
    world.creature.watch.write_text(json.dumps(old | {"failures": 2}))
    assert [row.trouble for row in world.handle.triggers.all()] == ["Its last 2 looks failed."]
    world.handle.triggers.remove("watch")
    assert ids(world.handle) == []
    assert "watches" not in world.summary().reason


def fire_as_often_as_allowed(world, times, trigger_id):
    """Plays the host's part in wakes that read each firing, and gives the minutes between them."""
    moments = []
    with world.records() as records:
        for _ in range(times):
            triggers = Triggers(records)
            world.clock.time = triggers.wake_time(triggers.find(trigger_id))
            triggers.fire_due()
            read = records.journal.last(Kind.CHANGE).id
            records.journal.append(Phase.WAKE, Kind.HEARD, event=read, target="")
            moments.append(world.clock.now())
    return [(b - a).total_seconds() / 60 for a, b in pairwise(moments)]


def test_a_trigger_that_fires_without_end_is_backed_off_until_it_has_been_quiet(world):
    world.handle.triggers.add(cron="* * * * *")
    gaps = fire_as_often_as_allowed(world, 14, "t1")
    assert gaps == [1, 1, 1, 1, 1, 1, 2, 4, 8, 16, 32, 60, 60]
    assert world.alerts() == ["trigger"]
    assert "backed off" in world.handle.triggers.all()[0].trouble
    world.clock.advance(minutes=70)
    world.run(wake=[MONTH])
    assert world.events(Kind.CHANGE)[-1].data["trigger"]["streak"] == 1


@pytest.mark.slow
def test_the_operators_cron_line_is_not_backed_off_while_its_wakes_do_work(world):
    world.configure(triggers={"backoff_after": 1})
    world.handle.triggers.add("Poll.", cron="* * * * *")
    world.script(wake=[bash("true"), MONTH] * 5)
    world.settle()
    assert [world.settle(minutes=1) for _ in range(4)] == [2, 3, 4, 5]


@pytest.mark.slow
def test_a_chain_of_reminders_is_backed_off_as_one_trigger(world):
    world.configure(triggers={"backoff_after": 2})
    world.script(wake=[use("set_trigger", text="Again.", at="5s"), MONTH] * 3)
    assert [world.settle(seconds=5) for _ in range(4)] == [1, 2, 3, 3]
    assert world.settle(seconds=55) == 4


@pytest.mark.slow
def test_a_reminder_is_kept_through_a_wake_whose_model_never_read_it(world):
    world.handle.triggers.add("Renew the certificate.", at="1h")
    world.clock.advance(hours=1)
    with world.records() as records:
        Triggers(records).fire_due()  # As a host does that is then killed.
    assert world.next_prompt().opening.count("Renew the certificate.") == 1


def test_what_cannot_work_is_refused_with_the_way(world):
    world.configure(world.home.settings, orchestrator={"webhook_port": 8900})
    world.secret("a-local-token", url="http://127.0.0.1:8900")
    refusals = [
        ({}, "exactly one of"),
        ({"cron": "0 8 * * *", "at": "2h"}, "exactly one of"),
        ({"command": "  "}, "exactly one of"),
        ({"cron": "daily"}, "a cron line such as"),
        ({"cron": "0 8 * * *", "every": 60}, "only with a command or a URL"),
        ({"at": "soon"}, "is not a time"),
        ({"at": "9999-12-31T23:59-12:00"}, "is not a time"),
        ({"at": "2020-01-01"}, "has passed"),
        ({"command": "ls", "every": float("nan")}, "must be above 0"),
        ({"command": "ls", "text": "x" * 1001}, "Shorten it"),
        ({"command": "echo a-local-token"}, "secrets"),
        ({"url": "file:///notes"}, "begins with http"),
        ({"url": "https://feed.invalid/a"}, "torpor allow moth feed.invalid"),
        ({"url": "http://localhost:3000/"}, "torpor secret set"),
        ({"url": "http://127.0.0.1:8900/hooks"}, "Torpor's own"),
    ]
    for given, way in refusals:
        with pytest.raises(TorporError, match=way):
            world.handle.triggers.add(**given)
    with pytest.raises(NotFound, match="trigger list moth"):
        world.handle.triggers.remove("t1")
    assert ids(world.handle) == []


def test_an_allowlist_refuses_loopback_and_a_stored_one_is_not_promised(world):
    with pytest.raises(TorporError, match=r"secret set NAME KEY --url http://127\.0\.0\.1:3000"):
        Torpor(world.home.root).spawn("gnat", "Idle.", allow=["http://127.0.0.1:3000/"])
    world.configure(sandbox={"backend": "docker"})
    with pytest.raises(TorporError, match="No sandbox can reach localhost"):
        world.handle.allow("localhost")
    world.configure(network={"mode": "allowlist", "hosts": ["127.0.0.1:3000"]})
    assert any("No sandbox can reach" in note for note in world.handle.status().attention)


@pytest.mark.slow
def test_a_fork_and_an_import_get_triggers_only_with_consent_and_never_a_webhook(world, tmp_path):
    moth = world.handle
    moth.triggers.add("Report.", cron="0 8 * * *")
    moth.triggers.add(webhook=True)
    moth.triggers.remove(moth.triggers.add(command="ls").id)
    assert ids(moth.fork("plain")[0]) == []
    (twin,) = moth.fork("twin", triggers=True)
    assert [(row.id, row.text) for row in twin.triggers.all()] == [("t4", "Report.")]

    archive = tmp_path / "moth.torpor"
    moth.export(archive)
    home = Torpor(world.home.root)
    for name, answer, kept in [("wary", "n\n", []), ("trusting", "y\n", ["t4"])]:
        asked = world.cli("import", str(archive), "--name", name, stdin=answer).stderr
        assert asked.count("trigger = ") == 1
        assert "cron `0 8 * * *`: Report." in asked
        assert ids(home.creature(name)) == kept


@pytest.mark.slow
def test_the_commands_add_list_and_remove(world):
    world.json("spawn", "gnat", "--purpose=Idle.", "--schedule=0 8 * * *", "--schedule=0 9 * * 1")
    added = world.json("trigger", "add", "gnat", "--at", "2h", "--text", "Say \x1b[2Jhello.")
    listed = world.json("trigger", "list", "gnat")
    assert [row["id"] for row in listed] == ["schedule", "schedule-2", "t1"]
    assert [listed[2][key] for key in ("kind", "owner", "next")] == [
        "at",
        "operator",
        added["next"],
    ]
    for command in (["trigger", "list"], ["status"], ["logs"]):
        assert "Say \\x1b[2Jhello." in world.cli(*command, "gnat").stdout
    assert "Removed t1" in world.cli("trigger", "remove", "gnat", "t1").stdout
    one_line(world.cli("trigger", "add", "gnat", status=1), "exactly one of")


def test_the_dashboard_sets_shows_and_removes(world):
    with Dashboard.of(world) as site:
        site.act(f"{MOTH}/triggers", cron="0 8 * * *", text="<b>Report</b>")
        assert "&lt;b&gt;Report" in site.get(f"{MOTH}/triggers").text
        assert site.act(f"{MOTH}/triggers/t1/remove")["kind"] == "cron"
        assert site.api(f"{MOTH}/triggers") == []


def test_a_difference_spreads_out_long_lines_and_stays_bounded():
    feed = "".join(f"<item><title>Post {number}</title></item>" for number in range(50))
    changes = difference(feed, f"<item><title>News</title></item>{feed}")
    assert "+<title>News</title></item>" in changes
    assert "Post 9" not in changes
    many = "\n".join(map(str, range(50_000)))
    assert (
        difference(many, many.replace("\n777\n", "\nnew\n")) == " 775\n 776\n-777\n+new\n 778\n 779"
    )
    assert len(difference("", many)) < 13_000
