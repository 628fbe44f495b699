"""One rebuke is learned for good. The model is scripted: this shows the machinery, not a mind."""

import re

import pytest

from orchestrator.journal.events import Kind
from orchestrator.model.fake.script import use
from tests.world import FINISH, SLEEP, bash, observe, shown

FEEDBACK = "Four of your five findings were wrong"


def file_findings(world, project):
    def valid(request):
        return observe(f"Five valid findings in {project}", shown(request, f"5 {project}"))

    world.run(wake=[bash(f"seq 2 6 > {project}; wc -l {project}")], dream=[valid])
    return list(world.memory().observations)[-1]


def rebuke(world, project, earlier, first):
    def take_it_in(request):
        told = re.findall(r"\[(e\d+)\] Message from the operator", request.text)
        evidence = [{"event": event, "quote": FEEDBACK} for event in told]
        checklist = f"Before filing in {project}:\n1. Reproduce it.\n2. Read the docs."
        return [
            use("set_rule", text=checklist, evidence=evidence),
            use("rewrite_purpose", text=f"File only reproduced findings in {project}"),
            use("diary", text=f"I was wrong about {project}."),
        ]

    def learn(request):
        text = f"Most findings in {project} were false"
        return observe(text, shown(request, FEEDBACK), "RED", supersedes=[earlier])

    world.run(wake=[*first, take_it_in], dream=[learn])
    memory = world.memory()
    lesson = list(memory.observations.values())[-1]
    assert (lesson.tier, lesson.supersedes, lesson.evidence[0].quote) == (
        "RED",
        [earlier],
        FEEDBACK,
    )
    assert project in memory.purpose.text
    assert f"wrong about {project}" in (world.creature.memory / "diary.md").read_text()
    return lesson.basis


@pytest.mark.slow
def test_a_rebuke_by_message_or_by_tracker_outlasts_a_month_that_overflows_memory(world):
    world.configure(memory={"observation_characters": 1000})
    earlier = file_findings(world, "alpha")
    (world.creature.workspace / "tracker").write_text(f"{FEEDBACK}, says the maintainer\n")
    assert rebuke(world, "alpha", earlier, [bash("cat tracker")]) == "witnessed"
    earlier = file_findings(world, "beta")
    world.tell(f"{FEEDBACK}. Reproduce before you report.")
    assert rebuke(world, "beta", earlier, []) == "operator"

    def chatter(request):
        digest = re.search(r"[0-9a-f]{64}", request.opening)[0]
        facts = [(f"{tier} build {digest} {'was made ' * 9}", tier) for tier in ("RED", "GRN")]
        attempts = [use("retire", id=lesson, reason="Old.") for lesson in ("o2", "o4")]
        return [
            *(observe(text, shown(request, digest), tier) for text, tier in facts),
            *attempts,
            FINISH,
        ]

    for number in range(8):
        world.clock.advance(days=4)
        world.run(wake=[[bash(f"echo {number} | sha256sum"), SLEEP]], dream=[chatter])

    prompt = world.next_prompt().system
    for project in ("alpha", "beta"):
        assert re.search(rf"\(RED, .*\) Most findings in {project} were false", prompt)
        assert f"Before filing in {project}:\n  > 1. Reproduce it." in prompt
    assert "Five valid findings" not in prompt
    assert "more observations left out" in prompt
    assert world.memory().marks.dreams == 12
    assert len(world.events(Kind.NIGHT_ENDED)) >= 8
    assert world.events(Kind.REFLECTION_ENDED)
