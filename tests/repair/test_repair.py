"""What a repair asks, keeps and reports."""

import json
import shutil
import sqlite3
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from orchestrator.home.disk import Busy, lock
from orchestrator.journal.stand_ins import is_stand_in
from orchestrator.repair.workshop import Workshop
from tests.repair.damage import DAMAGE, append, garble_page_of
from tests.world import offer, one_line
from torpor import Torpor


def test_nothing_changes_without_a_yes_and_then_the_damaged_file_is_kept(gnat):
    assert gnat.cli("repair").stdout == "Nothing is damaged.\n"
    gnat.creature.secrets.write_text("{junk")
    assert "secrets.json is damaged" in gnat.cli("repair", "--dry-run").stdout
    assert "--yes" in gnat.cli("repair", status=1).stderr
    gnat.cli("repair", stdin="n\n", status=1)
    assert gnat.creature.secrets.read_text() == "{junk"
    assert "Lost: Its secrets" in gnat.cli("repair", "gnat", stdin="y\n").stdout
    (kept,) = gnat.creature.root.glob("damaged.d/*/*")
    assert (kept.name, kept.read_text()) == ("secrets.json", "{junk")


@pytest.mark.slow
def test_a_damaged_page_costs_only_the_events_on_it(demo):
    before = demo.events()
    garble_page_of(demo.creature.journal, 40)
    damaged = demo.creature.journal.read_bytes()
    (repair,) = Torpor(demo.home.root).repair()
    after = demo.events()
    lost = [event.id for event in after if is_stand_in(event)]
    assert 40 in lost
    assert len(lost) < 15
    assert repair.lost.startswith(f"{len(lost)} of its {len(before)} events")
    assert [e for e in after if e.id not in lost] == [e for e in before if e.id not in lost]
    assert Path(repair.kept_in, "journal.db").read_bytes() == damaged


def test_settings_that_can_be_used_are_kept(gnat):
    gnat.configure(budget={"daily_usd": 0.5})
    append(gnat.creature.settings, b"\n[sleep\n")
    Torpor(gnat.home.root).repair("gnat")
    assert gnat.handle.settings.read().budget.daily_usd == 0.5
    assert gnat.creature.settings.read_text().endswith("# [sleep\n")


def test_a_running_creature_is_left_alone(gnat):
    shutil.rmtree(gnat.creature.workspace)
    with lock(gnat.creature.lock("life")), pytest.raises(Busy, match="gnat is running"):
        Torpor(gnat.home.root).repair()
    assert not gnat.creature.workspace.exists()


@pytest.mark.slow
def test_it_waits_out_an_orchestrators_try_of_the_damaged_creature(gnat):
    shutil.rmtree(gnat.creature.workspace)
    with lock(gnat.home.root / ".locks/orchestrator"), ExitStack() as attempt:
        attempt.enter_context(lock(gnat.creature.lock("life")))
        ending = threading.Timer(2, attempt.close)
        ending.start()
        Torpor(gnat.home.root).repair("gnat")
        ending.join()
    assert gnat.creature.workspace.is_dir()


@pytest.mark.slow
def test_a_journal_that_lost_a_proposal_can_be_exported_and_imported(gnat, tmp_path):
    for name in ("a.md", "b.md"):
        offer(gnat, {name: "x"})
    with closing(sqlite3.connect(gnat.creature.journal)) as db, db:
        triggers = db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall()
        for (trigger,) in triggers:
            db.execute(f"DROP TRIGGER {trigger}")
        db.execute("DELETE FROM events WHERE kind = 'proposed' AND data LIKE '%a.md%'")
    Torpor(gnat.home.root).repair("gnat")
    assert [proposal.id for proposal in gnat.proposals()] == ["p2"]
    gnat.handle.export(tmp_path / "gnat.torpor")
    gnat.cli("import", str(tmp_path / "gnat.torpor"), "--name", "copy", stdin="y\n")
    assert [proposal["id"] for proposal in gnat.json("proposals", "copy")] == ["p2"]


@pytest.mark.slow
def test_one_creature_beyond_repair_does_not_stop_the_others(gnat):
    for folder in (".git", ".self"):
        shutil.rmtree(gnat.creature.root / folder)
    moth = gnat.home.creature("moth")
    moth.journal.unlink()
    repairs = json.loads(gnat.cli("repair", "--yes", "--json", status=1).stdout)
    assert {(each["creature"], each["done"]) for each in repairs} == {
        ("moth", True),
        ("gnat", False),
    }
    assert "only a backup" in repairs[-1]["problem"]
    gnat.cli("status", "moth")
    one_line(gnat.cli("status", "gnat", status=1), "torpor repair")


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["journal page", "main empty"])
def test_a_repair_that_is_cut_off_between_the_old_file_and_the_new_goes_on(
    demo, monkeypatch, damage
):
    before = (demo.texts(), demo.states(), len(demo.events()), demo.git("rev-parse", "main"))
    DAMAGE[damage](demo.creature.root)
    put_aside = Workshop.put_aside

    def then_stop(workshop, *paths):
        put_aside(workshop, *paths)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Workshop, "put_aside", then_stop)
        with pytest.raises(KeyboardInterrupt):
            Torpor(demo.home.root).repair()
    assert all(each.done for each in Torpor(demo.home.root).repair())
    assert (
        demo.texts(),
        demo.states(),
        len(demo.events()),
        demo.git("rev-parse", "main"),
    ) == before
