"""A command that outlives a wake: who may start it, what keeps it up, and what ends it."""

import os
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from orchestrator.apps import crashes
from orchestrator.apps.log import AppLog, LogFollower, last_lines
from orchestrator.errors import TorporError
from orchestrator.home.disk import is_locked
from orchestrator.home.web_token import issue_token
from orchestrator.journal.events import Kind, Phase
from orchestrator.journal.mail_and_watches import note_heard
from orchestrator.life.app_supervisor import app_kept_meanwhile
from orchestrator.redaction.registered_secrets import Redactor
from orchestrator.sandbox import backends
from orchestrator.sandbox.inside import tunnel
from tests.apps.conftest import SERVE, fetch, free_port, is_open
from tests.world import until, use
from torpor import Torpor

KEY = "wren-0123456789-abcdefghij"


@contextmanager
def orchestrator(world):
    closing = threading.Event()
    home = Torpor(world.home.root, clock=world.clock, endpoint=world.model.endpoint)
    thread = threading.Thread(target=home.daemon.run, args=(closing,))
    thread.start()
    try:
        until(home.daemon.is_up)
        yield
    finally:
        closing.set()
        thread.join()


def listening(world):
    until(lambda: world.handle.app.status().listening)
    return world.handle.app.status().url


def tools_of(request):
    return {tool["name"] for tool in request.body["tools"] if tool["name"].endswith("_app")}


def test_a_creature_starts_an_app_that_it_and_its_dream_can_reach(world, backend, port):
    world.secret(KEY, name="key", env="KEY")
    world.run(
        wake=[
            use("start_app", command=SERVE),
            use("call_app", method="post", path="/", body="Echo this"),
            use("check_app"),
        ],
        dream=[use("call_app", path="/")],
    )
    started, called, checked = world.results()[:3]
    assert "State: running. It listens" in started
    assert called.endswith("Echo this")
    assert "The key is [secret key]" in checked
    assert "<h1>Run 1</h1>" in world.results(Phase.DREAM)[0]
    assert tools_of(world.requests(Phase.DREAM)[0]) == {"call_app", "check_app"}
    assert world.handle.status().app.state == "down"
    assert "| Saved and done." in "\n".join(world.handle.app.logs())
    assert KEY not in (world.creature.root / "app/output.log").read_text()
    assert not is_open(port)
    assert world.containers() == []


def test_what_cannot_be_granted_or_started_is_refused_by_name(world, monkeypatch):
    app = world.handle.app
    with pytest.raises(TorporError, match="torpor app grant moth"):
        app.start("true")
    with pytest.raises(TorporError, match="Torpor's own"):
        app.grant(port=8677)
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(TorporError, match="in use"),
    ):
        app.grant(port=taken.getsockname()[1])
    assert app.status().state == "not_granted"
    app.grant(port=free_port())
    world.secret(KEY, name="key", env="KEY")
    for command, why in {
        None: "no app yet",
        " ": "empty",
        "x" * 5000: "limit",
        KEY: "secret",
    }.items():
        with pytest.raises(TorporError, match=why):
            app.start(command)
    assert app.start("\ufeff sleep 1\r\nsleep 2\r\n").command == "sleep 1\nsleep 2"
    able = backends.BACKENDS[world.backend]
    unable = replace(able, capabilities=replace(able.capabilities, apps=False))
    monkeypatch.setitem(backends.BACKENDS, world.backend, unable)
    for attempt in (app.grant, app.start):
        with pytest.raises(TorporError, match=f"{world.backend} back end cannot keep an app"):
            attempt()


def test_the_log_keeps_its_size_and_no_secret_however_output_is_cut(world):
    (world.creature.root / "app").mkdir()
    log = AppLog(world.creature, 16, Redactor({"key": KEY}), lambda: "now")
    follower = LogFollower(world.creature)
    followed = []
    for number in range(2000):
        log.add_output(f"line {number}\n".encode())
        followed += follower.new_lines() if number % 100 == 99 else []
    assert followed == [f"now | line {number}" for number in range(2000)]
    log.add_output(b"y\n" * 30_000)
    for byte in f"é {KEY}\rtorpor: Stopped.\n".encode():
        log.add_output(bytes([byte]))
    assert last_lines(world.creature, 2) == ["now | é [secret key]", "now | torpor: Stopped."]
    assert sum(file.stat().st_size for file in (world.creature.root / "app").iterdir()) <= 16 << 10


