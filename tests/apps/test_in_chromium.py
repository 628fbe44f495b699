"""An app's page beside the dashboard, in one real browser that is logged in to the dashboard."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from orchestrator.journal.events import Kind
from orchestrator.life.app_supervisor import app_kept_meanwhile
from tests.apps.conftest import SERVE
from tests.dashboard import MOTH, Dashboard
from tests.world import until

pytestmark = pytest.mark.slow

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        rules = "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE moth.localhost"
        options = ["--no-proxy-server", f"--host-resolver-rules={rules}"]
        yield playwright.chromium.launch(executable_path=chromium, args=options)


@pytest.fixture
def site(world, port):
    world.handle.app.start(f"echo '<b>Its own words</b>'; {SERVE}")
    with app_kept_meanwhile(world.creature, world.clock), Dashboard.of(world) as dashboard:
        until(lambda: world.handle.app.status().listening)
        yield dashboard


@pytest.fixture
def page(browser, site):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(site.link.replace("127.0.0.1", "localhost"))
        page.goto(site.link)
        yield page


def test_the_dashboards_token_never_reaches_an_app(world, port, site, page):
    page.goto(f"{site.origin}{MOTH}/app")
    expect(page.locator("samp")).to_contain_text("<b>Its own words</b>")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open").click()
    app = opened.value
    expect(app.get_by_role("heading")).to_have_text("Run 1")
    assert app.evaluate("window.opener") is None

    for name in ("127.0.0.1", "localhost"):
        address = f"http://{name}:{port}/by/{name}"
        answer = app.goto(address)
        sent = answer.request.redirected_from.all_headers()
        assert site.token in sent["cookie"], "The browser does send it to the app's port."
        assert app.url == f"http://moth.localhost:{port}/by/{name}"
        app.evaluate("url => fetch(url, {mode: 'no-cors', credentials: 'include'})", address)
        assert app.evaluate("document.cookie") == "own=kept"
    assert app.goto(site.link.replace(str(site.port), str(port))).status == 403

    seen = (world.creature.workspace / "requests.txt").read_text()
    assert seen.count("GET /by/") == 4
    assert "Cookie: own=kept" in seen
    assert site.token not in seen
    assert "torpor-" not in seen

    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Start", exact=True)).to_be_visible()
    assert world.handle.app.status().state == "stopped"


def test_an_apps_page_cannot_act_on_the_dashboard(world, port, site, page):
    before = page.context.cookies(site.origin)
    page.goto(f"http://127.0.0.1:{port}/")
    expect(page.get_by_role("heading")).to_have_text("Run 1")
    tell = f"{site.origin}{MOTH}/tell"

    post = """url => fetch(url, {
        method: "POST", mode: "no-cors", credentials: "include", body: "text=From the app"})"""
    page.evaluate(f"url => ({post})(url).catch(() => null)", tell)
    read = "url => fetch(url, {credentials: 'include'}).then(r => r.text(), () => 'unreadable')"
    assert page.evaluate(read, f"{site.origin}/api{MOTH}") == "unreadable"

    frame = """url => new Promise(loaded => document.body.append(
        Object.assign(document.createElement("iframe"), {src: url, onload: () => loaded()})))"""
    page.evaluate(frame, f"{site.origin}{MOTH}")
    assert page.frames[1].url.startswith("chrome-error:")

    for name in ("token", "notice"):
        for domain in ("", "; domain=127.0.0.1", "; domain=localhost"):
            cookie = f"torpor-{name}-{site.port}=text=Planted; path=/{domain}"
            page.evaluate("cookie => { document.cookie = cookie }", cookie)
    assert page.context.cookies(site.origin) == before
    assert "Planted" not in str(page.context.cookies(f"http://localhost:{site.port}"))

    page.set_content(f'<form method="post" action="{tell}"><button name="text" value="Hi">Go')
    page.get_by_role("button").click()
    expect(page.get_by_text("That request came from another site.")).to_be_visible()
    assert world.events(Kind.MESSAGE) == []

    page.goto(f"{site.origin}{MOTH}")
    page.evaluate(post, tell)
    assert len(world.events(Kind.MESSAGE)) == 1, "The same request works from the dashboard."
