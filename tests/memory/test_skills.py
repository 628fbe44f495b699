"""Skills, and the counts that rules carry."""

import re
from functools import partial

import pytest
import yaml

from orchestrator.journal.events import Phase
from orchestrator.memory import skill_file
from orchestrator.model.fake.script import use
from tests.world import bash, cite, shown

STEPS = "mkdir -p out && seq 3 | sort -r > out/list && wc -l out/list"
ABOUT = 'Build the list: use it when "out" is stale'


def write_skill(evidence, name="build-list"):
    body = f"1. Run `{STEPS}`"
    return use("write_skill", name=name, description=ABOUT, body=body, evidence=evidence)


@pytest.mark.slow
def test_a_dream_writes_a_skill_and_a_later_wake_finds_and_loads_it(world):
    world.run(wake=[bash(STEPS)], dream=[lambda r: write_skill(shown(r, STEPS))])
    assert "must have worked in two wakes" in world.results(Phase.DREAM)[-1]

    def from_the_hint(request):
        events = re.search(r"- (e\d+), and (e\d+) in wake 1", request.opening).groups()
        return write_skill([c for event in events for c in cite(event, STEPS)])

    world.run(wake=[bash(STEPS)], dream=[from_the_hint])
    file = (world.creature.memory / "skills/build-list/SKILL.md").read_text()
    assert yaml.safe_load(file.split("---")[1]) == {"name": "build-list", "description": ABOUT}

    world.run(
        wake=[
            lambda r: use("load_skill", name=re.search(r"by the dream\) (\S+):", r.system)[1]),
            lambda r: bash(re.search("`(.*)`", r.results[0])[1]),
            bash("cat /creature/.self/skills/build-list/SKILL.md"),
        ]
    )
    assert ABOUT in world.requests()[-1].system
    assert STEPS not in world.requests()[-1].system
    assert [result.strip() for result in world.results()[-2:]] == ["3 out/list", file.strip()]
    world.cli("memory", "undo", "moth", "2")
    assert not list(world.creature.memory.glob("skills/*/*"))


def test_a_procedure_that_failed_is_no_skill(world):
    failing = f"{STEPS} && false"
    world.run(wake=[bash(failing)])
    world.run(
        wake=[bash(failing)], dream=[lambda r: write_skill(shown(r, STEPS) + cite("e4", STEPS))]
    )
    assert "must have worked in two wakes" in world.results(Phase.DREAM)[-1]


@pytest.mark.parametrize(
    "file",
    [
        "---\nname: a\ndescription: Ship it: now\n---\nSteps",
        "---\nname: a\nDescription: 'Ship it: now'\nlicense: MIT\n---",
        "---\ndescription: >\n  Ship it:\n  now\n---\n\nSteps",
        "# Ship it: now\n\nSteps",
    ],
)
def test_a_description_is_found_however_it_is_written(file):
    assert skill_file.description(file) == "Ship it: now"


def test_a_skill_by_hand_is_the_operators_and_keeps_its_other_files(world):
    folder = world.creature.memory / "skills" / "ship"
    folder.mkdir(parents=True)
    text = "---\r\nname: ship\r\ndescription: Ship it\r\nlicense: MIT\r\n---\r\nSteps\r\n"
    (folder / "skill.md").write_bytes(text.encode("utf-16"))
    (folder / "run.sh").write_text("true")
    world.run(wake=[bash("true")], dream=[use("retire", id="ship", reason="Mine is better")])
    assert "(written by the operator) ship: Ship it" in world.requests()[-1].system
    assert "rests on the operator's words" in world.results(Phase.DREAM)[-1]
    assert "license: MIT" in (folder / "SKILL.md").read_text()
    world.cli("memory", "forget", "moth", "ship")
    assert [path.name for path in folder.iterdir()] == ["run.sh"]
    assert world.git("status", "--short") == ""


def test_rules_carry_counts_which_guide_the_choice_at_the_cap(world):
    def counted(rule, outcome):
        return lambda r: use("rule_outcome", id=rule, outcome=outcome, evidence=shown(r, "$ true"))

    world.configure(memory={"max_rules": 2})
    world.run(
        wake=[use("set_rule", text="Test first"), use("set_rule", text="Be brief"), bash("true")],
        dream=[counted("r1", "helped"), counted("r1", "helped"), counted("r2", "Broken")],
    )
    world.run(wake=[use("set_rule", text="Third"), bash("true")], dream=[counted("r1", "helped")])
    assert "helped 1, broken 0) Test first" in world.requests()[-1].system
    assert "helped least: r2 (helped 0, broken 1); r1" in world.results()[-2]
    assert world.log()[-2].refused[0].text == "Third"
    with world.curator() as curator:
        curator.undo("dream-1")
    assert [(rule.helped, rule.broken) for rule in world.memory().rules.values()] == [
        (1, 0),
        (0, 0),
    ]


def write_tidy(request, body):
    events = re.findall(r"(?m)^\[(e\d+)\].*\$ echo", "\n".join(request.results))
    evidence = [{"event": event, "quote": "it all went very well"} for event in events]
    return use("write_skill", name="Tidy up", description="Tidies", body=body, evidence=evidence)


def skill_from_two_wakes(world, *first, body="Sweep."):
    search = use("recall", query="went very well")
    for lines in ([], [search, lambda request: [*(f() for f in first), write_tidy(request, body)]]):
        world.run(wake=[bash("echo it all went very well")], dream=lines)


def test_a_skill_rests_on_the_commands_and_not_on_what_they_were_made_to_say(world):
    skill_from_two_wakes(world)
    skill = world.memory().skill("tidy-up")
    assert {citation.quote for citation in skill.evidence} == {"$ echo it all went very well"}


@pytest.mark.slow
def test_a_held_skill_does_not_come_back_beside_its_namesake(world):
    skill_from_two_wakes(world)
    world.run(wake=[[use("set_rule", text=f"Rule {n}") for n in range(4)]])
    drops = [partial(use, "drop_rule", id=f"r{n}", reason="Old.") for n in range(1, 5)]
    skill_from_two_wakes(world, partial(use, "retire", id="s1", reason="Old."), *drops, body="Mop.")
    memory = world.memory()
    assert [(s.id, s.author) for s in memory.skills.values()] == [("s2", "dream")]
    assert len(memory.held) == 4


@pytest.mark.slow
def test_a_skill_that_the_operator_deletes_during_a_dream_stays_deleted(world):
    def delete():
        (world.creature.memory / "skills/tidy-up/SKILL.md").unlink()
        return bash("true")

    skill_from_two_wakes(world)
    skill_from_two_wakes(world, delete, body="Mop.")
    assert world.memory().skills == {}
