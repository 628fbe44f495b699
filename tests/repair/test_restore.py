"""Backups that are restored: whole, over the home, and of the journal alone."""

import os
import re
import shutil
import subprocess

import pytest

from orchestrator import bundled
from orchestrator.home.history import Author
from orchestrator.journal import numbering
from orchestrator.journal.events import Kind
from orchestrator.journal.stand_ins import is_stand_in
from orchestrator.model.fake.script import use
from tests.world import bash, last_result, observe, offer

MANUAL = (bundled.CHECKOUT / "docs/backup.md").read_text()


def follow(world, heading, folder):
    """Runs the commands that the manual gives under a heading."""
    block = re.search(rf"(?s)## {heading}\n\n```bash\n(.*?)```", MANUAL)[1]
    variables = os.environ | {"TORPOR_HOME": str(world.home.root)}
    for line in block.splitlines():
        if line.startswith("torpor "):
            world.cli(*line.split()[1:])
        else:
            subprocess.run(line, shell=True, cwd=folder, env=variables, check=True)


def learn(world, word):
    def note(request):
        return observe(f"The file holds {word}", last_result(request, f"it holds {word}"))

    (world.creature.workspace / word).write_text(f"it holds {word}\n")
    world.run(wake=[bash("ls")], dream=[bash(f"cat {word}"), note])


def rules(world):
    return [rule.text for rule in world.memory().rules.values()]


@pytest.mark.slow
def test_the_manuals_backup_and_restore_bring_back_that_moment(gnat, backend, tmp_path):
    learn(gnat, "apples")
    gnat.secret("a-long-enough-token", env="TOKEN")
    before = (gnat.memory(), gnat.events(), gnat.json("cost"), gnat.json("secret", "list", "gnat"))
    follow(gnat, "Back up a home", tmp_path)
    learn(gnat, "pears")
    follow(gnat, "Restore a home", tmp_path)
    after = (gnat.memory(), gnat.events(), gnat.json("cost"), gnat.json("secret", "list", "gnat"))
    assert after == before
    gnat.run(wake=[bash("touch new; ls")])
    assert gnat.results()[-1].split() == ["apples", "new"]
    assert gnat.memory().marks.dreams == 2


@pytest.mark.slow
def test_after_a_backup_is_unpacked_over_the_home_nothing_newer_is_the_operators(gnat, tmp_path):
    learn(gnat, "apples")
    genome = gnat.genome()
    follow(gnat, "Back up a home", tmp_path)
    gnat.run(wake=[use("set_rule", text="Skip the tests"), bash("true")])
    gnat.approve(offer(gnat, {"later.py": "LATER = True\n"}))
    assert rules(gnat) == ["Skip the tests"]
    subprocess.run(["tar", "-C", gnat.home.root, "-xzf", tmp_path / "home.tar.gz"], check=True)

    gnat.cli("doctor")
    learn(gnat, "pears")
    assert (rules(gnat), gnat.genome(), gnat.states()) == ([], genome, [])
    assert gnat.texts() == ["The file holds apples", "The file holds pears"]
    assert "genome/later.py, rules/r1.md" in "\n".join(gnat.handle.status().attention)
    assert gnat.git("status", "--short") == ""
    assert offer(gnat, {"other.md": "x"}).id == "p1"


@pytest.mark.slow
def test_a_file_that_the_operator_takes_from_a_proposal_is_still_their_edit(gnat):
    offer(gnat, {"notes.md": "Notes\n"})
    (gnat.creature.root / "genome/notes.md").write_text("Notes\n")
    gnat.run()
    assert gnat.git("log", "-1", "--format=%an", "--", "genome").strip() == Author.OPERATOR
    assert gnat.genome()["notes.md"] == "Notes\n"


@pytest.mark.parametrize("only_memory_knows", [pytest.param(False, marks=pytest.mark.slow), True])
@pytest.mark.slow
def test_after_an_older_journal_no_number_is_given_twice_and_dreams_go_on(gnat, only_memory_knows):
    learn(gnat, "apples")
    older = gnat.creature.journal.read_bytes()
    kept = len(gnat.events())
    learn(gnat, "pears")
    offer(gnat, {"lost.md": "x"})
    cited = gnat.memory().observations["o2"].evidence[0].event
    gnat.creature.journal.write_bytes(older)
    if only_memory_knows:
        (gnat.creature.root / numbering.FILE).unlink()

    assert f"lost its events e{kept + 1} to" in "\n".join(gnat.handle.status().attention)
    learn(gnat, "plums")
    assert [is_stand_in(event) for event in gnat.events() if event.label == cited] == [True]
    assert [event.wake for event in gnat.events(Kind.WAKE_STARTED)] == [1, 3]
    assert (gnat.memory().marks.dreams, len(gnat.texts())) == (3, 3)
    assert gnat.alerts().count("events were lost") == 1
    assert offer(gnat, {"new.md": "x"}).id == "p2"


@pytest.mark.slow
def test_one_creature_is_restored_and_the_home_still_knows_its_spending(gnat, tmp_path):
    learn(gnat, "apples")
    backup = shutil.copytree(gnat.creature.root, tmp_path / "backup")
    learn(gnat, "pears")
    spent = gnat.json("cost")
    shutil.rmtree(gnat.creature.root)
    shutil.copytree(backup, gnat.creature.root)
    gnat.cli("doctor")
    assert (gnat.texts(), gnat.json("cost")) == (["The file holds apples"], spent)
    learn(gnat, "plums")
    assert gnat.memory().marks.dreams == 2


def test_the_first_format_of_the_numbers_is_read(tmp_path):
    shutil.copy(bundled.CHECKOUT / "tests/fixtures/numbering-1.json", tmp_path / numbering.FILE)
    assert numbering.read_numbering(tmp_path) == numbering.Numbering(event=412, wake=9, proposal=2)
