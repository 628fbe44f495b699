"""Review, merge, probation and rollback."""

import os
import pty
import subprocess
import sys

import pytest

from orchestrator.creator import lineage, probation, review
from orchestrator.home.history import History
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import Failure, use
from tests.world import MAIN, as_gnat, bash, offer, saying

HUM = "sed -i 's/You are a creature/Hum. &/' main.py"
IN_A_REAL_WORKSPACE = (
    "sed -i '/^wake = /i import os, time; os.path.exists(\"work\") and {}' main.py"
)
CRASHING = {"main.py": "1 / 0"}


def by_hand(world, *arguments):
    return world.git(
        "-c", "user.name=operator", "-c", "user.email=operator@example.org", *arguments
    )


def roll_back(world, before=None):
    with world.records() as records:
        return probation.roll_back(records, before, "")


@pytest.fixture
def gnat(world):
    return as_gnat(world)


def test_nothing_reaches_the_genome_before_approval_and_the_next_wake_runs_it(world, backend):
    world.run(wake=[bash("true")])
    world.propose("echo 'Hum while you work.' >> prompt.md", "rm /creature/workspace/.home -r")
    assert (world.creature.workspace / ".home").exists()
    assert world.memory().rules == {}

    shown = world.cli("review", "moth", stdin="\n", FORCE_COLOR="1", TERM="xterm").stdout
    for part in (
        "It kept failing.",
        "quotes no event",
        "rehearsal",
        "\x1b[32m+Hum while you work.",
    ):
        assert part in shown
    world.cli("approve", "moth", "p1", stdin="n\n", status=1)
    world.cli("approve", "moth", "p1", status=1)
    on_disk = (world.creature.root / "genome/prompt.md").read_text()
    assert "Hum" not in world.next_prompt().system + on_disk

    world.cli("review", "moth", stdin="a\n")
    assert world.git("log", "-2", "--format=%an %s", "HEAD^2").startswith("Creator Improve")
    assert "Hum while you work." in world.next_prompt().system
    assert world.git("status", "--short") == ""
    assert "already merged" in world.cli("approve", "moth", "p1", "--yes", status=1).stderr
    assert world.containers() == []


def test_on_a_terminal_the_whole_review_goes_through_the_pager(gnat, tmp_path):
    offer(gnat, saying("Hum"))
    variables = {
        "TORPOR_HOME": str(gnat.home.root),
        "TERM": "xterm",
        "PAGER": f"cat > {tmp_path}/page",
    }
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\n")
    command = [sys.executable, "-m", "orchestrator", "review"]
    subprocess.run(command, env=os.environ | variables, stdin=terminal, stdout=terminal, check=True)
    page = (tmp_path / "page").read_text()
    places = [
        page.index(part) for part in ("Improve", "kept failing", "rehearsal", "\x1b[32m+SYSTEM")
    ]
    assert places == sorted(places)


def test_hidden_characters_are_shown_and_the_patch_still_applies(gnat):
    hidden = r"printf '\xe2\x80\xae\x1b[2K[red]<b>\rx' > notes.md"
    gnat.propose(hidden, HUM, title="Tidy\x1b[2J")
    shown = gnat.cli("review", "gnat", "p1").stdout
    assert r"+\u202e\x1b[2K[red]<b>\rx" in shown
    assert (
        "\x1b" not in shown + gnat.cli("proposals").stdout + gnat.cli("evaluations", "gnat").stdout
    )
    patch = gnat.start("review", "gnat", "p1", "--patch").stdout.buffer.read()
    subprocess.run(["git", "apply"], input=patch, cwd=gnat.creature.root, check=True)
    assert (
        gnat.creature.root / "genome/notes.md"
    ).read_bytes() == "\u202e\x1b[2K[red]<b>\rx".encode()


def test_approval_covers_the_commit_that_was_shown_whatever_became_of_its_branch(gnat):
    shown, other = offer(gnat, saying("Hum")), offer(gnat, saying("Unseen"))
    gnat.git("update-ref", "refs/heads/proposal/p1", other.commit)
    gnat.cli("approve", "gnat", "p1", "--yes")
    assert gnat.git("rev-parse", "HEAD^2").strip() == shown.commit
    assert "Unseen" not in gnat.genome()["main.py"]


