"""Mounting the operator's folders."""

from pathlib import Path

import pytest

from orchestrator.errors import TorporError
from orchestrator.home.paths import refuse_workspace
from orchestrator.journal.events import Phase
from orchestrator.sandbox.operator_folders import operator_folders
from tests.world import bash


def test_a_mount_is_read_only_and_the_dream_has_it_too(world, backend, tmp_path):
    (folder := tmp_path / "docs").mkdir(mode=0o777)
    (folder / "guide").write_text("Read me")
    world.configure(sandbox={"mounts": [str(folder)]})
    look = bash("cat /mnt/docs/guide; touch /mnt/docs/x")
    world.run(wake=[look], dream=[look])
    for result in (world.results()[0], world.results(Phase.DREAM)[0]):
        assert "Read me" in result
        assert "Read-only file system" in result


def test_no_mount_exposes_the_home_or_the_engines_socket(world, tmp_path):
    (socket := tmp_path / "engine/docker.sock").parent.mkdir()
    (tmp_path / "shortcut").symlink_to(world.creature.root)
    (tmp_path / "harmless").mkdir()
    (world.creature.workspace / "planted").symlink_to(tmp_path / "harmless")
    for path in (
        "/",
        "/run",
        tmp_path,
        tmp_path / "shortcut",
        socket.parent,
        world.creature.workspace / "planted",
    ):
        with pytest.raises(TorporError, match="would expose"):
            operator_folders([str(path)], world.home, socket)
    (bind,) = operator_folders([f"{tmp_path}/harmless:/mnt/data"], world.home, socket)
    assert (bind.source, bind.target, bind.writable) == (
        Path(tmp_path / "harmless"),
        "/mnt/data",
        False,
    )


def test_a_link_of_the_operators_is_not_followed_on_through_a_workspace(world, tmp_path):
    (private := tmp_path / "private").mkdir()
    (world.creature.workspace / "out").symlink_to(private)
    (shortcut := tmp_path / "shortcut").symlink_to(world.creature.workspace / "out")
    with pytest.raises(TorporError, match="never opens"):
        refuse_workspace(shortcut / "key")
    with pytest.raises(TorporError, match="would expose"):
        operator_folders([str(shortcut)], world.home, None)


def test_no_other_home_is_copied_or_mounted(world, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "notes").touch()
    (folder / "creatures").mkdir()
    (folder / "creatures/torpor.db").touch()
    world.cli("cp", str(folder), "moth:")
    assert [path.name for path in (world.creature.workspace / "in").iterdir()] == ["notes"]
    with pytest.raises(TorporError, match="would expose"):
        operator_folders([str(folder / "creatures")], world.home, None)


def test_doctor_and_spawn_name_a_mount_that_cannot_work(world, tmp_path):
    assert "empty" in world.cli("spawn", "bad", "--purpose", "Sing", "--mount", "", status=1).stderr
    world.configure(sandbox={"mounts": [str(tmp_path / "gone")]})
    assert f"moth: Cannot mount {tmp_path}/gone" in world.cli("doctor", status=1).stdout
