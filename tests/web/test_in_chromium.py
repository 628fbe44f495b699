"""The dashboard as the operator uses it, in a real browser."""

import os
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import turn
from tests.dashboard import MOTH, Dashboard, script_a_refuted_claim
from tests.decisions.test_decisions import hold
from tests.world import FINISH, bash, last_result, observe, offer, use

pytestmark = pytest.mark.slow

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        options = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=chromium, args=options)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page = context.new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        yield page
    assert faults == []


def test_a_dream_arrives_live_and_its_entry_leads_to_the_evidence(world, site, page):
    page.goto(site.link)
    page.get_by_role("link", name="moth").first.click()
    page.get_by_role("link", name="Dreams").click()
    expect(page.get_by_text("No dreams yet")).to_be_visible()
    page.evaluate("window.neverReloaded = true")
    script_a_refuted_claim(world, finish=lambda _: (seen.wait(60), FINISH)[1])
    seen = threading.Event()
    life = threading.Thread(target=world.run)
    life.start()
    try:
        expect(page.locator(".under-way")).to_contain_text("$ wc -l failures.log")
    finally:
        seen.set()
        life.join()
    dream = page.locator(".dream")
    expect(dream.locator(".verdicts")).to_contain_text("“Nothing fails.” refuted")
    expect(dream).to_contain_text("refused observe It is all mended.")
    expect(page.locator(".under-way")).to_have_count(0)
    assert page.evaluate("window.neverReloaded")

    dream.get_by_role("button", name="Undo").click()
    expect(dream.get_by_text("undone")).to_be_visible()
    assert world.texts() == []
    dream.get_by_role("button", name="Restore").click()
    expect(dream.get_by_text("undone")).to_have_count(0)

    page.get_by_role("link", name="Memory").click()
    expect(page.locator("#candidates")).to_contain_text("lacks 2 more sightings")
    page.get_by_role("link", name="Three tests fail.").click()
    page.locator(".quote").get_by_role("link").click()
    expect(page.locator("mark")).to_have_text("3 failures.log")
    expect(page.locator("article .command")).to_have_text("$ wc -l failures.log")


def test_messages_go_by_keyboard_and_the_stream_outlives_its_server(world, page, browser):
    with Dashboard.of(world) as site:
        page.goto(f"{site.origin}{MOTH}?token={site.token}")
        box = page.get_by_label("A message to moth")
        box.fill("long " * 2000)
        page.keyboard.press("Control+Enter")
        expect(page.locator(".problem")).to_contain_text("limit is 8,000")
        expect(box).to_have_value("long " * 2000)
        box.fill("Mind the tide.")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("#feed")).to_contain_text("You: Mind the tide.")
        expect(box).to_have_value("")
        box.fill("Half a thought")
    script_a_refuted_claim(world)
    world.run()
    with Dashboard.of(world, site.port):
        expect(page.locator("#feed > li").last).to_contain_text("Nothing to keep.")
        live = page.locator("#feed > li").all_inner_texts()
        expect(page.locator(".timeline")).to_contain_text("Dream 1")
        expect(box).to_have_value("Half a thought")
        folded = page.locator("details.output")
        expect(folded.get_by_text("140")).to_be_hidden()
        folded.get_by_text("All 41 lines").click()
        expect(folded.get_by_text("140")).to_be_visible()
        page.reload()
        loaded = page.locator("#feed > li").all_inner_texts()
        # A page that is loaded later also has the correction under what it corrects.
        assert [text.partition("\n\nrefuted Dream 1")[0] for text in loaded] == live
        with browser.new_context(java_script_enabled=False) as context:
            plain = context.new_page()
            plain.goto(f"{site.origin}{MOTH}?token={site.token}")
            plain.get_by_label("A message to moth").fill("No script here.")
            plain.get_by_role("button", name="Send").click()
            expect(plain.get_by_role("status")).to_contain_text("will read that")
            expect(plain.get_by_text("No script here.")).to_be_in_viewport()
    assert "Mind the tide." in world.requests()[0].opening


