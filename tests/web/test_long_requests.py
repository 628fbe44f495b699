"""Adding to memory, evaluating, running a trial and forking, over HTTP."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from orchestrator.journal.events import Kind
from tests.dashboard import MOTH, Dashboard
from tests.world import NO_CHANGE, SLEEP, as_gnat, bash, offer, until

GNAT = "/creatures/gnat"


class HeldLine:
    """A line of the scripted model that waits until the test lets it go."""

    def __init__(self, line):
        self.line = line
        self.reached = threading.Event()
        self.released = threading.Event()

    def __call__(self, request):
        self.reached.set()
        self.released.wait(60)
        return self.line


def test_facts_and_rules_are_added_as_by_the_command(world, site):
    added = site.act(f"{MOTH}/memory", text="RED Never deploy on Fridays.", pin=True)
    assert added.keys() == world.json("memory", "add", "moth", "The tide turns at six.").keys()
    site.act(f"{MOTH}/memory", text="The workspace exists.", tier="GRN", check="test -d .")
    site.act(f"{MOTH}/memory", text="Run the whole suite.", rule=True)
    memory = world.memory()
    assert [(entry.tier, entry.pinned, entry.check) for entry in memory.observations.values()] == [
        ("RED", True, None),
        ("YLW", False, None),
        ("GRN", False, "test -d ."),
    ]
    assert [rule.text for rule in memory.rules.values()] == ["Run the whole suite."]


def test_a_bad_addition_is_named_and_adds_nothing(world, site):
    for body, cause in (
        ({}, "`text`"),
        ({"text": "Tides turn.", "tier": "BLUE"}, "no tier"),
        ({"text": "Tides turn.", "rule": True, "tier": "RED"}, "A rule has no tier"),
        ({"text": "Tides turn.", "check": "test -e tide-table"}, "check"),
    ):
        assert cause in site.act(f"{MOTH}/memory", 400, **body)["error"]
    assert world.log() == []


@pytest.mark.slow
def test_a_fork_answers_as_the_command_does(world, site):
    (by_command,) = world.json("fork", "moth", "wasp")
    folder = str(world.home.root / "bee")
    assert site.act(f"{MOTH}/fork", new="bee") == [by_command | {"name": "bee", "folder": folder}]
    forks = site.act(f"{MOTH}/fork", count=2, budget=3, paused=True)
    assert [fork["name"] for fork in forks] == ["moth-1", "moth-2"]
    status = site.api("/creatures/moth-2")
    assert (status["state"], status["daily_cap_usd"]) == ("paused", 3)
    refusal = site.act(f"{MOTH}/fork", 400, new="bee")["error"]
    assert refusal in world.cli("fork", "moth", "bee", status=1).stderr
    assert "`count`" in site.act(f"{MOTH}/fork", 400, count=0)["error"]


@pytest.mark.slow
def test_a_trial_is_run_and_put_on_the_proposal(gnat, server_key, task, site):
    offer(gnat, {"notes.md": "Notes\n"})
    gnat.script(wake=[bash("touch done"), SLEEP, bash("touch done"), SLEEP])
    trial = site.act(f"{GNAT}/proposals/p1/trial", runs=1)
    (result,) = trial["tasks"]
    assert (result["present"]["successes"], result["patched"]["successes"]) == (1, 1)
    assert site.api(f"{GNAT}/proposals/p1")["trial"] == trial
    assert "p9" in site.act(f"{GNAT}/proposals/p9/trial", 404)["error"]


def test_a_server_without_a_key_says_so_and_starts_nothing(world, site):
    offer(world, {"notes.md": "Notes\n"})
    before = world.events()
    for path in ("evaluate", "proposals/p1/trial"):
        assert "ANTHROPIC_API_KEY is not set" in site.act(f"{MOTH}/{path}", 400)["error"]
    assert world.events() == before


def test_other_requests_are_answered_during_an_evaluation(world, server_key, site):
    held = HeldLine(NO_CHANGE)
    world.script(creator=[held])
    with ThreadPoolExecutor() as threads:
        evaluation = threads.submit(site.act, f"{MOTH}/evaluate", question="Is all well?")
        assert held.reached.wait(60)
        assert site.api(MOTH)["state"] == "deep_sleep"
        site.act(f"{MOTH}/tell", text="Hello")
        for path in ("evaluate", "fork"):
            assert "running already" in site.act(f"{MOTH}/{path}", 400)["error"]
        held.released.set()
    assert [evaluation.result()] == site.api(f"{MOTH}/evaluations")
    assert evaluation.result()["question"] == "Is all well?"
    assert site.api(MOTH)["state"] == "asleep"


def test_one_long_request_too_many_is_told_to_come_back(world, server_key, monkeypatch):
    monkeypatch.setattr("orchestrator.web.routing.MOST_LONG_REQUESTS", 1)
    world.spawn("wasp")
    held = HeldLine(NO_CHANGE)
    world.script(creator=[held])
    with Dashboard.of(world) as site, ThreadPoolExecutor() as threads:
        evaluation = threads.submit(site.act, f"{MOTH}/evaluate")
        assert held.reached.wait(60)
        assert "under way" in site.act("/creatures/wasp/fork", 503)["error"]
        site.act("/creatures/wasp/memory", text="The tide turns at six.")
        held.released.set()
        evaluation.result()
        site.act("/creatures/wasp/fork")


def stop_the_server_during(world, path, held):
    """Posts to the path, and lets the model go on only when the server has stopped listening."""

    def release_once_closed(site):
        def is_closed():
            try:
                with site.stranger() as client:
                    client.get("/")
            except httpx2.TransportError:
                return True
            return False

        until(is_closed)
        held.released.set()

    def post(link):
        with Dashboard(link) as client:
            return client.post(f"/api{path}")

    with ThreadPoolExecutor() as threads, Dashboard.of(world) as site:
        answer = threads.submit(post, site.link)
        assert held.reached.wait(60)
        threads.submit(release_once_closed, site)
    return answer.result()


@pytest.fixture
def patient_server(monkeypatch):
    """Keeps a slow machine from using up the time that a stopping server gives its requests."""
    monkeypatch.setattr("orchestrator.web.server._LAST_REQUEST_SECONDS", 60)


def test_a_stopping_server_postpones_an_evaluation(world, server_key, patient_server):
    held = HeldLine(bash("true"))
    world.script(creator=[held])
    answer = stop_the_server_during(world, f"{MOTH}/evaluate", held)
    assert answer.status_code == 503
    (ended,) = world.events(Kind.EVALUATION_ENDED)
    assert ended.data["outcome"] == "postponed"
    assert ended.data["cost_usd"] > 0
    assert world.summary().state == "asleep"
    assert world.containers() == []


def test_a_stopping_server_records_what_a_trial_has_cost(world, server_key, task, patient_server):
    offer(as_gnat(world), {"notes.md": "Notes\n"})
    held = HeldLine(SLEEP)
    world.script(wake=[held])
    answer = stop_the_server_during(world, f"{GNAT}/proposals/p1/trial", held)
    assert answer.status_code == 503
    trial = world.proposals()[0].trial
    assert trial.stopped == "It was interrupted."
    assert trial.cost_usd > 0
    assert world.containers() == []


@pytest.mark.slow
def test_a_request_that_outlasts_the_server_is_answered_and_leaves_nothing_running(world):
    world.script(creator=[bash("sleep 100")])
    server = world.start("web", "--port", "0", "--json")
    link = json.loads(server.stdout.readline())["url"]
    with Dashboard(link) as site, ThreadPoolExecutor() as threads:
        refusal = threads.submit(site.act, f"{MOTH}/evaluate", 503)
        until(world.containers)
        server.send_signal(signal.SIGTERM)
        assert "server stopped" in refusal.result()["error"]
    _, errors = server.communicate()
    assert (server.returncode, "Traceback" in errors) == (0, False)
    until(lambda: world.containers() == [])
    assert world.evaluate().outcome == "unchanged"