def test_a_tunnel_takes_no_more_than_it_has_room_for():
    sent = []
    sender = tunnel.Tunnel(sent.append)
    for _ in range(tunnel.WINDOW + 2):
        sender.send(tunnel.DATA, b"unasked", 1)
    receiver = tunnel.Tunnel(lambda _: None)
    receiver.add_stream(1)
    with pytest.raises(tunnel.BrokenTunnel):
        list(receiver.feed(b"".join(sent)))
    with pytest.raises(tunnel.BrokenTunnel):
        list(tunnel.Tunnel(lambda _: None).feed(b"A banner where a frame should be"))


def test_restarts_back_off_and_a_creature_that_finds_no_cure_is_left_to_rest(world):
    assert [crashes.wait_after(n, 300) for n in (1, 2, 3, 9, 10, 10_000)] == [
        1,
        2,
        4,
        256,
        300,
        300,
    ]
    with world.records() as records:
        for _ in range(crashes.MOST_WAKES_AN_HOUR + 1):
            assert world.alerts() == []
            for number in range(1, 6):
                crashes.tell_of_crash(records, "serve", number, "exit status 1", ["Oh"])
            note_heard(records.journal, records.journal.last(Kind.CHANGE))
    assert [event.data["rouses"] for event in world.events(Kind.CHANGE)] == [*[True] * 3, False]
    assert world.alerts() == ["app"]


@pytest.mark.slow
def test_a_creature_without_the_grant_is_told_so_and_pays_nothing(world):
    up = world.start("up", "--no-web", python=["-X", "importtime"])
    imports = []
    reading = threading.Thread(target=lambda: imports.extend(up.stderr))
    reading.start()
    until(world.wakes_ended)
    up.terminate()
    reading.join()
    imports.append(world.cli("status", "moth", python=["-X", "importtime"]).stderr)
    imported = "".join(imports)
    assert "orchestrator.life.scheduler" in imported
    assert "orchestrator.views.status" in imported
    assert "orchestrator.apps" not in imported
    request = world.requests()[0]
    assert tools_of(request) == set()
    assert "torpor app grant" in str(request.body["system"])
    assert not (world.creature.root / "app").exists()


@pytest.mark.slow
def test_an_app_that_keeps_crashing_wakes_the_creature_once_and_it_can_mend_it(world, port):
    world.configure(app={"max_backoff_seconds": 0.1})
    world.run()
    world.script(wake=[use("start_app", command=SERVE)])
    world.handle.app.start("echo No such table; exit 7")
    with orchestrator(world):
        url = listening(world)
        until(lambda: world.wakes_ended() == 2)
        assert fetch(f"{url}crash").status_code == 502
        until(lambda: "Run 2" in fetch(url).text)
        assert world.handle.app.status().crashes == 1
    _, woken = world.events(Kind.WAKE_STARTED)
    assert woken.text.startswith("Your app keeps crashing.")
    told = str(world.requests()[1].body["messages"])
    assert "3 times in a row (exit status 7)" in told
    assert "> No such table" in told
    assert {event.data["outcome"] for event in world.events(Kind.WAKE_ENDED)} == {"slept"}


