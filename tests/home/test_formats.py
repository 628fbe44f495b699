"""Homes and archives from other versions of Torpor."""

import re
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import typer

from orchestrator import formats
from orchestrator.cli.main import app
from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from tests.elsewhere import contents
from tests.world import bash

FIXTURES = Path(__file__).parents[1] / "fixtures"


def unpacked(folder, fixture=FIXTURES / "home-1.tar.xz"):
    with tarfile.open(fixture) as archive:
        archive.extractall(folder, filter="data")
    formats.require_known.cache_clear()
    return Home(folder)


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("home-*")), ids=lambda path: path.name)
def test_a_home_of_each_released_format_opens_and_lives_on(world, tmp_path, fixture):
    world.home = unpacked(tmp_path / "old", fixture)
    world.creature = world.home.creature("demo")
    world.configure(sandbox={"backend": world.backend})
    status = world.json("status", "demo")
    assert (status["dreams"], status["wakes"], status["observations"]) == (5, 5, 2)
    assert (world.states(), len(world.dreams()), len(world.log())) == (["pending"], 5, 7)
    with world.records() as records:
        assert {"action", "daily note"} <= {hit.kind for hit in records.recall("tests")}
    world.run(wake=[bash("ls")])
    assert "tides.py" in world.results()[0]
    assert world.memory().marks.dreams == 6


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("archive-*")), ids=lambda path: path.name)
def test_an_archive_of_each_released_format_is_restored(world, fixture):
    taken = world.json("import", str(fixture))["taken"]
    assert (taken["dreams"], taken["observations"], taken["proposals"]) == (5, 2, 1)
    assert [proposal["state"] for proposal in world.json("proposals", "demo")] == ["pending"]


def make_newer(path):
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 99")
    elif path.exists():
        path.write_text(re.sub(r'(format"?(?: =|:)) 1', r"\1 2", path.read_text()))
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("<!-- Format 2. -->" if path.suffix == ".md" else '{"format": 2}')


@pytest.mark.parametrize(
    "name",
    [
        *("torpor.toml", "torpor.db", "service.json", "web.json", "groups.d/pools/crew.md"),
        *("telegram.json", "matrix.json"),
        *("demo/creature.toml", "demo/journal.db", "demo/.self/provenance/state.json"),
        *("demo/secrets.json", "demo/.numbering.json", "demo/watch.json"),
    ],
)
def test_one_newer_file_is_enough_to_refuse_a_home(tmp_path, name):
    home = unpacked(tmp_path)
    make_newer(tmp_path / name)
    with pytest.raises(TorporError, match=f"{name} was written by a newer Torpor"):
        formats.require_known(home)


def test_a_newer_version_that_is_only_in_the_log_of_a_killed_process_counts(tmp_path):
    home = unpacked(tmp_path)
    killed = "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1], isolation_level=None); "
    killed += "db.executescript('DELETE FROM ledger; PRAGMA user_version = 99'); os._exit(0)"
    subprocess.run([sys.executable, "-c", killed, home.index], check=True)
    before = contents(tmp_path)
    assert "torpor.db-wal" in before
    with pytest.raises(TorporError, match="newer Torpor"):
        formats.require_known(home)
    assert contents(tmp_path) == before


def commands(group, *above):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, *above, name)
            continue
        needed = [parameter for parameter in command.params if parameter.required]
        words = {"argument": lambda _: ["1"], "option": lambda p: [p.opts[0], "1"]}
        yield [*above, name, *(w for p in needed for w in words[p.param_type_name](p))]


@pytest.mark.slow
def test_every_command_refuses_a_newer_home_and_leaves_it_untouched(tmp_path):
    make_newer(unpacked(tmp_path).creature("demo").journal)
    before = contents(tmp_path)
    every = list(commands(typer.main.get_command(app)))
    assert len(every) > 50
    for words in every:
        words += ["--all"] * (words[0] in ("pause", "resume"))
        words = ["cp", "demo:x", "y"] if words[0] == "cp" else words
        with pytest.raises(TorporError, match="newer Torpor"):
            app(["--home", str(tmp_path), *words], standalone_mode=False)
    assert contents(tmp_path) == before
