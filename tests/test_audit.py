"""Seeing, questioning and undoing what happened to a memory."""

import pytest
from pydantic import BaseModel

from orchestrator.errors import TorporError
from orchestrator.journal.events import Phase
from orchestrator.memory import logs
from orchestrator.memory.entries import Tier
from orchestrator.model.fake.script import use
from tests.world import bash, cite, last_result, observe, shown


def port(world, number, **more):
    def kept(request):
        return observe(f"The port is {number}", last_result(request, f"listen {number}"), **more)

    write = bash(f"echo lis''ten $(({number - 1} + 1)) > conf")
    world.run(wake=[write], dream=[bash("cat conf"), kept])


def undo(world, change):
    with world.curator() as curator:
        return curator.undo(change)


def test_why_tells_an_entrys_whole_story(world):
    port(world, 8000)
    port(world, 9000, supersedes="o1", check="grep -q 9000 conf")
    world.night()
    story = world.json("memory", "why", "moth", "[O2]")
    assert (story["dream"], story["basis"], story["state"]) == (2, "checked", "in the prompt")
    assert story["evidence"][0]["source"] == "run by the dream: $ cat conf"
    assert story["commands"][0]["event"] == story["evidence"][0]["event"]
    assert story["check"]["outcome"] == "passed"
    assert story["supersedes"] == [{"id": "o1", "text": "The port is 8000", "retired": True}]
    text = world.cli("memory", "why", "moth", "o1").stdout
    for part in ('"listen 8000"', "successor  o2", "dream-1", "retired. Superseded by o2."):
        assert part in text
    assert "never had an entry o9" in world.cli("memory", "why", "moth", "o9", status=1).stderr


def test_the_log_and_status_show_refusals(world):
    world.run(wake=[bash("true")], dream=[observe("Made up", cite("e999", "x"), "RED")])
    port(world, 8000)
    log = world.json("memory", "log", "moth")
    assert [record["id"] for record in log] == ["dream-1", "dream-2"]
    assert "no event e999" in log[0]["refused"][0]["reason"]
    quality = world.json("status", "moth")["quality"]
    assert quality["citations_refused"] == {"part": 1, "whole": 2, "share": 0.5}
    assert quality["by_basis"] == {"checked": {"part": 1, "whole": 1, "share": 1}}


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
        return [observe(f"Fact {n}", shown(request, "Three things matter a")) for n in (1, 2, 3)]

    world.run(dream=[facts, use("finish_dream", reflection="Ok.", briefing="Trust fact 3")])
    assert "Three things matter a great deal" not in world.next_prompt().system
    world.cli("memory", "pin", "moth", "o1")
    file = world.creature.memory / "observations.md"
    file.write_text(file.read_text().replace("Fact 2", "Fact two"))
    assert len(undo(world, "1").notes) == 3
    assert world.texts() == ["Fact 1", "Fact two"]
    system = world.next_prompt().system
    assert "Three things matter a great deal" in system
    assert "Trust fact 3" not in system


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


def test_held_retirements_are_accepted_or_declined(world):
    def facts(request):
        return [observe(f"Fact {n}", shown(request, "2 seen")) for n in range(1, 7)]

    world.run(wake=[bash("echo $((1 + 1)) se''en")], dream=[facts])
    retirements = [use("retire", id=f"o{n}", reason="Stale.") for n in range(1, 6)]
    world.run(wake=[bash("true")], dream=[retirements])
    assert world.alerts() == ["held"]
    assert "5 retirements held for you" in world.cli("status", "moth").stdout
    world.cli("memory", "decline", "moth", "o1")
    world.cli("memory", "pin", "moth", "o2")
    assert (
        "no held retirement of o6" in world.cli("memory", "accept", "moth", "o6", status=1).stderr
    )
    accepted = world.json("memory", "accept", "moth")
    assert world.texts() == ["Fact 1", "Fact 2", "Fact 6"]
    undo(world, accepted["id"])
    assert (len(world.texts()), len(world.memory().held)) == (6, 4)
    undo(world, "dream-2")
    assert world.memory().held == {}