def test_a_proposal_is_read_and_merged_and_a_creature_spawned(world, site, page):
    offer(world, {"notes.md": "Notes\n"})
    offer(world, {"pacing.py": world.genome()["pacing.py"] + "import os\n"})
    page.goto(site.link)
    page.locator(".needs").get_by_role("link", name="Review").first.click()
    page.get_by_label("Or say what is wrong").fill("Say more.")
    page.get_by_role("button", name="Send back").click()
    expect(page.locator("#proposal .badge").first).to_have_text("sent back")
    page.get_by_role("link", name="Review").click()
    page.get_by_role("link", name="Read p2").click()
    expect(page.locator("tr.added .keyword")).to_have_text("import")
    page.get_by_role("button", name="Approve and merge").click()
    expect(page.get_by_role("status")).to_contain_text("Merged p2.")
    expect(page.locator("#proposal .badge").first).to_have_text("merged")
    assert world.git("log", "-1", "--format=%an: %s").strip() == "operator: Merge p2: Improve"
    page.get_by_role("link", name="Activity").click()
    expect(page.locator(".timeline")).to_contain_text("Merge p2: Improve")

    page.get_by_role("link", name="Spawn").click()
    page.get_by_label("Name").fill("moth")
    page.get_by_label("Purpose").fill("Sting")
    page.get_by_role("button", name="Spawn").click()
    expect(page.locator(".problem")).to_contain_text("moth already")
    page.get_by_label("Name").fill("wasp")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Spawned wasp.")
    page.get_by_role("button", name="Pause wasp").click()
    expect(page.locator("#creature .state")).to_have_text("paused")


def test_a_page_that_changes_keeps_the_readers_place_and_takes_no_stray_click(world, site, page):
    world.write_by_hand(*(f"YLW Buoy {number} is afloat." for number in range(1, 15)))
    proposal = offer(world, {"notes.md": "Notes\n"})
    page.clock.install()
    page.goto(f"{site.origin}{MOTH}/memory?token={site.token}")
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))
    forget = page.get_by_role("button", name="Forget o7")
    forget.evaluate("button => button.scrollIntoView({block: 'center'})")
    forget.focus()
    page.get_by_role("link", name="Buoy 7").select_text()
    spot = forget.bounding_box()
    world.write_by_hand("RED Never deploy on Fridays.")
    page.evaluate("refresh()")
    expect(page.locator("#RED")).to_contain_text("Fridays")
    assert forget.bounding_box() == pytest.approx(spot, abs=1)
    assert page.evaluate("String(getSelection())") == "Buoy 7 is afloat."

    page.clock.run_for(1000)
    page.mouse.click(spot["x"] + 20, spot["y"] + 9)
    expect(forget).to_have_count(0)
    under_pointer = f"document.elementFromPoint({spot['x'] + 20}, {spot['y'] + 9})"
    assert page.evaluate(f"{under_pointer}.ariaLabel").startswith("Forget")
    page.evaluate("addEventListener('submit', () => (window.isSent = true))")
    page.mouse.click(spot["x"] + 20, spot["y"] + 9)
    page.keyboard.press("Escape")
    assert not page.evaluate("window.isSent")
    assert len(world.texts()) == 14

    page.goto(f"{site.origin}{MOTH}/charts")
    page.get_by_text("Values").nth(1).click()
    site.act(f"{MOTH}/memory/o1/forget")
    page.evaluate("refresh()")
    expect(page.locator("details[open] tr").last.locator("td")).to_have_text(["1", "12", "0"])

    page.goto(f"{site.origin}{MOTH}/proposals/p1")
    page.get_by_label("Or say what is wrong").fill("Half a reason")
    site.act(f"{MOTH}/proposals/p1/approve", commit=proposal.commit)
    page.evaluate("refresh()")
    expect(page.get_by_label("Or say what is wrong")).to_have_value("Half a reason")

    page.clock.resume()
    page.goto(site.origin + MOTH)
    world.cli("destroy", "moth", "--yes")
    page.evaluate("refresh()")
    expect(page.get_by_role("alert")).to_contain_text("moth")
    world.spawn("moth")
    page.evaluate("void refresh()")
    expect(page.locator("#feed > li")).to_have_count(1)


def test_a_button_whose_decision_has_just_changed_takes_no_click(world, site, page):
    hold(world, "The tide turns at noon", "The harbour is shut")
    page.goto(site.link)
    page.goto(f"{site.origin}/creatures/moth/memory?shelf=held")
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    world.handle.memory.pin("o2")  # That changes their decision, and moves nothing in o1's row.
    page.evaluate("refresh()")
    expect(page.locator(".is-pinned")).to_be_visible()
    assert page.get_by_role("button", name="Retire o1").get_attribute("aria-disabled") == "true"


