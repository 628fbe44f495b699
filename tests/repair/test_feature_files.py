"""A repair of what phones, triggers, questions, waiting calls and repositories store."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import CallEnded, CallStarted
from orchestrator.repository.mirror import Mirror
from orchestrator.tools import pending
from orchestrator.tools.outward import Pin
from tests.phone.phones import asks
from torpor import Torpor


def ask_for_a_call(world, body, content=None):
    with world.records() as records:
        return pending.ask(records, "http", {"body": body}, "http:forge:POST", Pin(content=content))


def lose(world, *kinds):
    with closing(sqlite3.connect(world.creature.journal)) as db, db:
        guards = db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall()
        for (guard,) in guards:
            db.execute(f"DROP TRIGGER {guard}")
        db.executemany("DELETE FROM events WHERE kind = ?", [(kind,) for kind in kinds])


@pytest.mark.slow
def test_each_damaged_file_is_found_and_mended(gnat):
    home = Torpor(gnat.home.root)
    root = gnat.creature.root
    gnat.handle.triggers.add("Look.", command="date", every=600)
    whole = ask_for_a_call(gnat, "Whole")
    ask_for_a_call(gnat, "With a file", b"bytes")
    mirror = Mirror(gnat.creature)
    mirror.create([])
    assert home.repair() == []
    (gnat.home.root / "matrix.json").write_text('{"format": 1, "tok')
    gnat.creature.watch.write_bytes(bytes(40))
    shutil.rmtree(root / "calls")
    (mirror.path / "refs/heads/work").write_text("1" * 40 + "\n")
    mended = [repair.file.rpartition("/")[2] for repair in home.repair() if repair.done]
    assert mended == ["matrix.json", "watch.json", "calls", "repository.git"]
    assert home.repair() == []
    assert [decision.subjects for decision in home.decisions()] == [[whole.label]]
    assert [trigger.text for trigger in gnat.handle.triggers.all()] == ["Look."]


@pytest.mark.slow
def test_it_names_what_a_lost_event_may_have_ended_and_a_started_call_waits_no_more(gnat):
    gnat.handle.triggers.add("Look.", command="date", every=600)
    gnat.handle.triggers.remove("t1")
    asks(gnat, "Which branch?", ["main", "next"])
    gnat.tell("b")
    started = ask_for_a_call(gnat, "Started")
    refused = ask_for_a_call(gnat, "Refused")
    with gnat.records() as records:
        pending.decide(records, started, approved=True)
        pending.decide(records, refused, approved=False)
        records.journal.append(Phase.OPERATOR, CallStarted, event=started.asked.id)
    lose(gnat, "trigger_dropped", "message", "call_decided")
    repair = Torpor(gnat.home.root).repair()[0]
    (question,) = gnat.handle.questions()
    assert "may stand again (t1)" in repair.lost
    assert f"question {question.id} may have been answered" in repair.lost
    assert f"call {refused.name} may have been made" in repair.lost
    assert started.name not in repair.lost
    gnat.run()
    ended = [(event.data["event"], event.data["outcome"]) for event in gnat.events(CallEnded)]
    assert ended == [(started.asked.id, "unknown")]
