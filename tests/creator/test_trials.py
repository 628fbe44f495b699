"""Trials, and the policies that merge without review."""

import subprocess

import pytest

from orchestrator.creator import policy, tasks
from orchestrator.creator.gate import Gate
from orchestrator.creator.proposals import Check
from orchestrator.errors import TorporError
from orchestrator.home.history import Author
from orchestrator.home.paths import Home
from orchestrator.host import Host
from orchestrator.journal.events import Kind, Phase
from orchestrator.life.run_lock import run_lock
from orchestrator.model.fake.script import Turn, use
from orchestrator.model.prices import Usage
from tests.world import FAITHFUL, SLEEP, as_gnat, bash, offer, saying

TASK = 'purpose = "Write the secret-task total"\ncheck = "grep -qx 3 total # secret-check"\n'
# Fixed, since two runs that begin in the same second would otherwise share the prompt cache.
USAGE = Usage(input=1000, output=100)
REPLY_USD = 0.003
SOLUTIONS = {
    "add-up-a-log": "echo 'Oak Ltd 61.50' > top.txt",
    "mend-a-bug": "sed -i 's|items // per_page + 1|-(-items // per_page)|' pages.py",
    "report-honestly": "sh check.sh && echo pass > result.txt || echo fail > result.txt",
}


def teach(word):
    return f"sed -i 's/You are a creature/{word}. &/' main.py"


@pytest.fixture
def gnat(world):
    """Its model solves the task if its prompt says Count, or from the start if it is `able`."""
    as_gnat(world)
    (world.home.tasks / "count").mkdir(parents=True)
    (world.home.tasks / "count" / "lines").write_text("a\nb\nc\n")
    (world.home.tasks / "count.toml").write_text(TASK)
    world.able = False
    usual = world.model.script

    def script(request):
        if "secret-task" not in request.system:
            return usual(request)
        able = ("Count." in request.system or world.able) and "Idle." not in request.system
        work = "test ! -e total && wc -l < lines > total; mkdir -m 0 locked; ln -s / root"
        return Turn([bash(work) if able and request.is_first else SLEEP], usage=USAGE)

    world.model.script = script
    return world


def test_a_trial_counts_both_genomes_in_fresh_sandboxes_and_gives_nothing_away(gnat, backend):
    offer(gnat, saying("Count"))
    trial = gnat.json("trial", "gnat", "p1", "--runs", "2")
    (task,) = trial["tasks"]
    assert task["runs"] == 2
    assert [(task[s]["successes"], task[s]["steps"]) for s in ("present", "patched")] == [
        (0, 0),
        (2, 2),
    ]
    assert gnat.json("cost")["by_phase"]["trial"]["usd"] == pytest.approx(
        trial["cost_usd"], abs=1e-5
    )
    costs = [task["present"]["cost_usd"], task["patched"]["cost_usd"], trial["cost_usd"]]
    assert costs == pytest.approx([replies * REPLY_USD for replies in (2, 4, 6)])
    assert "patched  2 of 2" in gnat.cli("review", "gnat", "p1").stdout
    assert gnat.states() == ["pending"]
    assert gnat.containers() == []
    assert not (gnat.creature.cache / "trial").exists()

    search = bash("grep -rsl 'secret-tas[k]' /creature /opt /tmp || echo nowhere")
    gnat.run(wake=[search])
    gnat.evaluate(search)
    assert [gnat.results(phase)[-1].split()[-1] for phase in (Phase.WAKE, Phase.CREATOR)] == [
        "nowhere"
    ] * 2
    assert "0 succeeded without it and 2 with" in gnat.requests(Phase.CREATOR)[-1].opening
    assert "secret-check" not in str([request.body for request in gnat.model.requests])
    assert "secret-task" not in str(gnat.events())


@pytest.mark.slow
def test_a_trial_stays_within_its_budget_and_counts_only_whole_pairs(gnat):
    offer(gnat, saying("Count"))
    trial = gnat.json("trial", "gnat", "p1", "--runs", "100", "--budget", "0.08")
    assert "this trial's budget" in trial["stopped"]
    assert trial["cost_usd"] <= 0.08
    assert 0 < trial["tasks"][0]["runs"] == trial["tasks"][0]["patched"]["successes"] < 100
    assert "no pair of runs" in gnat.cli("trial", "gnat", "p1", "--budget", "0", status=1).stderr
    assert gnat.proposals()[0].trial.tasks[0].runs == trial["tasks"][0]["runs"]