def test_a_page_shows_what_was_saved_and_can_be_saved_again(world, site, page):
    world.handle.pages.write("tides", "At noon.")
    page.goto(site.link)
    page.goto(f"{site.origin}/creatures/moth/pages/tides")
    for text in ("At one.", "At two."):
        page.get_by_text("Edit", exact=True).click()
        page.locator("textarea").fill(text)
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".prose")).to_have_text(text)
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("It is not among the pages now.")).to_be_visible()


def test_the_keyboard_keeps_its_place_in_sight_and_has_short_ways(world, site, page):
    world.write_by_hand(*(f"YLW Buoy {number} is afloat." for number in range(1, 15)))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{site.origin}{MOTH}/memory?token={site.token}")
    entries = page.locator("#YLW .entry")
    texts = entries.all_inner_texts()
    page.locator("#YLW li").nth(2).get_by_role("button", name="Forget").press("Enter")
    expect(entries).to_have_count(13)
    notice = page.locator(".notice").bounding_box()
    for text in texts[3:]:
        for stop in (text, "Pin", "Forget"):
            page.keyboard.press("Tab")
            focused = page.locator(":focus")
            assert focused.inner_text() == stop
            box = focused.bounding_box()
            assert box["y"] + box["height"] <= notice["y"]
    page.get_by_role("searchbox").press("Control+z")
    assert page.locator("[aria-busy]").count() == 0
    expect(page.locator(".notice")).to_contain_text("Retired")
    entries.last.press("Control+z")
    expect(entries).to_have_count(14)
    page.locator("#YLW li").last.get_by_role("button", name="Pin").press("Enter")
    expect(entries.first).to_have_text(texts[-1])
    expect(page.locator(":focus")).to_be_in_viewport()

    page.goto(site.origin + MOTH)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("A message to moth")).to_be_focused()


def test_hostile_text_stays_text_on_every_page_at_a_phones_width(world, site, page, serve):
    spy = serve(lambda _: "")
    evil = (
        f"</textarea></title><script>alert(1)</script><img src={spy.url} onerror=alert(2)>"
        f"\"'><x-evil> ![x]({spy.url}) [go](javascript:alert(3)) {{{{7*7}}}} \u202egnp {'W' * 90}"
    )

    def judge(request):
        evidence = last_result(request, request.results[-1].splitlines()[-1])
        return [
            use("verdict", claim=evil, verdict="refuted", note=evil, evidence=evidence),
            observe(f"Fact {evil}", evidence),
            observe(f"Refused {evil}", last_result(request, evil)),
        ]

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{site.origin}{MOTH}?token={site.token}")
    calls = [bash(f"cat <<'END'\n{evil}\nEND"), use("ask", question=evil), use("notify", text=evil)]
    calls += [use("set_rule", text=f"Rule {evil}"), use("rewrite_purpose", text=evil, reason=evil)]
    world.run(
        wake=[turn(*calls, text=f"# {evil}"), use("sleep", seconds=9, summary=evil)],
        dream=[bash("uname -a"), judge, use("finish_dream", reflection=evil, briefing=evil)],
    )
    world.evaluate(use("finish_evaluation", title=evil[:190], diagnosis=evil))
    offer(world, {"notes.md": evil}, diagnosis=evil)
    expect(page.locator("#feed")).to_contain_text("Proposal p1")
    action = next(event for event in world.events(Kind.ACTION) if event.tool == "bash").label
    own = ["dreams", "memory", "memory/o1", "memory/r1", "changes", "timeline", "proposals"]
    own += ["proposals/p1", "search?q=alert", f"events/{action}?quote=<script>alert(1)"]
    for path in [None, "/", "/needs", "/digest", *(f"{MOTH}/{path}" for path in own)]:
        if path:  # The first is the page that got it all through the stream.
            page.goto(site.origin + path)
        text = page.locator("main").text_content()
        assert "<script>alert(1)</script>" in text, path
        assert "\u202e" not in text, path
        assert page.locator("main :is(script, img, x-evil, a:not([href^='/'], [rel]))").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    assert spy.seen == []
