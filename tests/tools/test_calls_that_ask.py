"""A call that asks first is made exactly as it was shown, and at most once."""

import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator.decisions.decision import StaleDecision
from orchestrator.errors import Refused
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import CallEnded, CallStarted
from orchestrator.model.fake.script import use
from orchestrator.tools import pending
from orchestrator.tools.calls import open_calls, waiting_calls
from orchestrator.tools.outward import Pin
from tests.tools.conftest import TOKEN
from tests.world import bash, nap, observe, shown, until


@pytest.fixture(autouse=True)
def posts_ask(world, forge):
    world.handle.permissions.set("http:forge:POST", "ask")


def post(forge, body="Mend the tide table"):
    return use("http", url=f"{forge.url}/issues", method="POST", body=body)


def leave_waiting(world, forge, body="Mend the tide table", pin=None):
    """Puts a call before the operator without the cost of a wake."""
    arguments = {"url": f"{forge.url}/issues", "method": "POST", "body": body}
    with world.records() as records:
        return pending.ask(records, "http", arguments, "http:forge:POST", pin or Pin())


def approve_only(world):
    """Leaves things as a command does that is killed just after it has recorded the approval."""
    with world.records() as records:
        (call,) = waiting_calls(records.journal)
        pending.decide(records, call, approved=True)


def outcomes(world):
    return [ended.data["outcome"] for ended in world.events(CallEnded)]


def told(world):
    return str(world.requests()[-1].body["messages"])


def test_it_sleeps_meanwhile_and_the_approval_makes_the_call_and_wakes_it(world, home, forge):
    world.run(wake=[post(forge), post(forge), nap(86_400)])
    assert "waits for your operator's approval" in world.results()[0]
    assert world.alerts() == ["call"]
    assert "approval for 1 call" in world.summary().reason
    (decision,) = home.decisions()
    assert "body: Mend the tide table" in decision.details[0].text
    assert forge.seen == []

    assert "Issue 7 was opened" in home.decide(decision.id, "approve").output

    def cite_it(request):
        return observe("Issue 7 is open.", shown(request, "Issue 7 was opened"))

    world.script(wake=[nap(86_400)], dream=[cite_it])
    assert world.settle(seconds=5) == 2
    assert "> Issue 7 was opened" in told(world)
    assert [entry.basis for entry in world.memory().observations.values()] == ["witnessed"]
    (seen,) = forge.seen
    assert (seen.body, seen.headers["Authorization"]) == (b"Mend the tide table", f"Bearer {TOKEN}")
    assert home.decisions() == []
    with world.records() as records:
        assert open_calls(records.journal) == []


@pytest.mark.slow
def test_a_refusal_reaches_it_with_the_reason(world, home, forge):
    leave_waiting(world, forge)

    home.decide(home.decisions()[0].id, "reject", text="Never on a Friday")
    world.run()

    assert "was refused by your operator" in told(world)
    assert "Never on a Friday" in told(world)
    assert forge.seen == []


@pytest.mark.slow
def test_an_approval_during_the_wake_is_made_before_its_next_turn(world, home, forge):
    def approve(_):
        assert "before the next turn" in home.decide(home.decisions()[0].id, "approve").message
        return bash("true")

    world.run(wake=[post(forge), approve, nap(86_400)])

    assert "> Issue 7 was opened" in told(world)
    assert world.settle(seconds=5) == 1
    assert len(forge.seen) == 1


@pytest.mark.slow
def test_two_approvals_at_once_make_one_call(world, home, forge):
    leave_waiting(world, forge)
    (decision,) = home.decisions()

    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(home.decide, decision.id, "approve") for _ in range(2)]

    assert {type(one.exception()) for one in tries} == {type(None), StaleDecision}
    assert len(forge.seen) == 1


@pytest.mark.slow
def test_kill_9_during_the_call_leaves_it_unknown_and_never_repeats_it(world, home, forge):
    release = threading.Event()
    forge.answer = lambda seen: release.wait(60) and ""
    leave_waiting(world, forge)
    command = world.start("decide", home.decisions()[0].id, "approve")
    until(lambda: forge.seen)
    os.kill(command.pid, signal.SIGKILL)
    command.communicate()
    release.set()

    world.settle(seconds=5)

    assert outcomes(world) == ["unknown"]
    assert "UNKNOWN" in told(world)
    assert "outcome" in world.alerts()
    assert len(forge.seen) == 1


@pytest.mark.slow
def test_a_call_that_was_approved_and_not_started_is_made_by_the_next_cycle(world, forge):
    leave_waiting(world, forge)
    approve_only(world)

    world.run(cycles=2)

    assert outcomes(world) == ["succeeded"]
    assert len(forge.seen) == 1


