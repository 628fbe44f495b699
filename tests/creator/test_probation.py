"""Probation and rollback."""

import pytest

from orchestrator.creator import lineage, probation, review
from orchestrator.home.history import History
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import Failure, use
from tests.world import MAIN, bash, offer, saying, slow

IN_A_REAL_WORKSPACE = (
    "sed -i '/^wake = /i import os, time; os.path.exists(\"work\") and {}' main.py"
)
CRASHING = {"main.py": "1 / 0"}


def by_hand(world, *arguments):
    return world.git(
        "-c", "user.name=operator", "-c", "user.email=operator@example.org", *arguments
    )


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ("1 / 0", "ZeroDivisionError"),
        slow("time.sleep(99)", "silent"),
        slow('(receive(), send("sleep", seconds=9), sys.exit())', "without reading"),
    ],
    ids=["crashes", "hangs", "ignores the operator"],
)
def test_a_patch_that_fails_only_in_real_wakes_is_rolled_back_with_memory_kept(gnat, fault, told):
    gnat.configure(wake={"silence_seconds": 3})
    born = gnat.genome()
    gnat.approve(gnat.propose(IN_A_REAL_WORKSPACE.format(fault)))
    gnat.run(wake=[use("set_rule", text="Learned on probation"), bash("touch work")])
    assert gnat.json("status", "gnat")["probation_wakes_left"] == 2
    gnat.tell("Are you there?")
    gnat.run()
    assert (gnat.genome(), gnat.states()) == (born, ["rolled_back"])
    assert gnat.alerts() == ["proposal", "rollback"]
    assert gnat.git("status", "--short") == ""
    request = gnat.next_prompt()
    assert "Learned on probation" in request.system
    assert "Are you there?" in request.opening
    gnat.evaluate()
    opening = gnat.requests(Phase.CREATOR)[-1].opening
    assert told in opening.partition("p1, rolled back")[2].partition("#")[0]


@pytest.mark.slow
def test_outages_do_not_count_and_a_crash_after_probation_stays(gnat):
    gnat.configure(model={"retries": 0})
    gnat.approve(offer(gnat, {"main.py": f"import os; assert not os.path.exists('work')\n{MAIN}"}))
    for _ in range(3):
        with pytest.raises(Exception, match="did not answer"):
            gnat.run(wake=[Failure(529)])
    gnat.run(2)
    assert gnat.json("status", "gnat")["probation_wakes_left"] == 1
    gnat.run(2, wake=[bash("touch work")])
    assert (gnat.ending().data["outcome"], gnat.states()) == ("crashed", ["merged"])


@pytest.mark.slow
def test_rollback_by_hand_goes_to_the_last_good_genome_and_saves_edits_in_its_way(gnat):
    assert "born with" in gnat.cli("rollback", "gnat", status=1).stderr
    gnat.approve(offer(gnat, saying("Hum")))
    gnat.run(3)
    for name in "abc":
        gnat.approve(offer(gnat, {f"{name}.md": name}))
    gnat.cli("rollback", "gnat", "p4")
    assert gnat.states() == ["merged", "merged", "merged", "rolled_back"]
    (gnat.creature.root / "genome/a.md").write_text("Mine")
    saved = gnat.json("rollback", "gnat", "--why", "No use")["saved_edits"]
    assert (list(gnat.genome()), gnat.git("show", f"{saved}:genome/a.md")) == (["main.py"], "Mine")
    assert "No use" in gnat.proposals()[1].why
    gnat.cli("rollback", "gnat")
    assert gnat.states() == ["rolled_back"] * 4
    assert gnat.git("status", "--short") == ""


@pytest.mark.parametrize("undo", [("revert", "-m1", "--no-edit"), ("reset", "--hard")])
def test_what_the_operator_takes_back_with_git_is_rolled_back_and_never_returns(gnat, undo):
    gnat.configure(creator={"probation_wakes": 0})
    gnat.approve(offer(gnat, {"kept.md": "Kept"}))
    gnat.approve(offer(gnat, saying("Hum")))
    gnat.configure(creator={"probation_wakes": 3})
    by_hand(gnat, *undo, "HEAD" if "revert" in undo else "HEAD^")
    gnat.run(wake=[bash("kill -9 -1")])
    assert gnat.ending().data["outcome"] == "crashed"
    assert (gnat.genome()["main.py"], gnat.states()) == (MAIN, ["merged", "rolled_back"])
    assert "rollback" not in gnat.alerts()


@pytest.mark.parametrize("rejected", [False, True])
def test_what_the_operator_merges_with_git_is_on_probation_whatever_its_message(gnat, rejected):
    born = gnat.git("rev-parse", "HEAD").strip()
    proposal = offer(gnat, CRASHING, diagnosis=f"Returns to: {born}")
    if rejected:
        with gnat.records() as records:
            review.reject(records, proposal, "No")
    by_hand(gnat, "merge", "--ff-only", "proposal/p1")
    assert gnat.states() == ["merged"]
    gnat.run()
    assert (gnat.genome(), gnat.states()) == ({"main.py": MAIN}, ["rolled_back"])


def test_merges_that_were_noticed_together_are_rolled_back_together(gnat):
    for proposal in [offer(gnat, {f"{name}.md": name}) for name in "ab"]:
        by_hand(gnat, "merge", "--no-ff", "--no-edit", proposal.commit)
    gnat.roll_back("p1")
    assert (list(gnat.genome()), gnat.states()) == (["main.py"], ["rolled_back"] * 2)


def test_a_merge_stays_merged_when_only_a_later_commit_is_rolled_back(gnat):
    gnat.configure(creator={"probation_wakes": 0})
    by_hand(gnat, "merge", "--no-ff", "--no-edit", offer(gnat, {"a.md": "a"}).commit)
    with gnat.records() as records:
        probation.wakes_left(records)
    (gnat.creature.root / "genome/a.md").write_text("b")
    by_hand(gnat, "commit", "--all", "--message=Mine")
    gnat.roll_back()
    assert (gnat.genome()["a.md"], gnat.states()) == ("a", ["merged"])


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    "step", ["_write_commit", "_bring_up_to_date", "_mark_written", "last_change"]
)
def test_a_merge_and_a_rollback_cut_off_at_any_step_are_whole_or_absent(gnat, monkeypatch, step):
    def cut_off(work):
        def die(*_):
            raise Killed

        with monkeypatch.context() as patched, pytest.raises(Killed):
            patched.setattr(History, step, die)
            work()

    def enforce():
        with gnat.records() as records:
            probation.enforce(records)

    proposal = offer(gnat, {**CRASHING, "more.md": "x"})
    cut_off(lambda: gnat.approve(proposal))
    if step == "_write_commit":
        assert (gnat.states(), len(gnat.genome())) == (["pending"], 1)
        gnat.approve(proposal)
    assert (gnat.states(), gnat.git("status", "--short")) == (["merged"], "")
    with monkeypatch.context() as patched:
        patched.setattr(probation, "enforce", lambda _: None)
        gnat.run()
    cut_off(enforce)
    gnat.run()
    assert (gnat.ending().data["outcome"], gnat.states()) == ("slept", ["rolled_back"])
    assert (gnat.git("status", "--short"), len(gnat.events(Kind.GENOME))) == ("", 2)
    with gnat.records() as records, records.history.exclusive():
        assert len(lineage.generations_in_force(records)) == 1
