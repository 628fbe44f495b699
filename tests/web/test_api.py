"""The JSON API, the live stream, and what the pages compute."""

import random
import re
import threading
from html import unescape

import pytest

from orchestrator.journal.events import Kind, Phase
from orchestrator.memory.entries import Tier
from tests.dashboard import MOTH, script_a_refuted_claim
from tests.world import SLEEP, bash, hold_retirement, offer, use


@pytest.mark.slow
def test_the_api_says_what_the_commands_say(world, site):
    script_a_refuted_claim(world)
    world.run()
    offer(world, {"notes.md": "Notes\n"})
    for path, command in {
        "/creatures": "ls",
        "/cost": "cost",
        "/proposals": "proposals",
        MOTH: "status moth",
        f"{MOTH}/memory": "memory list moth",
        f"{MOTH}/memory/o1": "memory why moth o1",
        f"{MOTH}/memory/log": "memory log moth",
        f"{MOTH}/recall?q=fail": "recall moth fail",
        f"{MOTH}/proposals/p1": "review moth p1",
    }.items():
        assert site.api(path) == world.json(*command.split()) != [], path
    assert site.api(f"{MOTH}/dreams") == [world.json("dreams", "moth")]
    assert site.api(f"{MOTH}/figures")["wakes"] == world.json("metrics", "moth")
    assert site.api(f"{MOTH}/events?after=e1&limit=2") == [e.as_json() for e in world.events()[1:3]]
    episodes = site.api(f"{MOTH}/timeline")
    assert [episode["title"] for episode in episodes] == ["Dream 1", "Wake 1", "Born"]
    assert site.api(f"{MOTH}/timeline?before={episodes[0]['last']}") == episodes[1:]
    assert episodes[1]["first"] == world.events(Kind.WAKE_STARTED)[0].label


@pytest.mark.slow
def test_every_link_of_every_page_leads_somewhere(world, site):
    script_a_refuted_claim(world)
    world.run()
    world.write_by_hand("RED Never deploy on Fridays.")
    with world.curator() as curator:
        curator.add_rule("Run the whole suite.")
    world.night()
    world.approve(offer(world, {"notes.md": "Notes\n"}))
    offer(world, {"more.md": "More\n"})
    seen = set()
    waiting = {"/", "/digest", f"{MOTH}/search?q=fail", f"{MOTH}/timeline"}
    while waiting:
        seen.add(path := waiting.pop())
        page = site.get(path)
        assert page.status_code == 200, path
        found = re.findall(r'(?:href|src)="([^"#]+)', page.text)
        links = {page.url.join(unescape(link)) for link in found}
        assert {link.port for link in links} <= {site.port}
        waiting |= {link.raw_path.decode() for link in links} - seen
    assert {f"{MOTH}/memory/c2", f"{MOTH}/proposals/p2", f"{MOTH}/charts?days=7"} <= seen


@pytest.mark.slow
def test_what_needs_the_operator_comes_most_pressing_first(world, site):
    world.run(wake=[use("ask", question="Which branch?"), SLEEP])
    offer(world, {"notes.md": "Notes\n"})
    world.write_by_hand("RED Never deploy on Fridays.")
    hold_retirement(world, "o1")
    with world.records() as records:
        records.index.update("moth", parked="The key was refused.")
    kinds = ["parked", "question", "proposal", "held"]
    assert [need["kind"] for need in site.api("/needs")] == kinds
    assert "4 things need you" in site.get("/").text
    assert "Let it stay" in site.get(f"{MOTH}/memory").text
    assert "The reflection wants it retired: Old" in site.get(f"{MOTH}/memory/o1").text
    assert "torpor memory held moth" in world.cli("digest").stdout
    site.act(f"{MOTH}/resume")
    site.act(f"/decisions/{site.api('/decisions')[0]['id']}", text="main")
    assert site.act(f"{MOTH}/proposals/p1/send-back", why="Say more.")["sent_back"]
    site.act(f"{MOTH}/memory/o1/decline")
    assert site.api("/needs") == []
    assert world.texts() == ["Never deploy on Fridays."]


def test_a_creature_is_spawned_steered_and_curated(world, site):
    born = site.act("/creatures", name="wasp", purpose="Sting", budget=2, schedule="0 8 * * *")
    assert (born["daily_cap_usd"], born["schedule"]) == (2, "0 8 * * *")
    assert site.act("/creatures/wasp/pause")["state"] == "paused"
    assert "paused" in site.act("/creatures/wasp/wake", 400)["error"]
    world.write_by_hand("YLW The tide turns at six.")
    assert site.act(f"{MOTH}/memory/o1/pin")["changes"][0]["action"] == "pinned"
    forgotten = site.act(f"{MOTH}/memory/o1/forget", why="Wrong.")
    assert world.texts() == []
    site.act(f"{MOTH}/changes/{forgotten['id']}/undo")
    assert world.memory().observations["o1"].pinned


