"""Restored backups, deleted files and legacy encodings in .self/."""

import shutil

import pytest

from orchestrator.home.history import Author
from orchestrator.memory import skill_file
from orchestrator.memory.entries import Observation, Retirement, Rule, Skill
from orchestrator.memory.pool import Pools


def learn(world, word, *, retiring=False):
    """Has models write a purpose, a rule, a skill, a fact and a note, which all hold the word."""
    now = world.clock.now()
    with world.records() as records, records.memory.change(Author.DREAM, "Dream") as change:
        memory = change.memory
        for entry in memory.entries() if retiring else []:
            memory.retire(Retirement(entry=entry, at=now, by=Author.DREAM, reason="Old."))
        shared = {"at": now, "author": Author.DREAM}
        file = skill_file.write(word, f"Do {word}", "Steps.")
        memory.put(Rule(id=memory.new_id("r"), text=f"Rule {word}", **shared))
        memory.put(Skill(id=memory.new_id("s"), name=word, text=f"Do {word}", file=file, **shared))
        fact = f"Fact {word} of the café"
        memory.put(
            Observation(id=memory.new_id("o"), text=fact, tier="YLW", confirmed=now, **shared)
        )
        memory.put(memory.purpose.but(text=f"Aim {word}", author=Author.CREATURE))
        day = f"days/2030-01-{len(word):02}.md"
        change.appends[day] = f"## 10:00, dream 1, after wake 1\n\n{word}\n"


def operators(memory):
    items = [memory.purpose, *memory.entries()]
    return [item.text for item in items if item.author == Author.OPERATOR]


def notes(world):
    return "\n".join(world.handle.status().attention)


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2])
@pytest.mark.parametrize("git_forgets", [False, True])
def test_a_backup_copied_over_the_home_leaves_nothing_as_the_operators(
    world, tmp_path, copy, git_forgets
):
    learn(world, "old")
    before = world.memory()
    backup = shutil.copytree(world.home.root, tmp_path / "backup")
    learn(world, "newer")
    if git_forgets:
        shutil.rmtree(world.creature.root / ".git")
    for stored in world.creature.root.glob(".git/objects/*/*"):
        stored.chmod(0o644)
    shutil.copytree(backup, world.home.root, copy_function=copy, dirs_exist_ok=True)
    (world.creature.memory / "rules/mine.md").write_text("Ask first\n")
    world.write_by_hand("RED Mine too")
    memory = world.memory()
    assert operators(memory) == ["Mine too", "Ask first"]
    assert memory.skills == before.skills
    assert "newer" not in world.prompt()
    assert "days/2030-01-05.md, rules/r2.md, skills/newer/SKILL.md" in notes(world)
    assert (world.creature.memory / "set-aside/copied/rules/r2.md").read_text() == "Rule newer\n"
    assert world.git("status", "--short") == ""
    shutil.rmtree(world.creature.memory / "set-aside")
    assert "Set aside" not in notes(world)


def test_files_that_are_newer_than_the_restored_history_are_set_aside(world, tmp_path):
    learn(world, "old")
    before = world.memory()
    backup = shutil.copytree(world.creature.root / ".git", tmp_path / "backup")
    learn(world, "newer")
    shutil.rmtree(world.creature.root / ".git")
    shutil.copytree(backup, world.creature.root / ".git")
    world.write_by_hand("RED Mine")
    memory = world.memory()
    assert operators(memory) == ["Mine"]
    assert (memory.purpose, memory.rules) == (before.purpose, before.rules)
    assert "newer" not in world.prompt()


def test_an_old_memory_folder_brings_entries_back_with_their_authors(world, tmp_path):
    learn(world, "old")
    backup = shutil.copytree(world.creature.memory, tmp_path / "backup")
    learn(world, "newer", retiring=True)
    logged = len(world.log())
    shutil.copytree(backup, world.creature.memory, dirs_exist_ok=True)
    memory = world.memory()
    assert operators(memory) == []
    assert memory.purpose.text == "Aim old"
    assert {rule.text for rule in memory.rules.values()} == {"Rule old", "Rule newer"}
    assert len(world.log()) == logged + 1


def test_a_second_copy_of_a_file_keeps_its_author(world):
    learn(world, "old")
    folder = world.creature.memory
    shutil.copy(folder / "rules/r1.md", folder / "rules/r1 (copy).md")
    shutil.copytree(folder / "skills/old", folder / "skills/other")
    memory = world.memory()
    assert (operators(memory), list(memory.rules)) == ([], ["r1"])