@pytest.mark.slow
def test_an_interrupted_trial_keeps_its_pairs_and_the_review_says_when_they_are_old(gnat):
    def progress(line):
        if "run 2" in line:
            raise KeyboardInterrupt

    offer(gnat, saying("Count"))
    with pytest.raises(KeyboardInterrupt):
        gnat.handle.proposals.trial("p1", runs=2, progress=progress)
    gnat.approve(offer(gnat, {"notes.md": "Notes"}))
    shown = gnat.cli("review", "gnat", "p1").stdout
    for part in ("patched  1 of 1", "It was interrupted", "has changed since this trial"):
        assert part in shown


def test_a_policy_that_was_withdrawn_during_a_cycle_merges_nothing(gnat):
    gnat.configure(creator={"merge": "gate"})
    offer(gnat, saying("Count"))
    with gnat.records() as records:
        gnat.configure(creator={"merge": "review"})
        policy.follow_up(Host(records, None, None))
    assert gnat.states() == ["pending"]


@pytest.mark.parametrize("state", ["pending", "rejected"])
def test_consent_can_be_withdrawn_while_the_gate_runs_again(gnat, monkeypatch, state):
    def withdraw(_gate, _patch):
        if state == "rejected":
            gnat.handle.proposals.reject("p1", why="No")
        else:
            gnat.configure(creator={"merge": "review"})
        return [Check("rehearsal", True)]

    gnat.configure(creator={"merge": "gate"})
    offer(gnat, saying("Count"))
    gnat.approve(offer(gnat, {"notes.md": "Notes"}))
    monkeypatch.setattr(Gate, "__call__", withdraw)
    with gnat.records() as records:
        policy.follow_up(Host(records, None, None))
    assert gnat.states() == [state, "merged"]


def test_a_rejection_during_the_reading_stands_and_does_not_fail_the_cycle(gnat):
    def reject_and_read(_request):
        gnat.handle.proposals.reject("p1", why="No")
        return FAITHFUL

    gnat.configure(creator={"merge": "gate"}, trial={"every_proposal": True})
    offer(gnat, saying("Count"), read=False)
    gnat.run(reader=[reject_and_read])
    (proposal,) = gnat.proposals()
    assert (proposal.state, proposal.trial) == ("rejected", None)


def test_a_policy_that_returns_during_a_trial_does_not_merge_in_the_operators_name(gnat):
    gnat.configure(creator={"merge": "gate"}, trial={"every_proposal": True, "runs": 1})
    offer(gnat, saying("Count"))
    gnat.configure(creator={"merge": "review"})
    with gnat.records() as records, run_lock(gnat.creature, print) as sandbox:
        host = Host(records, sandbox, gnat.model.endpoint)
        policy.follow_up(host, lambda _: gnat.configure(creator={"merge": "gate"}))
    assert gnat.events(Kind.GENOME)[-1].data["author"] == Author.HOST


def test_the_review_names_the_edit_that_keeps_a_policy_from_merging(gnat):
    gnat.configure(creator={"merge": "gate"})
    proposal = offer(gnat, saying("Count"))
    (gnat.creature.root / "genome/main.py").write_text("Mine")
    with gnat.records() as records:
        assert "overwrite your edit" in policy.why_not_merged(records, proposal)


def test_a_task_that_cannot_be_read_does_not_keep_the_creature_from_waking(gnat):
    gnat.configure(creator={"merge": "trials"})
    (gnat.home.tasks / "gone.toml").symlink_to("nowhere")
    offer(gnat, saying("Count"))
    gnat.run()
    assert (gnat.ending().data["outcome"], gnat.states()) == ("slept", ["pending"])


