"""Alerts, the digest, doctor and config."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from orchestrator import alerts
from orchestrator.errors import TorporError
from orchestrator.model.fake.script import Failure, use
from tests.world import SLEEP, bash, shown


@pytest.fixture
def phone(world, monkeypatch):
    """Two webhooks, of which the second can be made to fail."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            failing = self.path == "/b" and server.broken
            if not failing:
                server.got[self.path].append(body)
            self.send_response(500 if failing else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.got, server.broken = {"/a": [], "/b": []}, False
        urls = [f"json://127.0.0.1:{server.server_port}{path}" for path in server.got]
        world.configure(world.home.settings, alerts={"urls": urls})
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_each_occasion_is_sent_once(world, phone):
    world.configure(model={"retries": 0}, creator={"every": 1})
    patch = bash("echo More. >> ../genome/prompt.md")
    world.run(wake=[use("rewrite_purpose", text="Mine\u202e now")], creator=[patch])
    world.run(4, wake=[bash("true"), SLEEP] * 4, dream=[Failure(500)] * 4)
    world.configure(budget={"daily_usd": 0.0})
    for _ in range(2):
        with pytest.raises(TorporError):
            world.run()
    assert [body["title"] for body in phone.got["/a"]] == [
        "Torpor, moth: a proposal waits",
        "Torpor, moth: purpose rewritten",
        "Torpor, moth: dreams keep failing",
        "Torpor, moth: cap reached",
    ]
    assert r"Mine\u202e now" in phone.got["/a"][1]["message"]


def test_a_report_is_rate_limited_and_retried_only_where_it_failed(world, phone):
    phone.broken = True
    world.run(wake=[[use("notify", text=f"Report {n}") for n in range(4)]])
    assert "You may send 3 in 24 hours" in world.results()[3]
    phone.broken = False
    world.clock.advance(minutes=2)
    alerts.send(world.home, world.clock, print)
    for bodies in phone.got.values():
        assert [body["message"] for body in bodies] == ["Report 0", "Report 1", "Report 2"]
    world.clock.advance(days=1)
    world.script(wake=[use("notify", text="A new day")])
    world.settle()
    assert phone.got["/a"][-1]["message"] == "A new day"


def test_the_digest_tells_what_happened_and_calls_no_model(world):
    world.spawn("wasp")
    world.clock.advance(days=-3)
    world.run(wake=[use("notify", text="Old news")])
    world.clock.advance(days=3)
    world.run(
        wake=[bash("uname"), use("notify", text="Fresh news")],
        dream=[
            lambda r: use("observe", text="It is Linux", tier="RED", evidence=shown(r, "Linux"))
        ],
    )
    with pytest.raises(TorporError):
        world.run(wake=[Failure(402)])
    calls = len(world.model.requests)
    told = world.cli("digest", "--since", "1d").stdout
    for part in (
        "moth is parked",
        "Fresh news",
        "2 wakes (1 cut short)",
        "RED o1",
        "1 creature slept",
    ):
        assert part in told
    assert "Old news" not in told
    assert world.json("digest", "moth", "--since", "1 week")["creatures"][0]["wakes"] == 3
    assert "is no time" in world.cli("digest", "--since", "lately", status=1).stderr
    assert len(world.model.requests) == calls


def findings(world, status, **environment):
    found = json.loads(world.cli("doctor", "--json", status=status, **environment).stdout)
    return {finding["check"]: finding for finding in found}


def test_doctor_passes_a_sound_machine_without_a_model_call(world, backend):
    found = findings(world, 0)
    assert {found[check]["grade"] for check in ("image", "mounts", "key", "model", "price")} == {
        "ok"
    }
    assert world.model.requests == []
    assert not list(world.home.root.glob(".doctor*"))


def test_doctor_names_each_fault_and_its_cure(world, phone):
    world.configure(model={"default": "claude-nonesuch"}, sandbox={"backend": "docker"})
    world.configure(world.home.settings, alerts={"urls": ["carrier-pigeon"]})
    world.model.unknown.add("claude-nonesuch")
    no_engine = {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}
    found = findings(world, 1, **no_engine)
    cures = {
        "engine": "Start Docker",
        "model": "Check its name",
        "price": "add a section",
        "alerts": "no Apprise URL",
    }
    for check, cure in cures.items():
        assert found[check]["grade"] == "failed"
        assert cure in found[check]["text"]
    assert (
        "did not accept the key"
        in findings(world, 1, ANTHROPIC_API_KEY="wrong", **no_engine)["model"]["text"]
    )


def test_config_sets_what_people_type_and_keeps_their_comments(world):
    world.home.settings.write_text("# mine\n[budget]\ndaily_usd = 3  # for now\n")
    typed = {
        "budget.daily_usd": ("$7.50", 7.5),
        "memory.lock_purpose": ("True", True),
        "schedule.cron": ("0 8 * * *", "0 8 * * *"),
        "alerts.urls": ("json://127.0.0.1/secret", ["json://127.0.0.1/secret"]),
        "models.llama3.2.input": ("0", 0),
    }
    for key, (text, value) in typed.items():
        assert world.json("config", "set", key, text)["value"] == value
    assert "# mine" in world.home.settings.read_text()
    assert "7.5  # for now" in world.home.settings.read_text()
    assert "secret" not in world.cli("config").stdout
    world.cli("config", "set", "budget.daily_usd", "1", "-c", "moth")
    listed = {s["key"]: (s["value"], s["source"]) for s in world.json("config", "-c", "moth")}
    assert listed["budget.daily_usd"] == (1, "creature")
    assert listed['models."llama3.2".input'] == (0, "home")
    assert listed["wake.sleep_at"] == (80, "default")
    assert world.json("config", "unset", "budget.daily_usd", "-c", "moth")["value"] == 7.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["budget.daly_usd", "1"], "Did you mean budget.daily_usd?"),
        (["wake.sleep_at", "many"], "valid integer"),
        (["schedule.cron", "at eight"], "cron line"),
        (["budget.home_daily_usd", "99", "-c", "moth"], "for the whole home"),
    ],
)
def test_config_refuses_a_bad_setting_and_changes_nothing(world, arguments, cause):
    before = world.home.settings.read_text(), world.creature.settings.read_text()
    assert cause in world.cli("config", "set", *arguments, status=1).stderr
    assert (world.home.settings.read_text(), world.creature.settings.read_text()) == before


def test_a_forks_digest_leaves_out_what_its_parent_did(world):
    world.run(wake=[bash("uname")])
    world.cli("fork", "moth", "wren")
    assert [did["name"] for did in world.json("digest")["creatures"]] == ["moth"]


def test_the_digest_does_not_call_a_patch_proposed_that_failed_the_gate(world):
    world.propose("echo 'def (' >> /creature/genome/main.py", title="Break it")
    assert world.json("digest")["creatures"][0]["evaluations"] == ["failed the gate: Break it"]
