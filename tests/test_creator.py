"""Evaluation, the gate, review and merge."""

from dataclasses import asdict

import pytest

from orchestrator.creator import proposals
from orchestrator.errors import TorporError
from orchestrator.home.events import Kind, Phase
from orchestrator.model.script import Failure, use
from tests.world import SLEEP, bash

PROMPT_PATCH = "echo 'Hum while you work.' >> prompt.md"


def propose(world, *commands, title="Improve"):
    world.configure(creator={"every": 1})
    edits = [bash(f"cd /creature/genome && {command}") for command in commands]
    finish = use("finish_evaluation", title=title, diagnosis="It kept failing.")
    world.run(wake=[bash("true"), SLEEP], creator=[*edits, finish])
    with world.records() as records:
        return asdict(proposals.proposals(records)[-1])


def test_the_creator_comes_after_every_fifth_dream_and_may_change_nothing(world):
    world.run(6, wake=[SLEEP] + [bash("echo busy"), SLEEP] * 5)
    assert [e.wake for e in world.events(Kind.EVALUATION_ENDED)] == [6]
    assert world.events(Kind.EVALUATION_ENDED)[0].data["outcome"] == "unchanged"
    world.run(wake=[bash("true")])
    (request,) = world.requests(Phase.CREATOR)
    for part in ("Dream 5", "Wake 6, events", "mind.py"):
        assert part in request.opening
    assert "100 turns" in request.system
    assert world.json("proposals") == []


def test_nothing_reaches_the_genome_before_approval_and_the_next_wake_runs_it(world, backend):
    proposal = propose(world, PROMPT_PATCH, "rm /creature/workspace/.home -r")
    assert proposal["state"] == "pending"
    assert [check["name"] for check in proposal["gate"]] == [
        "files",
        "compiles",
        "tests",
        "rehearsal",
    ]
    assert (world.creature.workspace / ".home").exists()
    assert world.memory().rules == {}

    shown = world.cli("review", "moth", stdin="\n", FORCE_COLOR="1", TERM="xterm").stdout
    for part in ("It kept failing.", "rehearsal", "\x1b[32m+Hum while you work."):
        assert part in shown
    world.cli("approve", "moth", "p1", stdin="n\n", status=1)
    world.cli("approve", "moth", "p1", status=1)
    assert (
        "Hum"
        not in world.next_prompt().system + (world.creature.root / "genome/prompt.md").read_text()
    )

    world.cli("review", "moth", stdin="a\n")
    assert world.git("log", "-2", "--format=%an %s", "HEAD^2").startswith("Creator Improve")
    assert "Hum while you work." in world.next_prompt().system
    assert world.git("status", "--short") == ""
    assert "already merged" in world.cli("approve", "moth", "p1", "--yes", status=1).stderr
    assert world.containers() == []


def test_the_creator_reads_why_a_proposal_was_rejected(world):
    propose(world, PROMPT_PATCH)
    assert "Say why" in world.cli("reject", "moth", "p1", "--why", " ", status=1).stderr
    world.cli("reject", "moth", "p1", "--why", "Humming costs tokens.")
    world.run(wake=[bash("true")])
    assert "p1, rejected" in world.requests(Phase.CREATOR)[-1].opening
    assert "Humming costs tokens." in world.requests(Phase.CREATOR)[-1].opening


