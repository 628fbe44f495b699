"""Reflection, and the pool of a group."""

import pytest

from orchestrator.journal.events import Kind, Phase
from orchestrator.life import death
from orchestrator.memory.entries import Tier
from orchestrator.model.fake.script import Failure, use
from tests.world import bash, observe, shown

SEEN = "something 2 was seen"
ADVICE = "Builds fail after upgrades. Rebuild first."


def learn(world, *tiers):
    start = len(world.texts())

    def facts(request):
        evidence = shown(request, SEEN)
        return [observe(f"Fact {start + n}", evidence, tier) for n, tier in enumerate(tiers, 1)]

    world.run(wake=[bash("echo some''thing $((1 + 1)) w''as s''een")], dream=[facts])


def insight(*sources, confidence=0.9, pattern="Builds fail after upgrades", **more):
    given = {"pattern": pattern, "advice": "Rebuild first", "sources": sources}
    return {**given, "confidence": confidence, **more}


def test_unsuitable_parts_are_dropped_and_the_share_is_tracked(world):
    learn(world, "YLW", "YLW", "GRN")
    result = world.reflect(
        insights=[
            insight("o1", "o2"),
            insight("o1", "o2", confidence=0.8),
            insight("o1", "o99", pattern="Unknown"),
            insight("o1", "o3", pattern="Passing"),
            insight("o1", "o1", pattern="Single"),
            insight("o1", "o2", pattern="Unsure", confidence=0.5),
            {"pattern": "No advice", "sources": ["o1", "o2"], "confidence": 1},
        ],
        upgrades=["nonsense"],
    )
    assert (result.proposed, len(result.dropped)) == (8, 7)
    assert f"(YLW, inferred from o1, o2, {world.clock.now().date()}) {ADVICE}" in world.prompt()
    assert world.texts()[:2] == ["Fact 1", "Fact 2"]
    many = [insight("o1", "o2", pattern=f"Pattern {n}") for n in range(6)]
    result = world.reflect(insights=[insight("o1", "o4", pattern="On an insight"), *many])
    assert [refusal.reason for refusal in result.dropped] == [
        "o4 is itself inferred.",
        "A reflection adds at most 5 insights.",
    ]
    dropped = world.json("status", "moth")["quality"]["reflection_dropped"]
    assert [(share["part"], share["whole"]) for share in dropped] == [(7, 8), (2, 7)]
    assert world.git("log", "-1", "--format=%an") == "reflection\n"


def test_a_contradiction_retires_one_side_and_the_operator_decides_about_red(world):
    learn(world, "YLW", "YLW", "RED")
    pairs = [{"keep": "o1", "retire": other, "reason": "Older."} for other in ("o2", "o3", "o1")]
    assert len(world.reflect(contradictions=pairs).dropped) == 1
    assert world.texts() == ["Fact 1", "Fact 3"]
    assert world.alerts() == ["held"]
    assert [hold["id"] for hold in world.json("memory", "held", "moth")] == ["o3"]
    world.cli("memory", "accept", "moth")
    assert world.texts() == ["Fact 1"]


def test_an_upgrade_replaces_a_yellow_and_stands_beside_a_red(world):
    learn(world, "YLW", "RED")
    upgrades = [{"id": f"o{n}", "when": f"When {n} is due,", "do": "test it"} for n in (1, 2, 2)]
    assert len(world.reflect(upgrades=upgrades).dropped) == 1
    assert world.texts() == ["Fact 2", "When 1 is due, test it.", "When 2 is due, test it."]
    assert "DOUBTFUL:" not in world.prompt()


