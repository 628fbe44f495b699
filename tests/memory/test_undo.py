"""Undoing a change to a memory."""

import pytest

from orchestrator.errors import TorporError
from orchestrator.model.fake.script import use
from tests.memory.changes import port, undo
from tests.world import observe, shown


@pytest.mark.slow
def test_any_dream_of_a_chain_can_be_undone_in_any_order(world):
    port(world, 8000)
    port(world, 9000, supersedes="o1")
    port(world, 9500, supersedes="o2")
    marks = world.memory().marks
    assert "o1 stays retired, because o3 has taken its place." in undo(world, "2").notes
    assert world.texts() == ["The port is 9500"]
    last = undo(world, "dream 3")
    assert world.texts() == ["The port is 8000"]
    with pytest.raises(TorporError, match=f"undone already. To have it back, undo {last.id}"):
        undo(world, "d3")
    undo(world, last.id)
    assert world.texts() == ["The port is 9500"]
    undo(world, "dream-3")
    undo(world, "dream-1")
    assert world.texts() == []
    port(world, 8000)
    assert list(world.memory().observations) == ["o4"]
    assert world.dreams()[-1].wakes == [4]
    assert world.memory().marks.dreams == marks.dreams + 1


def test_an_undo_spares_later_pins_and_edits_and_reopens_the_message(world):
    world.tell("Three things matter a great deal")

    def facts(request):
        whole_message = shown(request, "Three things matter a great deal")
        return [observe(f"Fact {n}", whole_message) for n in (1, 2, 3)]

    world.run(dream=[facts, use("finish_dream", reflection="Ok.", briefing="Trust fact 3")])
    world.run()
    assert world.memory().marks.open_messages == []
    world.cli("memory", "pin", "moth", "o1")
    file = world.creature.memory / "observations.md"
    file.write_text(file.read_text().replace("Fact 2", "Fact two"))
    assert len(undo(world, "1").notes) == 3
    assert world.texts() == ["Fact 1", "Fact two"]
    prompt = world.next_prompt()
    assert "Three things matter" in prompt.system.partition("no dream has dealt with yet")[2]
    assert "Trust fact 3" not in prompt.text


def test_an_expiry_and_a_hand_edit_can_be_undone(world):
    world.write_by_hand("GRN Passing", "RED Lasting")
    world.memory()
    world.clock.advance(hours=48)
    assert world.texts() == ["Lasting"]
    undo(world, "expiry-1")
    (world.creature.memory / "observations.md").write_text("")
    (world.creature.memory / "PURPOSE.md").write_text("Oops")
    undo(world, world.log()[-1].id)
    assert world.texts() == ["Passing", "Lasting"]
    assert "Oops" not in world.prompt()


def test_an_undo_cannot_pass_the_cap_on_rules(world):
    world.configure(memory={"max_rules": 1})
    with world.curator() as curator:
        curator.add_rule("One")
        forgotten = curator.forget(["r1"], "")
        curator.add_rule("Two")
    with pytest.raises(TorporError, match="would make 2 rules"):
        undo(world, forgotten.id)


def test_an_edit_of_the_record_is_undone_and_kept_aside(world):
    port(world, 8000)
    (record,) = world.creature.memory.glob("provenance/o-*")
    record.write_text(record.read_text().replace('"checked"', '"operator"'))
    (world.creature.memory / "provenance/state.json").unlink()
    assert world.memory().observations["o1"].basis == "checked"
    assert '"operator"' in (world.creature.memory / "set-aside" / record.name).read_text()
    assert "your edit of it is undone" in world.cli("status", "moth").stdout
    assert world.git("status", "--short") == ""


def test_an_undo_spares_a_skill_or_a_tier_that_was_edited_since(world):
    skill = world.creature.memory / "skills/tidy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\ndescription: Tidies up\n---\nSweep.")
    world.write_by_hand("YLW The floor is wet")
    world.memory()
    skill.write_text(skill.read_text() + "Then mop.")
    file = world.creature.memory / "observations.md"
    file.write_text(file.read_text().replace("YLW 2", "RED 2"))
    assert len(undo(world, "operator-1").notes) == 2
    assert "Then mop." in skill.read_text()
    assert world.texts() == ["The floor is wet"]