def test_add_pin_and_forget(world):
    world.cli("memory", "add", "moth", "Never deploy", "on Fridays", "--tier", "red", "--pin")
    world.cli("memory", "add", "moth", "There is a shell", "--check", "test -x /bin/sh")
    world.cli("memory", "add", "moth", "--rule", "Ask first")
    world.tell("Forget that about Fridays")
    world.run(
        dream=[
            lambda r: use(
                "retire", id="o1", reason="Told so", evidence=shown(r, "Forget that about Fridays")
            )
        ]
    )
    assert "pinned o1" in world.results(Phase.DREAM)[-1]
    head = world.git("rev-parse", "HEAD")
    for arguments, cause in [
        (["add", "moth", "never deploy on fridays."], "copy of o1"),
        (["add", "moth", " "], "empty"),
        (["add", "moth", "x" * 501], "limit is 500"),
        (["add", "moth", "key ghp_" + "a" * 36], "credential"),
        (["add", "moth", "False", "--check", "false"], "must exit 0"),
        (["add", "moth", "Blue", "--tier", "blue"], "no tier"),
        (["forget", "moth", "o1", "o7"], "no entry o7"),
        (["undo", "moth", "dream-9"], "no change dream-9"),
        (["undo", "moth", "1"], "changed nothing"),
    ]:
        assert cause in world.cli("memory", *arguments, status=1).stderr
    assert world.git("rev-parse", "HEAD") == head
    world.cli("memory", "forget", "moth", "o1", "r1", "--why", "Out of date")
    assert world.texts() == ["There is a shell"]
    hits = world.json("recall", "moth", "deploy")
    assert [hit["retired"] for hit in hits if hit["id"] == "o1"] == ["Out of date"]


def test_an_undo_cannot_pass_the_cap_on_rules(world):
    world.configure(memory={"max_rules": 1})
    with world.curator() as curator:
        curator.add_rule("One")
        forgotten = curator.forget(["r1"], "")
        curator.add_rule("Two")
    with pytest.raises(TorporError, match="would make 2 rules"):
        undo(world, forgotten.id)


def test_red_that_overflows_the_prompt_alerts_once_and_pins_come_first(world):
    with world.curator() as curator:
        curator.add("The oldest", Tier.RED, pinned=True)
    world.clock.advance(days=1)
    world.write_by_hand(*(f"RED {number} {'x' * 400}" for number in range(5000)))
    world.run(2)
    assert "The oldest" in world.requests()[-1].system
    assert len(world.requests()[-1].system) < 17_000
    assert world.alerts() == ["red"]
    assert "Memory is full" in world.cli("status", "moth").stdout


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


def test_what_the_operator_types_is_taken_as_meant(world):
    world.cli("memory", "add", "moth", "RED:", "Never \x01 on Fridays")
    (entry,) = world.memory().observations.values()
    assert (entry.tier, entry.text) == ("RED", "Never on Fridays")
    assert "no candidate o1" in world.cli("memory", "sight", "moth", "o1", status=1).stderr


def test_minus_one_is_not_taken_for_the_first_dream(world):
    port(world, 8000)
    with pytest.raises(TorporError, match="no change -1"):
        undo(world, "-1")
    undo(world, "1")
    assert world.texts() == []


def test_the_purpose_has_a_story_too(world):
    world.run(wake=[use("rewrite_purpose", text="Hum all day", reason="It suits me")])
    (change,) = world.json("memory", "why", "moth", "purpose")["history"]
    assert change["changes"][0]["text"] == "Hum all day"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_log_in_parts_is_searched_alike_in_any_encoding(tmp_path, encoding):
    class Row(BaseModel):
        n: int

    (tmp_path / "archive").mkdir()
    for name, first in (("archive/a-00001.jsonl", 1), ("archive/a-00002.jsonl", 4), ("a.jsonl", 7)):
        rows = [f'{{"n":{n}}}' for n in range(first, first + 3)]
        (tmp_path / name).write_bytes("\r\n".join([*rows, '{"n":']).encode(encoding))

    def found(**how):
        return [row.n for row in logs.records(tmp_path, "a.jsonl", Row, **how)]

    assert found(holding=[":2}", ":8}"]) == [8, 2]
    for end in range(1, 11):
        assert found(too_new=lambda row, end=end: row.n >= end) == list(range(end - 1, 0, -1))
