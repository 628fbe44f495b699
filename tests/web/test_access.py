"""Who gets into the dashboard, and how the commands start it."""

import json
import re
import signal
import socket

import pytest

from orchestrator.daemon import process as daemon
from orchestrator.journal.events import Kind
from orchestrator.web.app import make_app
from orchestrator.web.rendering import Templates
from orchestrator.web.routing import Site
from tests.dashboard import MOTH, Dashboard
from tests.servers import bridge_address
from tests.world import SLEEP, bash, until


def every_route(world):
    for route in make_app(Site(world.home, world.clock), Templates(world.clock)).app.routes:
        for method in getattr(route, "methods", ()):
            yield method, route.path.replace("{name}", "moth").replace("{id}", "p1")


def test_without_the_token_only_static_files_are_served(world, site):
    routes = [*every_route(world), ("GET", "/nowhere"), ("GET", "/static"), ("DELETE", "/")]
    assert len(routes) > 100
    wrong = site.token[:-1] + "x"
    cookie = {"Cookie": f"torpor-token-{site.port}={wrong}", "Origin": site.origin}
    for given in ({}, {"headers": cookie}, {"params": {"token": "é"}}):
        with site.stranger(**given) as stranger:
            answers = [stranger.request(method, path) for method, path in routes]
        assert {answer.status_code for answer in answers} == {401}
        assert not any("moth" in answer.text for answer in answers)
    with site.stranger() as stranger:
        assert stranger.get("/static/base.css").status_code == 200
        for path in ("/static/%2e%2e/app.py", "/static/..%2fapi/creatures"):
            assert stranger.get(path).status_code == 404
    assert [event.kind for event in world.events()] == [Kind.BORN]


def test_the_link_leaves_its_token_in_a_cookie_and_not_in_the_address(site):
    with site.stranger() as browser:
        first = browser.get(f"{MOTH}/search?q=tide&token={site.token}")
        assert first.headers["location"] == f"{site.origin}{MOTH}/search?q=tide"
        assert "httponly" in first.headers["set-cookie"].lower()
        assert site.token not in browser.get("/").raise_for_status().text


def test_another_host_or_origin_is_refused_even_with_the_token(world, site):
    for host in ("example.test", f"127.0.0.1.example.test:{site.port}", "localhost:99999"):
        assert site.get("/api/creatures", headers={"Host": host}).status_code == 403
    assert site.get("/api/creatures", headers={"Host": "localhost:2222"}).status_code == 200
    with site.stranger() as browser:
        browser.get(site.link)
        for sender in ("http://example.test", "null", "http://127.0.0.1:1", None):
            headers = {"Origin": sender} if sender else {}
            assert browser.post(f"{MOTH}/pause", headers=headers).status_code == 403
        assert not world.summary().paused
        assert browser.post(f"{MOTH}/pause", headers={"Origin": site.origin}).status_code == 303
    assert world.summary().paused


def test_every_answer_has_a_policy_that_allows_nothing_inline_or_foreign(site):
    with site.stranger() as stranger:
        answers = [site.get("/"), site.get("/api/needs"), site.get("/none"), stranger.get("/")]
    for answer in answers:
        policy = answer.headers["content-security-policy"]
        assert policy.startswith("default-src 'none';")
        assert {source for part in policy.split(";") for source in part.split()[1:]} == {
            "'none'",
            "'self'",
        }
        assert answer.headers["cache-control"] == "no-store"


@pytest.mark.slow
def test_a_creature_with_an_open_network_cannot_reach_it(world, docker, site, serve):
    witness = serve(lambda _: "Hello", for_containers=True)
    world.configure(network={"mode": "open"})
    curl = f"curl -sm 5 -o /dev/null -w '%{{http_code}}' -H 'Authorization: Bearer {site.token}'"
    addresses = [witness.address, f"{bridge_address()}:{site.port}", f"127.0.0.1:{site.port}"]
    world.run(wake=[[bash(f"{curl} http://{address}/; true") for address in addresses], SLEEP])
    assert world.results()[:3] == ["200", "000", "000"]


@pytest.mark.slow
def test_up_prints_a_link_that_lasts_until_a_new_token(world):
    world.cli("pause", "moth")
    try:
        url = world.json("up", "-d", "--port", "0")["url"]
        with Dashboard(url) as client:
            assert client.api("/creatures")[0]["state"] == "paused"
            assert world.json("web") == {"url": url}
            assert client.token not in daemon.log_file(world.home).read_text()
            assert (world.home.root / "web.json").stat().st_mode & 0o077 == 0
            with client.stream("GET", f"/api{MOTH}/stream") as stream:
                newer = world.json("web", "--new-token")["url"]
                assert b"data" not in stream.read()  # It ends with its token.
            assert client.get("/").status_code == 401
    finally:
        world.cli("down")
    alone = world.start("web", "--port", str(client.port))
    assert newer in alone.stdout.readline()
    with Dashboard(newer) as client, client.stream("GET", f"/api{MOTH}/stream"):
        assert "No orchestrator is running" in client.get("/").text
        alone.send_signal(signal.SIGTERM)
        assert alone.wait() == 0
    assert "Traceback" not in alone.stderr.read()


def test_a_named_port_must_be_free_but_the_usual_one_need_not(world, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for command in (["web"], ["up"]):
            assert "is in use" in world.cli(*command, "--port", str(port), status=1).stderr
        monkeypatch.setattr("orchestrator.web.address.USUAL_PORT", port)
        with Dashboard.of(world, None) as site:
            assert site.port != port
            assert site.get("/").status_code == 200
    assert not daemon.is_up(world.home)


def test_up_can_go_without_it(world):
    world.cli("pause", "moth")
    world.start("up", "--no-web")
    until(lambda: daemon.pid(world.home))
    assert daemon.dashboard_port(world.home) is None


@pytest.mark.parametrize("stored", ["", "{", json.dumps({"format": 1, "token": ""})])
def test_a_damaged_token_file_lets_nobody_in(world, site, stored):
    (world.home.root / "web.json").write_text(stored)
    with site.stranger() as stranger:
        assert stranger.get("/?token=").status_code == site.get("/").status_code == 401
    with Dashboard.of(world) as again:
        assert re.fullmatch("[0-9a-f]{32}", again.token)
