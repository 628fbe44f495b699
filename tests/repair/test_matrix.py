"""Every sort of damage meets the commands, the doctor and a repair."""

import json

import pytest

from tests.repair.damage import DAMAGE
from tests.world import bash

COMMANDS = [
    *("ls", "cost", "digest", "proposals", "config show demo", "status demo", "logs demo"),
    *("dreams demo", "recall demo tests", "metrics demo", "memory list demo", "memory log demo"),
    *("memory why demo o1", "review demo p1", "evaluations demo", "genome diff demo"),
    *("secret list demo", "pause demo", "resume demo", "wake demo", "tell demo Hello"),
    *("rollback demo", "fork demo", "export demo {}/demo.torpor", "cp demo:tides.py {}/out"),
    "run demo",
]
ONE_OF_EACH_KIND = [
    *("journal deleted", "journal cut", "main empty", "last commit empty", "workspace deleted"),
    "database junk",
]
CURES = ("torpor repair", "Delete it", "not valid TOML", "born with", "Put it back", "is paused")


def damaged_files(world):
    """Reads the files that cannot be opened, since nothing may change or replace those."""
    names = ["journal.db", ".git/HEAD", ".git/refs/heads/main", "secrets.json", "../torpor.db"]
    paths = [world.creature.root / name for name in names]
    contents = {path: path.read_bytes() if path.exists() else None for path in paths}
    return {path: data for path, data in contents.items() if not data or b"junk" in data[:4]}


@pytest.mark.slow
@pytest.mark.parametrize("damage", ONE_OF_EACH_KIND)
def test_each_command_works_or_says_in_a_line_what_is_damaged(demo, tmp_path, damage):
    DAMAGE[damage](demo.creature.root)
    before = damaged_files(demo)
    wrong = []
    for command in COMMANDS:
        process = demo.start(*command.format(tmp_path).split())
        _, errors = process.communicate("")
        lines = [line for line in errors.splitlines() if not line.startswith("Note: ")]
        is_clear = len(lines) == 1 and any(cure in errors for cure in CURES)
        if process.returncode and not is_clear:
            wrong.append(f"{command}: {errors[-400:]}")
    assert wrong == []
    assert before.items() <= damaged_files(demo).items()


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGE)
def test_doctor_finds_it_and_after_a_repair_life_goes_on(demo, tmp_path, damage):
    texts = demo.texts()
    genome = demo.genome()
    DAMAGE[damage](demo.creature.root)
    found = json.loads(demo.cli("doctor", "--json", status=1).stdout)
    assert any(each["grade"] == "failed" and "torpor repair" in each["text"] for each in found)

    assert all(each["done"] for each in demo.json("repair", "--yes"))
    found = demo.json("doctor")
    assert {each["grade"] for each in found if each["check"] in ("files", "creature")} == {"ok"}
    assert (demo.texts(), demo.genome()) == (texts, genome)
    demo.run(wake=[bash("ls")])
    assert (demo.memory().marks.dreams, demo.ending().wake) == (6, 6)
    assert "just born" not in demo.requests()[-1].opening

    demo.evaluate()
    for command in ("status", "logs", "metrics", "proposals", "digest"):
        demo.cli(command, "demo")
    demo.cli("memory", "why", "demo", "o1")
    demo.handle.export(tmp_path / "demo.torpor")
    demo.cli("import", str(tmp_path / "demo.torpor"), "--name", "copy", "--dry-run")
