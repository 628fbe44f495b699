"""A later Torpor, which has one more migration, meets a home of today."""

import sqlite3
from contextlib import closing

import pytest

from orchestrator import formats
from orchestrator.errors import TorporError
from orchestrator.home import torpor_db
from orchestrator.home.database import stored_version
from orchestrator.home.disk import lock
from orchestrator.journal import store
from torpor import Torpor


@pytest.fixture(params=[store, torpor_db], ids=["journal", "index"])
def older(request, world, monkeypatch):
    """Gives a database that is one version behind, and that version."""
    module = request.param
    version = module.FORMAT
    world.tell("Hello")
    monkeypatch.setattr(module, "_MIGRATIONS", [*module._MIGRATIONS, "CREATE TABLE later (a)"])
    monkeypatch.setattr(module, "FORMAT", version + 1)
    formats.require_known.cache_clear()
    return world.creature.journal if module is store else world.home.index, version


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        table = "events" if "journal" in path.name else "creatures"
        rows = db.execute(f"SELECT * FROM {table}").fetchall()
    assert rows
    return rows


def test_a_migration_waits_for_an_older_torpor_and_keeps_a_copy(world, older):
    path, version = older
    before = dump(path)
    for held in (world.home.root / ".locks/orchestrator", world.creature.lock("life")):
        with lock(held):
            home = Torpor(world.home.root)  # It must open, so that `down` can stop the older one.
            with pytest.raises(TorporError, match="torpor down"):
                home.creature("moth").status()
        assert stored_version(str(path)) == version
        formats.require_known.cache_clear()

    home = Torpor(world.home.root)
    copy = path.with_name(f"{path.name}.format-{version}")
    assert (stored_version(str(copy)), stored_version(str(path))) == (version, version + 1)
    assert dump(copy) == dump(path) == before
    assert home.creature("moth").status().name == "moth"
