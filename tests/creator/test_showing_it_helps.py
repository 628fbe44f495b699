"""The Creator's own task, trials of picked tasks and with memory, and figures after a merge."""

import pytest
from pydantic import ValidationError

from orchestrator.creator import policy
from orchestrator.creator.own_task import OwnTask
from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import turn, use
from tests.world import FAITHFUL, SLEEP, as_gnat, bash, offer, one_line, saying

OWN_TASK = {
    "purpose": "A task: write the total.",
    "files": [{"path": "in/lines", "text": "a\nb\n"}],
    "check": "grep -qx 2 total",
}


@pytest.fixture
def gnat(world):
    """Its model solves a task if its prompt says Count, unless it also says Idle."""
    as_gnat(world)
    world.configure(trial={"runs": 1})
    usual = world.model.script

    def script(request):
        if "A task:" not in request.system:
            return usual(request)
        able = "Count." in request.system and "Idle." not in request.system
        return turn(bash("wc -l < in/lines > total") if able and request.is_first else SLEEP)

    world.model.script = script
    return world


def propose(world, word, **more):
    edit = bash(f"sed -i 's/You are a creature/{word}. &/' /creature/genome/main.py")
    world.script(reader=[FAITHFUL])
    world.evaluate([edit, use("finish_evaluation", title="Improve", diagnosis="It fails.", **more)])
    return world.proposals()[-1]


def objection(world):
    with world.records() as records:
        return policy.why_not_merged(records, world.proposals()[-1])


@pytest.mark.parametrize("path", ["../out", "/etc/passwd", "", "in/lines/below"])
def test_a_file_of_the_creators_task_must_fit_in_the_workspace(path):
    files = [*OWN_TASK["files"], {"path": path, "text": ""}]
    with pytest.raises(ValidationError, match=r"not inside the workspace|is a file too"):
        OwnTask.model_validate({**OWN_TASK, "files": files})


@pytest.mark.slow
def test_its_own_task_is_run_and_labelled_and_the_figures_follow_the_merge(gnat):
    gnat.configure(creator={"merge": "trials", "every": 50})
    gnat.run(wake=[[bash("false"), bash("exit 2")]])
    proposal = propose(gnat, "Count", task=OWN_TASK, aims=["failed_commands"])
    (task,) = proposal.own_trial.tasks
    assert (task.runs, task.present.successes, task.patched.successes) == (1, 0, 1)
    assert (proposal.state, proposal.trial) == ("pending", None)
    shown = gnat.cli("review", "gnat", "p1").stdout
    for part in ("The Creator's own task", "> grep -qx 2 total", "patched  1 of 1", "did better"):
        assert part in shown

    gnat.approve(proposal)
    gnat.run(2, wake=[bash("false")])
    assert "2 of the 3 wakes" in gnat.cli("genome", "log", "gnat").stdout
    gnat.run()
    gnat.approve(offer(gnat, {"notes.md": "Another change"}))
    gnat.run(wake=[bash("false")])
    for command in (("review", "gnat", "p1"), ("genome", "log", "gnat")):
        assert "failed commands: 2.00 → 0.33 a wake" in gnat.cli(*command).stdout
    effect = gnat.json("genome", "log", "gnat")[1]["effect"]
    assert (effect["wakes_before"], effect["wakes_after"], len(effect["movements"])) == (1, 3, 1)
    gnat.evaluate()
    assert "2.00 → 0.33" in gnat.requests(Phase.CREATOR)[-1].opening


@pytest.mark.slow
def test_a_patch_that_does_worse_on_its_own_task_is_merged_by_no_policy(gnat):
    gnat.configure(creator={"merge": "gate"})
    gnat.handle.memory.add("Count.")
    proposal = propose(gnat, "Idle", task={**OWN_TASK, "with_memory": True})
    assert proposal.state == "pending"
    assert objection(gnat) == "It did worse on the Creator's own task."
    assert "did not reproduce" in gnat.handle.proposals.review("p1").own_task_remark


@pytest.mark.slow
def test_a_trial_takes_picked_tasks_and_a_copy_of_memory_that_it_cannot_change(gnat):
    gnat.configure(creator={"merge": "trials"})
    gnat.home.tasks.mkdir()
    for name in ("one", "two"):
        (gnat.home.tasks / f"{name}.toml").write_text(
            'purpose = "A task: total"\ncheck = "grep -qx 1 total"\n[files]\n"in/lines" = "a\\n"'
        )
    gnat.run(wake=[use("sleep", seconds=60, summary="Go on with the roses.")])
    gnat.handle.memory.add("Count.")
    (gnat.creature.memory / "pages").mkdir(exist_ok=True)
    (gnat.creature.memory / "pages/tides.md").write_text("# About the tides")
    gnat.memory()  # Commits that page.
    offer(gnat, saying("Hello"))
    one_line(gnat.cli("trial", "gnat", "p1", "--task", "on", status=1), "one, two")
    one_line(gnat.cli("trial", "gnat", "p1", "--own-task", status=1), "attached no task")

    def successes(*options):
        (task,) = gnat.json("trial", "gnat", "p1", "--task", "two", *options)["tasks"]
        return task["task"], task["present"]["successes"], task["patched"]["successes"]

    assert successes() == ("two", 0, 0)
    before = gnat.git("rev-parse", "HEAD")
    assert successes("--with-memory") == ("two", 1, 1)
    prompt = gnat.requests()[-1].system
    assert "About the tides" in prompt and "roses" not in prompt and "green" not in prompt
    assert gnat.git("rev-parse", "HEAD") == before
    assert objection(gnat) == "Its latest trial left tasks out."
    assert "copy of the creature's memory" in " ".join(
        gnat.cli("review", "gnat", "p1").stdout.split()
    )
