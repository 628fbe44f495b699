"""The journal's database."""

import sqlite3

import pytest

from tests.world import bash


def test_the_journal_is_append_only(world):
    world.run(wake=[bash("true")])
    db = sqlite3.connect(world.creature.journal)
    for statement in ("DELETE FROM events", "UPDATE events SET text = ''"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            db.execute(statement)
    db.close()


def test_a_journal_from_a_newer_torpor_is_refused_untouched(world):
    db = sqlite3.connect(world.creature.journal)
    db.execute("PRAGMA user_version = 99")
    db.close()
    before = world.creature.journal.read_bytes()
    assert "newer Torpor" in world.cli("logs", "moth", status=1).stderr
    assert world.creature.journal.read_bytes() == before
