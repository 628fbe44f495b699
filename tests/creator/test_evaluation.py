"""Evaluations: what the Creator is told, and what it may do."""

import re

import pytest

from orchestrator.creator import evaluation
from orchestrator.creator.gate import Gate
from orchestrator.creator.proposals import propose
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import Failure, use
from orchestrator.sandbox.protocol import SandboxUnavailable
from tests.world import SLEEP, as_gnat, bash, cite, last_result, observe, offer, shown


def finish(diagnosis="It keeps failing.", **more):
    return use("finish_evaluation", title="Mend it", diagnosis=diagnosis, **more)


def test_the_creator_comes_after_every_fifth_dream_and_may_change_nothing(world):
    world.run(6, wake=[SLEEP] + [bash("echo busy"), SLEEP] * 5)
    assert [e.wake for e in world.events(Kind.EVALUATION_ENDED)] == [6]
    world.run(wake=[bash("true")])
    (request,) = world.requests(Phase.CREATOR)
    for part in ("Dream 5", "Wake 6, events", "mind.py"):
        assert part in request.opening
    assert "100 turns" in request.system
    assert world.json("proposals") == []
    (logged,) = world.json("evaluations", "moth")
    assert (logged["outcome"], logged["diagnosis"]) == ("unchanged", "All is well.")


@pytest.mark.slow
def test_the_figures_show_how_things_moved_since_the_last_merge(world):
    def judged(request):
        evidence = last_result(request, "42000")
        return [
            use("verdict", claim="It works", verdict="refuted", evidence=evidence),
            use("rule_outcome", id="r1", outcome="broken", evidence=shown(request, "$ ls nothing")),
        ]

    world.configure(wake={"sleep_at": 4, "warn_at": 3})
    failing = bash("ls nothing")
    world.run(
        wake=[use("set_rule", text="Look first"), failing, failing, bash("true")],
        dream=[bash("expr 6 '*' 7000"), judged],
    )
    world.evaluate()
    world.approve(offer(world, {"notes.md": "Hum."}))
    world.run(wake=[bash("true")])
    (before,) = world.requests(Phase.CREATOR)
    assert re.search(r"- \$ ls nothing \(e\d+, e\d+\)", before.opening)
    world.cli("evaluate", "moth", "Did it", "help?")
    opening = world.requests(Phase.CREATOR)[-1].opening
    rows = world.json("metrics", "moth")
    for line in (
        "# The operator asks\n\n> Did it help?",
        "| | before the change | since |",
        "| failed commands | 2 of 3 | 0 of 1 |",
        "| repeated commands | 1 of 3 | 0 of 1 |",
        "| forced sleeps | 1 | 0 |",
        "| claims that dreams refuted | 1 | 0 |",
        "| rules broken | 1 | 0 |",
        f"| cost per wake | ${rows[0]['cost_usd']:.4f} | ${rows[1]['cost_usd']:.4f} |",
    ):
        assert line in opening
    assert rows[0]["cost_usd"] == round(world.events(Kind.WAKE_ENDED)[0].data["cost_usd"], 6) > 0


def test_a_diagnosis_is_checked_and_memory_may_be_the_remedy(world):
    world.run(wake=[bash("ls nothing")])
    real = cite(world.events(Kind.ACTION)[0].label, "No such file or directory")
    result = world.evaluate(
        use("recall", query="nothing"),
        [use("set_rule", text="Look before you list"), observe("It is not there", real)],
        observe("Invented", cite("e2", "never said this at all")),
        finish(evidence=cite(real[0]["event"], "Permission denied, it said")),
        finish("See e9999."),
        finish(evidence=real),
    )
    results = world.results(Phase.CREATOR)
    assert real[0]["event"] in results[0]
    assert "does not contain" in results[-2]
    assert "names e9999, and there is no such event" in results[-1]
    assert (result.outcome, result.evidence[0].basis) == ("changed", "witnessed")
    assert "(set by the Creator" in world.prompt()
    assert [refusal.text for refusal in world.log()[-1].refused] == ["Invented"]
    world.cli("memory", "undo", "moth", "creator-1")
    assert world.texts() == []


def test_a_failed_evaluation_is_logged_and_changes_no_memory(world):
    world.configure(creator={"turns": 1})
    world.script(creator=[use("set_rule", text="Half done")])
    assert "came to nothing" in world.cli("evaluate", "moth", status=1).stderr
    assert world.memory().rules == {}
    assert [logged["outcome"] for logged in world.json("evaluations", "moth")] == ["failed"]


@pytest.mark.slow
def test_the_creator_can_try_the_gate_and_mend_its_patch(world):
    as_gnat(world)
    edits = [bash("echo 'x = (' > ../genome/extra.py"), bash("echo ')' >> ../genome/extra.py")]
    world.evaluate(edits[0], use("run_gate"), edits[1])
    assert "compiles: FAILED" in world.results(Phase.CREATOR)[1]
    assert world.states() == ["pending"]


def test_an_evaluation_that_the_provider_cut_short_stays_due(world):
    world.configure(creator={"every": 1}, model={"retries": 0})
    world.run(2, wake=[bash("true")], creator=[Failure(500)])
    outcomes = [event.data["outcome"] for event in world.events(Kind.EVALUATION_ENDED)]
    assert outcomes == ["postponed", "unchanged"]


def test_an_evaluation_that_the_engine_cut_short_is_logged_with_its_cost(world, monkeypatch):
    def stopped(*_):
        raise SandboxUnavailable("The engine stopped.")

    monkeypatch.setattr(Gate, "__call__", stopped)
    with pytest.raises(SandboxUnavailable):
        world.propose("echo x > notes.md")
    (ended,) = world.events(Kind.EVALUATION_ENDED)
    assert (ended.data["outcome"], ended.text) == ("postponed", "The engine stopped.")
    assert ended.data["cost_usd"] > 0


@pytest.mark.slow
def test_an_evaluation_that_was_killed_once_it_had_proposed_is_not_repeated(world, monkeypatch):
    def propose_and_die(*arguments):
        propose(*arguments)
        raise SystemExit

    as_gnat(world)
    world.configure(creator={"every": 1})
    monkeypatch.setattr(evaluation, "propose", propose_and_die)
    with pytest.raises(SystemExit):
        world.run(wake=[bash("true")], creator=[[bash("echo x > ../genome/notes.md"), finish()]])
    world.run()
    assert len(world.events(Kind.EVALUATION_STARTED)) == 1
    (ended,) = world.events(Kind.EVALUATION_ENDED)
    assert (ended.data["proposal"], ended.text) == ("p1", "Mend it\n\nIt keeps failing.")
    assert ended.data["cost_usd"] > 0


@pytest.mark.slow
def test_six_deep_sleeps_with_nobody_reviewing_leave_three_proposals(world):
    as_gnat(world)
    world.configure(creator={"every": 1})
    patches = [[bash(f"echo {n} > ../genome/{n}.md"), finish()] for n in range(6)]
    world.run(6, wake=[[bash("true"), SLEEP]] * 6, creator=patches)
    assert world.states() == ["pending"] * 3
    assert len(world.events(Kind.EVALUATION_STARTED)) == 3
    assert "paused, with 3 proposals" in world.cli("evaluate", "gnat", status=1).stderr


def test_a_patch_cannot_carry_a_secret_into_the_history(world):
    world.secret("a-token-of-the-operators", env="TOKEN")
    world.run(wake=[bash("echo $TOKEN > kept")])
    proposal = world.propose("cp ../workspace/kept notes.txt")
    assert (proposal.commit, proposal.gate[0].detail) == (
        None,
        "It holds one of the operator's secrets.",
    )