@pytest.mark.slow
def test_the_port_carries_large_and_lasting_requests_and_keeps_cookies_back(world, port):
    world.handle.app.start(SERVE)
    token = issue_token(world.home)
    with app_kept_meanwhile(world.creature, world.clock):
        url = listening(world)
        with socket.create_connection(("127.0.0.1", port), 60) as never_read:
            never_read.sendall(b"GET /endless HTTP/1.1\r\nHost: localhost\r\n\r\n")
            body = os.urandom(5_000_000)
            assert fetch(url, "POST", content=body).content == body
        with (
            socket.create_connection(("127.0.0.1", port), 60) as caller,
            caller.makefile("rb") as got,
        ):
            caller.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: echo\r\n\r\n")
            assert [got.readline()[:12], got.readline()] == [b"HTTP/1.1 101", b"\r\n"]
            caller.sendall(b"both ways\n")
            assert got.readline() == b"BOTH WAYS\n"
        with socket.create_connection(("127.0.0.1", port), 60) as caller:
            caller.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: a=crumb\r\n\r\n" * 2)
            assert caller.recv(12) == b"HTTP/1.1 200"
        own = fetch(url, headers={"Host": f"moth.localhost:{port}", "Cookie": "own=kept"})
        assert "Cookie: own=kept" in own.text
        assert fetch(url, headers={"Host": "another.localhost"}).status_code == 403
        assert fetch(f"{url}?token={token}").status_code == 403
        assert fetch(url, headers={"Authorization": f"Bearer {token}"}).status_code == 403
    seen = (world.creature.workspace / "requests.txt").read_text()
    assert "crumb" not in seen
    assert token not in seen


@pytest.mark.slow
def test_pause_stop_settings_fork_and_export_each_do_to_an_app_what_they_say(world, port, tmp_path):
    world.run()
    moth = world.handle
    moth.app.start(f"while true; do date +%N > tick; sleep 0.01; done & {SERVE}")
    with orchestrator(world):
        url = listening(world)
        moth.pause()
        until(lambda: moth.app.status().state == "paused")
        assert not is_open(port)
        moth.resume()
        assert "Run 2" in fetch(listening(world)).text

        world.secret(KEY, name="key", env="KEY")
        until(lambda: any("The key is [secret key]" in line for line in moth.app.logs()))
        (child,) = moth.fork("wren", paused=True)
        assert child.app.status().state == "not_granted"
        assert child.app.grant(port=free_port()).state == "stopped"
        listening(world)
        moth.export(tmp_path / "moth.torpor")
        listening(world)

        assert moth.app.stop().state == "stopped"
        world.script(wake=[use("start_app", command=SERVE)])
        moth.wake()
        until(lambda: world.wakes_ended() == 2)
        assert "only they can start it" in world.results()[-1]
        with socket.create_server(("127.0.0.1", port)):
            assert f"Port {port} is in use" in moth.app.start().detail
            assert any("is in use" in note for note in moth.status().attention)
        assert listening(world) == url
        assert moth.app.revoke().state == "not_granted"
        assert not is_open(port)
    world.cli("import", str(tmp_path / "moth.torpor"), "--name", "lark", "--yes")
    imported = Torpor(world.home.root).creature("lark").app.status()
    assert (imported.state, imported.url) == ("stopped", None)


@pytest.mark.slow
def test_an_app_that_fills_the_workspace_is_stopped(world, port):
    world.configure(sandbox={"workspace_mb": 2})
    world.handle.app.start("while true; do head -c 2M /dev/urandom >> big; sleep 0.2; done")
    with app_kept_meanwhile(world.creature, world.clock):
        until(lambda: "over the limit of 2 MB" in world.handle.app.status().detail)
    (world.creature.workspace / "big").unlink()


@pytest.mark.slow
def test_an_app_outlives_wakes_dies_with_the_orchestrator_and_comes_back(world, docker, port):
    world.handle.app.start(SERVE)
    up = world.start("up", "--no-web")
    url = listening(world)
    until(world.wakes_ended)
    world.handle.wake()
    until(lambda: world.wakes_ended() == 2)
    assert "Run 1" in fetch(url).text
    assert f"running at {url}" in world.cli("status", "moth").stdout
    up.kill()
    until(lambda: world.containers() == [])
    assert world.json("app", "status", "moth")["state"] == "down"

    world.start("up", "--no-web")
    assert "Run 2" in fetch(listening(world)).text
    world.cli("down")
    assert world.containers() == []

    world.start("up", "--no-web")
    listening(world)
    until(lambda: not is_locked(world.creature.lock("life")))
    world.cli("destroy", "moth", "--yes")
    assert not is_open(port)
    assert world.containers() == []
    assert not world.creature.root.exists()
