"""Reviewing and merging a proposal."""

import os
import pty
import subprocess
import sys

import pytest

from orchestrator.creator import review
from orchestrator.journal.events import Phase
from tests.world import MAIN, bash, offer, saying

HUM = "sed -i 's/You are a creature/Hum. &/' main.py"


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


@pytest.mark.slow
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
    shown = offer(gnat, saying("Hum"))
    other = offer(gnat, saying("Unseen"))
    gnat.git("update-ref", "refs/heads/proposal/p1", other.commit)
    gnat.cli("approve", "gnat", "p1", "--yes")
    assert gnat.git("rev-parse", "HEAD^2").strip() == shown.commit
    assert "Unseen" not in gnat.genome()["main.py"]


@pytest.mark.slow
def test_an_overlap_goes_stale_and_others_are_gated_again_together(gnat):
    for files in (saying("Hum"), saying("Whistle"), {"notes.md": "Notes"}):
        offer(gnat, files)
    gnat.cli("approve", "gnat", "1", "--yes")
    assert "gate runs again" in gnat.cli("approve", "gnat", "p3", "--yes").stderr
    assert gnat.states() == ["merged", "stale", "merged"]


def test_two_patches_that_are_unfit_only_together_are_not_both_merged(gnat):
    first = offer(gnat, {"notes.md": "a"})
    second = offer(gnat, {"Notes.md": "b"})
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


@pytest.mark.slow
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


def test_a_proposal_that_undoes_another_is_a_change_like_any_other(gnat):
    gnat.approve(offer(gnat, saying("Hum")))
    gnat.approve(offer(gnat, {"main.py": MAIN}))
    gnat.roll_back("p2")
    assert (gnat.genome(), gnat.states()) == (saying("Hum"), ["merged", "rolled_back"])


def test_a_proposal_whose_files_were_refused_has_no_patch_to_print(gnat):
    offer(gnat, {})
    assert "has no diff" in gnat.cli("review", "gnat", "p1", "--patch", status=1).stderr


def test_a_damaged_creature_hides_no_others_proposals(gnat):
    offer(gnat, saying("Hum"))
    gnat.home.creature("moth").journal.write_bytes(b"")
    listed = gnat.cli("proposals")
    assert "p1" in listed.stdout
    assert "moth/journal.db" in listed.stderr
    assert "moth/journal.db" in gnat.cli("proposals", "moth", status=1).stderr