@pytest.mark.parametrize(
    ("command", "check", "detail"),
    [
        ("ln -s /etc/passwd link.py", "files", "link or a special file"),
        ("mkfifo pipe.py", "files", "link or a special file"),
        ("mkdir .git && echo x > .git/config", "files", ".git/config is not allowed"),
        ("echo '* filter=x' > .gitattributes", "files", ".gitattributes is not allowed"),
        ("printf 'a\\0b' > data.txt", "files", "not UTF-8 text"),
        ("echo '# coding: utf-7' > hidden.py", "files", "not UTF-8 text"),
        ("head -c 2M /dev/zero > big.txt", "files", "over its limit"),
        ("printf '# note\\rimport os' >> main.py", "files", "carriage return"),
        ("rm -r *", "files", "no main.py"),
        ("echo 'def (' >> pacing.py", "compiles", "SyntaxError"),
        ("sed -i 's/SHOWN = 6000/SHOWN = 6000; raise OSError/' shell.py", "tests", "OSError"),
        ("rm tests/test_*", "tests", "test"),
        ("sed -i '1a import os; os._exit(0)' mind.py", "tests", "No test ran"),
        ('sed -i \'1a open("{canary}", "w")\' main.py', "rehearsal", "FileNotFoundError"),
        (
            'sed -i \'s/^    Mind(/    shell.environment["PATH"] = ""\\n&/\' main.py',
            "rehearsal",
            "true output",
        ),
    ],
    ids=range(15),
)
def test_a_bad_patch_fails_the_gate_and_cannot_be_approved(world, tmp_path, command, check, detail):
    proposal = propose(world, command.format(canary=tmp_path / "canary"))
    assert proposal["state"] == "failed"
    assert (proposal["gate"][-1]["name"], proposal["gate"][-1]["passed"]) == (check, False)
    assert detail.lower() in proposal["gate"][-1]["detail"].lower()
    with world.records() as records, pytest.raises(TorporError, match="failed the gate"):
        proposals.approve(records, proposals.find(records, "p1"), pytest.fail)
    assert not (tmp_path / "canary").exists()


def test_gutted_tests_and_hidden_characters_are_shown_plainly(world):
    hidden = r"printf '# \xe2\x80\xae\x1b[2K[red]\rx = 1\n' >> prompt.md"
    propose(world, "rm tests/test_shell.py", hidden, title="Tidy\x1b[2J")
    shown = world.cli("review", "moth", "p1").stdout
    assert "It removes tests: test_a_background_job" in shown
    assert r"+# \u202e\x1b[2K[red]\rx = 1" in shown
    assert "\x1b" not in shown + world.cli("proposals").stdout


def test_the_creator_can_try_the_gate_and_mend_its_patch(world):
    world.configure(creator={"every": 1})
    edits = [bash("echo 'x = (' > ../genome/extra.py"), bash("echo ')' >> ../genome/extra.py")]
    world.run(wake=[bash("true")], creator=[edits[0], use("run_gate"), edits[1]])
    assert "compiles: FAILED" in world.results(Phase.CREATOR)[1]
    assert world.json("proposals")[0]["state"] == "pending"


def test_an_overlap_goes_stale_others_still_merge_and_three_pause_the_creator(world):
    for command in (PROMPT_PATCH, "echo Whistle. >> prompt.md", "echo '# note' >> pacing.py"):
        propose(world, command)
    world.run(wake=[bash("true")])
    assert len(world.events(Kind.EVALUATION_STARTED)) == 3
    world.cli("approve", "moth", "1", "--yes")
    assert "gate runs again" in world.cli("approve", "moth", "p3", "--yes").stderr
    assert [p["state"] for p in world.json("proposals")] == ["merged", "stale", "merged"]


def test_a_merge_does_not_overwrite_the_operators_edit(world):
    propose(world, PROMPT_PATCH)
    (world.creature.root / "genome/prompt.md").write_text("Mine.")
    assert "overwrite your edit" in world.cli("approve", "moth", "p1", "--yes", status=1).stderr
    assert (world.creature.root / "genome/prompt.md").read_text() == "Mine."
    assert "Mine." not in world.next_prompt().system


def test_an_evaluation_that_the_provider_cut_short_stays_due(world):
    world.configure(creator={"every": 1}, model={"retries": 0})
    world.run(2, wake=[bash("true")], creator=[Failure(500)])
    outcomes = [event.data["outcome"] for event in world.events(Kind.EVALUATION_ENDED)]
    assert outcomes == ["postponed", "unchanged"]