@pytest.mark.slow
def test_a_group_shares_its_strongest_insights_while_their_sources_stand(world):
    world.configure(group="ops")
    learn(world, "YLW", "YLW", "YLW")
    result = world.reflect(
        insights=[
            insight("o1", "o2"),
            insight("o2", "o3", pattern="Second"),
            insight("o1", "o2", pattern="Private", share=False),
            insight("o1", "o2", pattern="Weaker", confidence=0.75),
        ]
    )
    assert result.shared == ["o4", "o5"]
    born = world.cli("spawn", "wren", "--purpose", "Sing", "--group", "ops").stdout
    assert "inherits 2 insights" in born
    moth = world.creature
    wren = world.home.creature("wren")
    loner = world.spawn("loner")

    def prompt(creature):
        world.creature = creature
        text = world.next_prompt().system
        world.creature = moth
        return text

    assert f"(inferred by moth, {world.clock.now().date()}) {ADVICE}" in prompt(wren)
    assert ADVICE not in prompt(loner)
    assert prompt(moth).count(ADVICE) == 1
    with world.curator() as curator:
        curator.forget(["o1"], "Wrong")
    assert "DOUBTFUL: it was drawn from o1" in world.prompt()
    assert [shared["entry"] for shared in world.json("pool", "list", "ops")] == ["o5"]

    world.creature = wren
    learn(world, "YLW", "YLW")
    assert world.reflect(insights=[insight("o1", "o2", pattern="second")]).shared == []
    death.destroy(moth, print)
    world.spawn("moth", group="ops")
    assert "inferred by moth (destroyed)" in prompt(moth)
    world.cli("pool", "remove", "ops", "1")
    assert "Second" not in prompt(moth)
    authors = world.git("-C", world.home.groups, "log", "--format=%an").splitlines()
    assert authors == ["operator", "operator", "night pass", "reflection", "operator"]


def test_a_pool_as_people_save_it_is_read_and_stays_within_its_share(world):
    world.configure(group="ops")
    (world.home.groups / "pools").mkdir(parents=True)
    lines = ["# Ours", "* Mind the", "  gap", "", "[wren:o3 2030-01-01] Sing softly"]
    lines += [f"- [wren:o{n} 2030-01-02] {'x' * 300}" for n in range(4, 4000)]
    (world.home.groups / "pools" / "ops.md").write_bytes("\r\n".join(lines).encode("utf-16"))
    with world.records() as records:
        first = [(shared.origin, shared.text) for shared in records.pool()[:2]]
    assert first == [("operator", "Mind the gap"), ("wren:o3", "Sing softly")]
    section = world.prompt().partition("## Shared")[2]
    assert "(from the operator) Mind the gap" in section
    assert len(section) < 2100


@pytest.mark.slow
def test_it_runs_weekly_with_ten_entries_and_something_new(world):
    def outcomes():
        return [event.data["outcome"] for event in world.events(Kind.REFLECTION_ENDED)]

    def add(*numbers):
        with world.curator() as curator:
            for number in numbers:
                curator.add(f"Fact {number}", Tier.YLW)

    world.script(wake=[use("sleep", seconds=30 * 86400)], reflection=[Failure(500)] * 13)
    add(*range(9))
    world.settle(days=8)
    assert outcomes() == []
    add(9)
    world.settle()
    assert outcomes() == ["failed"]
    world.settle(days=1)
    world.settle(days=8)
    assert outcomes() == ["failed", "unchanged"]
    add(10)
    world.settle()
    add(11)
    world.settle(days=6)
    assert len(outcomes()) == 3
    world.settle(days=1)
    assert len(outcomes()) == 4
    with world.records() as records:
        paid = records.index.ledger.totals(world.events()[0].at, world.clock.now())
    assert Phase.REFLECTION in [row["phase"] for row in paid]


@pytest.mark.slow
def test_an_edit_during_a_reflection_stands_and_a_failure_changes_nothing(world):
    assert "nothing to reflect on" in world.cli("reflect", "moth", status=1).stderr
    learn(world, "YLW", "YLW")

    def answer(_):
        file = world.creature.memory / "observations.md"
        file.write_text(file.read_text().replace("Fact 2", "Fact two"))
        pair = {"keep": "o1", "retire": "o2", "reason": "Older."}
        return use("finish_reflection", summary="Done.", contradictions=[pair])

    world.script(reflection=[answer, Failure(401)])
    assert "o2 has been retired or edited" in world.cli("reflect", "moth").stdout
    head = world.git("rev-parse", "HEAD")
    assert "changed nothing" in world.cli("reflect", "moth", status=1).stderr
    assert world.git("rev-parse", "HEAD") == head
    assert world.texts() == ["Fact 1", "Fact two"]


def test_what_the_operator_types_into_a_pool_is_theirs_and_is_not_dropped(world):
    (file := world.home.groups / "pools" / "ops.md").parent.mkdir(parents=True)
    aside = ["# - [wren:o4 2030-01-01] Not for now.", "<!-- Ask Ana -->"]
    lines = ["- [wren:o3 2030-01-01] Sing softly.", "Mind the gap", *aside, "- Go"]
    file.write_text("\n".join(lines))
    with world.records() as records:
        records.pools.take_out("ops", 3)
        assert [shared.origin for shared in records.pools.read("ops")] == ["wren:o3", "operator"]
    assert set(aside) < set(file.read_text().split("\n"))