def test_edits_in_torpors_own_layout_are_the_operators(world):
    learn(world, "old")
    folder = world.creature.memory
    (folder / "rules/r2.md").write_text("My rule\n")
    (folder / "PURPOSE.md").write_text("# Purpose\n\nMy aim\n")
    (folder / "skills/old/SKILL.md").write_text(skill_file.write("old", "My way", "Steps.\n"))
    world.write_by_hand("RED 2020-01-01 [o2] My fact")
    world.git("add", ".self")
    assert operators(world.memory()) == ["My aim", "My fact", "My rule", "My way"]


@pytest.mark.parametrize(
    ("accident", "held"),
    [
        (lambda folder: (folder / "observations.md").write_text(""), {"o1", "o2"}),
        (lambda folder: shutil.rmtree(folder / "rules"), {"r1", "r2"}),
        (shutil.rmtree, {"o1", "o2", "r1", "r2", "s1", "s2"}),
    ],
    ids=["emptied", "no rules", "no folder"],
)
def test_a_wiped_file_or_folder_is_held_for_the_operator(world, accident, held):
    learn(world, "one")
    learn(world, "second")
    before = world.memory().entries()
    files = world.git("ls-files")
    accident(world.creature.memory)
    assert world.memory().entries() == before
    assert {hold.entry_id for hold in world.handle.memory.held()} == held
    assert f"{len(held)} retirements held for you" in notes(world)
    assert (world.git("ls-files"), world.git("status", "--short")) == (files, "")
    world.handle.memory.accept()
    assert {entry.id for entry in before} - {e.id for e in world.memory().entries()} == held


def test_a_few_lines_go_at_once_but_not_many_or_a_pinned_one(world):
    def delete(*numbers):
        file = world.creature.memory / "observations.md"
        lines = file.read_text().splitlines()
        file.write_text("\n".join(s for s in lines if not any(f"[o{n}]" in s for n in numbers)))
        return {hold.entry_id for hold in world.handle.memory.held()}

    world.write_by_hand("RED [pinned] Keep this", *(f"YLW Fact {n}" for n in range(2, 11)))
    world.memory()
    assert delete(2, 3) == set()
    assert delete(1, 4) == {"o1"}
    assert delete(5, 6, 7, 8) == {"o1", "o5", "o6", "o7", "o8"}
    assert list(world.memory().observations) == ["o1", "o5", "o6", "o7", "o8", "o9", "o10"]


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("observations.md", "RED Le déploiement a échoué à Besançon\n".encode("cp1252")),
        ("PURPOSE.md", "每天检查所有的测试并且向我报告结果\n".encode("gbk")),
        ("rules/r1.md", "Никогда не удаляй базу данных\n".encode("cp1251")),
    ],
)
def test_a_file_that_is_not_unicode_alters_nothing_and_is_kept(world, name, added, committed):
    learn(world, "old")
    before = world.memory().items()
    file = world.creature.memory / name
    clean = file.read_bytes()
    file.write_bytes(clean + added)
    if committed:
        world.git("-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-am", "Edit")
    assert world.memory().items() == before
    assert file.read_bytes() == clean
    assert (world.creature.memory / "set-aside/not-unicode" / name).read_bytes() == clean + added
    assert f"{name} was not saved as Unicode" in notes(world)


def test_a_new_rule_that_is_not_unicode_is_read_and_its_encoding_named(world):
    text = "Никогда не удаляй базу данных без разрешения"
    (world.creature.memory / "rules").mkdir()
    (world.creature.memory / "rules/mine.md").write_bytes(text.encode("cp1251"))
    assert world.memory().rules["r1"].text == text
    assert "1251" in notes(world)


def test_a_pool_that_is_not_unicode_keeps_its_insights(world):
    learn(world, "old")
    world.configure(group="garden")
    pools = Pools(world.home, world.clock)
    pools.share("garden", "wasp", list(world.memory().observations.values()))
    with (pools.folder / "garden.md").open("ab") as file:
        file.write("- Le déploiement a échoué\n".encode("cp1252"))
    for _ in ("as saved", "after the next change"):
        assert [shared.text for shared in pools.read("garden")] == ["Fact old of the café"]
        assert "garden.md was not saved as Unicode" in notes(world)
        pools.disown("wasp")
