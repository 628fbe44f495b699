"""Skills, and the counts that rules carry."""

import re

import pytest
import yaml

from orchestrator.home.events import Phase
from orchestrator.memory import skill_file
from orchestrator.model.script import use
from tests.world import bash, cite, shown

STEPS = "mkdir -p out && seq 3 | sort -r > out/list && wc -l out/list"
ABOUT = 'Build the list: use it when "out" is stale'


def write_skill(evidence, name="build-list"):
    body = f"1. Run `{STEPS}`"
    return use("write_skill", name=name, description=ABOUT, body=body, evidence=evidence)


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
