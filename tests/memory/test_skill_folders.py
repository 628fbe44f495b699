"""A skill is a folder: it is installed, replaced, removed and brought back whole."""

import os
import shutil
import subprocess

import pytest

from orchestrator.errors import TorporError
from orchestrator.memory.skill_source import find_skills
from orchestrator.model.fake.script import use
from tests.elsewhere import lay_out
from tests.servers import make_repository
from tests.world import bash
from torpor import Torpor

STEPS = (
    "---\nname: tides\ndescription: Works out high water\n---\n\n"
    "Set `password: s3cr3t!x` for the test server, and run scripts/high.sh."
)
FILES = {
    "scripts/high.sh": b"#!/bin/sh\n# password: s3cr3t!x\necho high water at $((3 + 3))\n",
    "chart.png": bytes(range(256)),
}


def folder_of(creature, name="tides"):
    top = creature.memory / "skills" / name
    files = (path for path in top.rglob("*") if path.is_file() and path.name != "SKILL.md")
    return {str(path.relative_to(top)): path.read_bytes() for path in files}


@pytest.fixture
def source(tmp_path):
    return lay_out(tmp_path / "download", {"SKILL.md": STEPS, **FILES})


def test_a_skill_is_replaced_removed_and_brought_back_with_its_files(world, source):
    skills = world.handle.skills
    skills.install(source)
    assert (world.memory().skill("tides").file, folder_of(world.creature)) == (STEPS, FILES)
    assert skills.install(source).id is None

    shutil.rmtree(source / "scripts")
    second = skills.install(lay_out(source, {"scripts": "Now a file"}))
    assert [skill.files for skill in skills.list()] == [["chart.png", "scripts"]]
    world.handle.memory.undo(second.id)
    assert folder_of(world.creature) == FILES

    removal = skills.remove("tides")
    assert not (world.creature.memory / "skills/tides").exists()
    world.handle.memory.undo(removal.id)
    assert folder_of(world.creature) == FILES
    assert os.access(world.creature.memory / "skills/tides/scripts/high.sh", os.X_OK)
    assert world.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_folder_that_is_deleted_by_hand_can_come_back_whole(world, source):
    world.handle.skills.install(source)
    shutil.rmtree(world.creature.memory / "skills/tides")
    assert world.handle.skills.list() == []
    world.handle.memory.undo(world.handle.memory.log()[-1].id)
    assert folder_of(world.creature) == FILES

    shutil.rmtree(world.creature.memory / "skills")
    (held,) = world.handle.memory.held()
    assert folder_of(world.creature) == FILES
    world.handle.memory.accept(held.entry_id)
    assert folder_of(world.creature) == {}


@pytest.mark.slow
def test_install_shows_and_asks_and_a_wake_runs_the_script_also_after_a_move(world, source):
    asked = world.cli("skill", "install", "moth", str(source), stdin="n\n", status=1).stderr
    assert all(part in asked for part in ("run scripts/high.sh", "chart.png", "credential"))
    assert world.handle.skills.list() == []
    world.cli("skill", "install", "moth", str(source), stdin="y\n")
    world.handle.export(source.parent / "moth.torpor")
    world.cli("import", str(source.parent / "moth.torpor"), "--name", "heir")
    world.creature = world.home.creature("heir")
    assert folder_of(world.creature) == FILES
    Torpor(world.home.root).creature("heir").resume()

    folder = "/creature/.self/skills/tides"
    world.run(wake=[use("load_skill", name="tides"), bash(f"{folder}/scripts/high.sh")])
    assert "(installed by the operator) tides" in world.requests()[0].system
    loaded, ran = world.results()[:2]
    assert folder in loaded and "chart.png" in loaded
    assert "high water at 6" in ran


def test_the_skills_of_a_repository_are_found_at_any_depth(tmp_path):
    files = {".agents/skills/Tide Table/skill.md": STEPS, "b/SKILL.md": "Bail.", "b/.env": "A=1"}
    make_repository(tmp_path / "all.git", {"README.md": "Skills"})
    commit = "git add -A && git -c user.name=a -c user.email=a@b commit -qm Skills"
    subprocess.run(commit, shell=True, cwd=lay_out(tmp_path / "all.git", files), check=True)
    url = f"file://{tmp_path}/all.git"
    found = find_skills(url)
    assert [skill.name for skill in found.skills] == ["tide-table", "b"]
    assert list(found.left_out) == ["b/.env"]
    assert [skill.steps for skill in find_skills(url, ["Tide table"]).skills] == [STEPS]
    with pytest.raises(TorporError, match="Its skills: b, tide-table"):
        find_skills(url, ["c"])


def test_what_cannot_come_along_is_named(tmp_path, source):
    files = {"big/SKILL.md": "Big", "big/data": bytes(6 << 20), "empty/SKILL.md": " \n"}
    files |= {"x/ok/SKILL.md": STEPS.replace("\n", "\r\n").encode("utf-16"), "y/ok/SKILL.md": "Two"}
    top = lay_out(tmp_path / "many", files)
    (top / "linked").symlink_to(source)
    (top / "x/ok/key").symlink_to(source / "chart.png")
    found = find_skills(str(top))
    assert [(skill.steps, skill.files) for skill in found.skills] == [(STEPS, {})]
    assert sorted(found.left_out) == ["big", "empty", "linked", "x/ok/key", "y/ok"]


def test_the_prompt_names_every_skill_and_status_tells_what_is_not_loaded(world, source):
    long = {f"s{n}/SKILL.md": f"---\ndescription: {'Long. ' * 100}\n---\nGo." for n in range(17)}
    top = lay_out(world.creature.memory / "skills", long | {"kind/deep/SKILL.md": STEPS})
    (top / "linked").symlink_to(source)
    assert all(f" s{number}" in world.prompt() for number in (0, 9, 16))
    assert world.prompt().count("\n- [s") == 17
    nested, linked, full = world.handle.memory.notes()
    assert "skills/kind/deep/SKILL.md is not used" in nested
    assert "skills/linked is a link" in linked
    assert "describes 9 of 17 skills" in full