def test_only_the_patch_that_was_read_is_merged(world, site):
    proposal = offer(world, {"notes.md": "Notes\n"})
    path = f"{MOTH}/proposals/p1"
    assert "not the patch" in site.act(f"{path}/approve", 400, commit="0" * 40)["error"]
    assert "Say why" in site.act(f"{path}/reject", 400)["error"]
    assert site.act(f"{path}/approve", commit=proposal.commit)["state"] == "merged"
    assert "already merged" in site.act(f"{path}/approve", 400)["error"]
    site.act(f"{path}/rollback")
    assert world.states() == ["rolled_back"]


def test_bad_input_is_named_and_a_forms_text_is_not_lost(world, site):
    for path, status, cause in (
        ("/creatures/mith", 404, "Did you mean moth?"),
        (f"{MOTH}/memory/o9", 404, "o9"),
        (f"{MOTH}/proposals/p9", 404, "p9"),
        (f"{MOTH}/events/e99999999999999999999", 404, "no event"),
        (f"{MOTH}/events?limit=0", 400, "limit"),
        (f"{MOTH}/events?afterwards=e1", 400, "This takes: after, limit"),
        (f"{MOTH}/stream?after=e99", 400, "e0 to e1"),
        ("/digest?since=never", 400, "no time"),
    ):
        assert cause in site.api(path, status)["error"], path
    for body in (b"{", b"[]", b'{"text": 5}', b"[" * 99_999):
        headers = {"Content-Type": "application/json"}
        assert site.post(f"/api{MOTH}/tell", content=body, headers=headers).status_code == 400
    assert site.post(f"/api{MOTH}/tell", content=b"x" * 300_000).status_code == 413
    assert "budget" in site.act("/creatures", 400, name="a", purpose="b", budget="nan")["error"]
    refused = site.post(f"{MOTH}/tell", data={"text": "long " * 2000})
    assert "limit is 8,000" in refused.text
    assert "long " * 2000 in refused.text
    site.post(f"{MOTH}/tell", data={"text": "Grüße\r\naus Kiel"})
    site.post(f"/api{MOTH}/tell", content=b'{"text": "half \\ud800"}', headers=headers)
    assert [e.text for e in world.events(Kind.MESSAGE)] == ["Grüße\naus Kiel", "half \ufffd"]


@pytest.mark.parametrize("file", ["creature.toml", "journal.db", ".self/provenance/state.json"])
def test_one_damaged_creature_does_not_hide_the_others(world, site, file):
    (world.spawn("wasp").root / file).write_text("damaged [" * 500)
    assert "moth" in site.get("/").raise_for_status().text
    assert site.get("/creatures/wasp").status_code in (200, 400)


def test_the_stream_resumes_with_no_gap_and_no_repeat(world, site):
    def write():
        with world.records() as records:
            for number in range(599):
                records.journal.append(Phase.HOST, Kind.NOTICE, f"line\n\ndata: {number}")

    (writer := threading.Thread(target=write)).start()
    heard = site.listen(1, "?after=e0")
    dice = random.Random(1)
    while missing := 600 - len(heard):
        # As a browser does it: the same address again, and the last id in a header.
        number = min(missing, dice.choice([1, 7, 60, 250]))
        heard += site.listen(number, "?after=e0", **{"Last-Event-ID": heard[-1]["id"]})
    writer.join()
    assert heard == [event.as_json() for event in world.events()]


@pytest.mark.slow
def test_the_charts_count_what_happened_on_each_day(world, site):
    world.run(wake=[bash("false"), SLEEP])
    with world.curator() as curator:
        curator.add("The tide turns at six.", Tier.YLW)
        curator.add("Never deploy on Fridays.", Tier.RED)
    world.approve(offer(world, {"notes.md": "Notes\n"}))
    site.act(f"{MOTH}/proposals/p1/rollback")
    world.clock.advance(days=1)
    site.act(f"{MOTH}/memory/o1/forget")
    world.run(wake=[bash("true"), SLEEP])
    days = site.api(f"{MOTH}/memory/tiers?days=3").values()
    assert [(day["RED"], day["YLW"]) for day in days] == [(0, 0), (1, 1), (1, 0)]
    figures = site.api(f"{MOTH}/figures")
    assert [wake["failed_commands"] for wake in figures["wakes"]] == [1, 0]
    assert [change["after_wake"] for change in figures["changes"]] == [1, 1]
    page = site.get(f"{MOTH}/charts").text
    assert page.count('<g class="mark"><title>Merge p1: Improve') == page.count(">◆↩<") == 6
    assert "<details" not in site.get(f"{MOTH}/dreams").text  # They ran no command.
    rows = site.api("/cost")["rows"]
    assert rows
    for row in rows:
        assert f", {row['phase']}: ${row['usd']:.4f}</title>" in page
