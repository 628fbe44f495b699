"""The git history of a creature."""

import pytest

from orchestrator.home.history import Author, History
from orchestrator.model.fake.script import use


def test_the_operators_git_configuration_has_no_effect(world, tmp_path):
    (hooks := tmp_path / "hooks").mkdir()
    for name in ("pre-commit", "post-commit", "reference-transaction", "post-index-change"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\nexit 1\n")
        (hooks / name).chmod(0o755)
    (tmp_path / ".gitconfig").write_text(
        f"[core]\nhooksPath = {hooks}\nautocrlf = true\n[commit]\ngpgSign = true\n"
        f"[user]\nuseConfigOnly = true\n[init]\ndefaultObjectFormat = sha256\n"
    )
    hostile = {"HOME": str(tmp_path), "GIT_DIR": str(tmp_path), "GIT_INDEX_FILE": f"{tmp_path}/ran"}
    hostile |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath"}
    hostile |= {"GIT_CONFIG_VALUE_0": str(hooks), "GIT_DEFAULT_HASH": "sha256"}
    hostile |= {"DOCKER_CONFIG": str(tmp_path.home() / ".docker")}
    world.cli("spawn", "wasp", "--purpose", "Sting", **hostile)
    world.creature = world.home.creature("wasp")
    world.script(wake=[use("set_rule", text="One\nTwo")])
    world.cli("run", "wasp", **hostile)
    assert world.git("log", "--format=%an").split() == ["dream", "creature", "creature", "operator"]
    assert (world.creature.memory / "rules/r1.md").read_bytes() == b"One\nTwo\n"
    assert not (tmp_path / "ran").exists()
    world.git("fsck", "--strict")


@pytest.mark.parametrize("edited_meanwhile", [False, True])
def test_a_crash_between_commit_and_files_never_passes_for_a_hand_edit(world, edited_meanwhile):
    world.write_by_hand("YLW First", "YLW Second", "YLW Third")
    world.memory()

    class Killed(History):
        def _bring_up_to_date(self, *_):
            raise KeyboardInterrupt

    with world.records() as records, pytest.raises(KeyboardInterrupt):
        records.memory._history = Killed(world.creature, world.clock)
        with records.memory.change(Author.DREAM, "Dream") as change:
            change.memory.put(change.memory.observations["o1"].but(text="Dreamed"))
    assert "Dreamed" not in (world.creature.memory / "observations.md").read_text()
    if edited_meanwhile:
        world.write_by_hand("YLW Fourth")
    assert world.texts() == ["Dreamed", "Second", "Third"] + ["Fourth"] * edited_meanwhile
    assert world.git("log", "-1", "--format=%an") == (
        "operator\n" if edited_meanwhile else "dream\n"
    )