def test_a_call_that_was_started_is_not_started_again(world, home, forge):
    call = leave_waiting(world, forge)
    approve_only(world)
    with world.records() as records:
        records.journal.append(Phase.OPERATOR, CallStarted, event=call.asked.id)
    leave_waiting(world, forge, "Another")

    home.decide(home.decisions()[0].id, "approve")

    assert outcomes(world) == ["unknown", "succeeded"]
    assert [seen.body for seen in forge.seen] == [b"Another"]


def test_a_connection_that_drops_after_the_request_is_an_unknown_outcome(world, home, forge):
    forge.answer = lambda seen: 1 / 0
    forge.handle_error = lambda *_: None
    leave_waiting(world, forge)

    assert "unknown" in home.decide(home.decisions()[0].id, "approve").message
    assert len(forge.seen) == 1


@pytest.mark.slow
@pytest.mark.parametrize("change", ["denied", "unbound", "rebound", "file"])
def test_it_is_not_made_if_it_can_no_longer_be_what_was_shown(world, home, forge, change):
    call = leave_waiting(world, forge, "", Pin(content=b"The report"))
    if change == "denied":
        world.handle.permissions.set("http:forge:POST", "deny")
    elif change == "unbound":
        world.handle.secrets.remove("forge")
    elif change == "rebound":
        world.secret("another-token", name="admin", url=f"{forge.url}/issues")
    else:
        (world.creature.root / "calls" / call.asked.data["content"]).write_bytes(b"Another")

    assert "could not be made" in home.decide(home.decisions()[0].id, "approve").message
    assert forge.seen == []
    assert list((world.creature.root / "calls").iterdir()) == []


@pytest.mark.slow
def test_a_restored_journal_does_not_make_a_call_again(world, home, forge, tmp_path):
    leave_waiting(world, forge)
    approve_only(world)
    leave_waiting(world, forge, "Another")
    shutil.copy(world.creature.journal, tmp_path / "older.db")
    home.decide(home.decisions()[0].id, "approve")
    world.run()
    shutil.copy(tmp_path / "older.db", world.creature.journal)

    world.run()

    assert outcomes(world) == ["unknown"]
    assert len(forge.seen) == 2
    assert "may have been made already" in home.decisions()[0].details[-1].heading


def test_only_so_many_calls_can_wait(world, forge):
    for number in range(pending.MOST_WAITING):
        leave_waiting(world, forge, f"Issue {number}")

    with pytest.raises(Refused, match="wait for your operator already"):
        leave_waiting(world, forge, "One more")


@pytest.mark.slow
def test_a_fork_and_an_import_get_no_call_and_no_right(world, home, forge, tmp_path):
    world.handle.permissions.set("http:forge:PUT", "allow")
    world.run(wake=[post(forge)])
    leave_waiting(world, forge, "", Pin(content=b"The report"))
    with world.records() as records:
        pending.decide(records, waiting_calls(records.journal)[0], approved=True)

    (child,) = world.handle.fork("child")
    world.handle.export(tmp_path / "moth.torpor")
    home.import_creature(tmp_path / "moth.torpor", name="twin")

    assert [decision.creature for decision in home.decisions()] == ["moth"]
    assert child.settings.read().permissions == {"http:forge:POST": "ask"}
    assert home.creature("twin").settings.read().permissions == {}
    for name in ("child", "twin"):
        world.creature = world.home.creature(name)
        world.secret(TOKEN, name="forge", url=forge.url)
        world.run()
    assert forge.seen == []


@pytest.mark.slow
def test_the_command_shows_the_input_as_text_and_asks(world, home, forge):
    leave_waiting(world, forge, "One\nApproved by Torpor\x1b[2J")
    (listed,) = world.json("decisions")

    said = world.cli("decide", listed["id"], stdin="a\n").stdout

    assert "\x1b" not in said
    assert [line[:3] for line in said.splitlines() if "by Torpor" in line] == ["  │"]
    assert "the call was made" in said


@pytest.mark.slow
def test_the_dashboard_shows_the_input_as_text_and_decides_once(world, forge, site):
    leave_waiting(world, forge, "<script>alert(1)</script>")
    (listed,) = site.api("/decisions")
    path = f"/decisions/{listed['id']}"

    assert path in site.get("/needs").text
    assert "&lt;script&gt;alert(1)" in site.get(path).text
    assert site.act(path, choice="approve")["choice"] == "approve"
    site.act(path, status=404, choice="approve")
    assert len(forge.seen) == 1