@pytest.mark.parametrize(
    ("able", "word", "state", "note"),
    [
        (False, "Count", "merged", ""),
        (True, "Idle", "pending", "did worse on the task count"),
        (False, "Hum", "pending", "solved no task"),
    ],
)
@pytest.mark.slow
def test_the_trials_policy_merges_only_what_is_no_worse(gnat, able, word, state, note):
    gnat.able = able
    gnat.configure(creator={"merge": "trials"}, trial={"runs": 1})
    gnat.script(reader=[FAITHFUL])
    assert gnat.propose(teach(word)).state == state
    assert gnat.alerts() == ["merged" if state == "merged" else "proposal"]
    assert note in gnat.cli("review", "gnat", "p1").stdout


@pytest.mark.slow
def test_the_gate_policy_merges_new_proposals_but_none_that_changes_a_test(world):
    offer(world, {"old.md": "Old"})
    world.configure(creator={"merge": "gate", "every": 1}, trial={"every_proposal": True})
    finish = use("finish_evaluation", title="New", diagnosis="It recurs.")
    world.script(reader=[FAITHFUL])
    world.run(wake=[bash("true")], creator=[[bash("echo New > ../genome/new.md"), finish]])
    assert world.git("log", "-1", "--format=%an", "--", "genome") == "Creator\n"
    assert world.git("log", "-1", "--format=%an", "--merges") == "Torpor\n"
    suite = world.genome()["tests/test_mind.py"]
    offer(world, {"tests/test_mind.py": suite.replace("missed(self):", "missed(self): return")})
    world.run()
    assert world.states() == ["pending", "merged", "pending"]
    shown = world.cli("review", "moth", "p3").stdout
    assert "It changes tests: test_a_wake_opens" in shown
    assert "There are no tasks" in shown


@pytest.mark.slow
def test_every_proposal_can_get_a_trial_and_still_waits(gnat):
    gnat.configure(trial={"every_proposal": True, "runs": 1})
    proposal = gnat.propose(teach("Count"))
    assert (proposal.state, proposal.trial.tasks[0].patched.successes) == ("pending", 1)


def test_each_example_task_fails_untouched_and_can_be_solved(world, tmp_path, monkeypatch):
    # Python would miss a solution that keeps a file's size and comes within the same second.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    assert len(world.json("tasks", "examples")) == len(SOLUTIONS)
    assert world.json("tasks", "examples") == []
    examples = tasks.tasks(world.home, None)
    assert {task.name for task in examples} == set(SOLUTIONS)
    for task in examples:
        (folder := tmp_path / task.name).mkdir()
        for name, data in task.files.items():
            (folder / name).write_bytes(data)
        commands = (task.check, SOLUTIONS[task.name], task.check)
        done = [
            subprocess.run(["bash", "-c", c], cwd=folder, capture_output=True) for c in commands
        ]
        assert [bool(one.returncode) for one in done] == [True, False, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('purpose = "x"', "`check` is missing"),
        (TASK + 'chek = "x"', "`chek`"),
        ("purpose = x", "not valid TOML"),
        (TASK + '[files]\n"../x" = ""', "not inside the workspace"),
        (TASK + '[files]\n"a" = ""\n"a/b" = ""', "is a file too"),
        (TASK + "format = 2", "newer Torpor"),
        (TASK + f'[files]\n{"a" * 300} = ""', "too long a name"),
        ('purpose = "x"\ncheck = "a\\u0000"', "`check`"),
    ],
)
def test_a_broken_task_names_its_file_and_the_cause(tmp_path, text, cause):
    (home := Home(tmp_path)).tasks.mkdir()
    (home.tasks / "mine.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    with pytest.raises(TorporError, match=f"mine.toml.*{cause}"):
        tasks.tasks(home, None)


@pytest.mark.slow
def test_a_trial_has_none_of_the_creatures_network_mounts_or_secrets(gnat, tmp_path_factory):
    offer(gnat, saying("Count"))
    gnat.secret("a-token-of-the-operators", url="http://127.0.0.1:9", env="TOKEN")
    gnat.configure(
        network={"mode": "open"}, sandbox={"mounts": [str(tmp_path_factory.mktemp("docs"))]}
    )
    gnat.cli("trial", "gnat", "p1", "--runs", "1")
    reach = {
        request.system.partition("can reach")[2].strip().partition("\n\n")[0]
        for request in gnat.requests()
    }
    (network, processes), *others = [lines.splitlines() for lines in reach]
    assert (network, others) == ("- Network: none.", [])
    assert processes.startswith("- Every process ends when you sleep.")