def test_an_overlap_goes_stale_and_others_are_gated_again_together(gnat):
    for files in (saying("Hum"), saying("Whistle"), {"notes.md": "Notes"}):
        offer(gnat, files)
    gnat.cli("approve", "gnat", "1", "--yes")
    assert "gate runs again" in gnat.cli("approve", "gnat", "p3", "--yes").stderr
    assert gnat.states() == ["merged", "stale", "merged"]


def test_two_patches_that_are_unfit_only_together_are_not_both_merged(gnat):
    first, second = offer(gnat, {"notes.md": "a"}), offer(gnat, {"Notes.md": "b"})
    gnat.approve(first)
    with pytest.raises(review.CannotMerge, match="fails the gate's `files`"):
        gnat.approve(second)


def test_the_creator_reads_the_reasons_and_cannot_repeat_itself(gnat):
    offer(gnat, saying("Hum"))
    assert "Say why" in gnat.cli("reject", "gnat", "p1", "--why", " ", status=1).stderr
    gnat.cli("reject", "gnat", "p1", "--why", "Humming costs tokens.")
    assert gnat.propose(HUM).gate[0].detail == "It repeats p1, which is rejected."
    gnat.evaluate()
    opening = gnat.requests(Phase.CREATOR)[-1].opening
    assert "p1, rejected: Improve (main.py)\n  The operator's reason: Humming costs" in opening
    assert "p2, failed: Improve (main.py)\n  The gate: `files`" in opening


def test_sending_back_makes_the_creator_due_once_with_the_comment_and_the_diff(gnat):
    gnat.settle()
    offer(gnat, saying("Hum"))
    gnat.cli("review", "gnat", stdin="s\nWhistle instead.\n")
    assert gnat.settle(minutes=30) == 1
    gnat.settle(minutes=1)
    (again,) = gnat.requests(Phase.CREATOR)
    assert "> Whistle instead." in again.opening
    assert '+SYSTEM = "Hum. You are' in again.opening


def test_an_edit_is_a_new_proposal_that_the_gate_runs_again(gnat):
    def edit(proposal, editor, **more):
        return gnat.cli("edit", "gnat", proposal, VISUAL="", EDITOR=editor, **more)

    offer(gnat, saying("Hum"))
    assert "nothing was done" in edit("p1", "false", status=1).stderr
    assert "changed nothing" in edit("p1", "true").stderr
    assert "FAILED  compiles" in edit("p1", "sed -i 's/Hum/\"Whistle/'").stdout
    assert gnat.states() == ["pending", "failed"]
    edit("p2", r"""sed -i 's/""Whistle/"Whistle/; s/$/\r/'""", stdin="a\n")
    assert gnat.states() == ["stale", "failed", "merged"]
    assert gnat.git("log", "-1", "--format=%an", "HEAD^2") == "operator\n"
    assert gnat.next_prompt().system.startswith("Whistle. You are")


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("time.sleep(99)", "silent"),
        ('(receive(), send("sleep", seconds=9), sys.exit())', "without reading"),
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
    roll_back(gnat, "p1")
    assert (list(gnat.genome()), gnat.states()) == (["main.py"], ["rolled_back"] * 2)


def test_a_merge_stays_merged_when_only_a_later_commit_is_rolled_back(gnat):
    gnat.configure(creator={"probation_wakes": 0})
    by_hand(gnat, "merge", "--no-ff", "--no-edit", offer(gnat, {"a.md": "a"}).commit)
    with gnat.records() as records:
        probation.wakes_left(records)
    (gnat.creature.root / "genome/a.md").write_text("b")
    by_hand(gnat, "commit", "--all", "--message=Mine")
    roll_back(gnat)
    assert (gnat.genome()["a.md"], gnat.states()) == ("a", ["merged"])


def test_a_proposal_that_undoes_another_is_a_change_like_any_other(gnat):
    gnat.approve(offer(gnat, saying("Hum")))
    gnat.approve(offer(gnat, {"main.py": MAIN}))
    roll_back(gnat, "p2")
    assert (gnat.genome(), gnat.states()) == (saying("Hum"), ["merged", "rolled_back"])


def test_a_proposal_whose_files_were_refused_has_no_patch_to_print(gnat):
    offer(gnat, {})
    assert "has no diff" in gnat.cli("review", "gnat", "p1", "--patch", status=1).stderr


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
        assert len(lineage.standing(records)) == 1
