"""A push goes only under the creature's name, as it was shown, and at most once."""

import os
import signal
import threading

import pytest

from orchestrator.forge.workflows import is_ci_file
from orchestrator.journal.payloads import CallEnded
from tests.forge.conftest import call, commit
from tests.world import until

OWN = "torpor/moth/fix"
WAITS = "waits for your operator's approval"
WORKFLOW = "mkdir -p .github/workflows && echo 'on: push' >.github/workflows/ci.yml"


def approve(home):
    (decision,) = home.decisions()
    return home.decide(decision.id, "approve")


@pytest.mark.slow
def test_one_approval_pushes_the_commit_that_was_shown_and_opens_it(world, home, github, moth):
    assert WAITS in call(world, "open_pull_request", branch="fix", title="Mend", body="Why")
    assert "+two" in home.decisions()[0].diff
    commit(world, "echo unseen >a.txt")
    moth.repository.diff()
    assert github.branches() == ["main"]

    assert "Opened pull request #1" in approve(home).output

    assert github.git("show", f"{OWN}:a.txt") == "two"
    assert github.issues[1]["body"].startswith("Why\n\n<sub>Written by moth")
    assert [pull.branch for pull in moth.forge.pull_requests()] == [OWN]
    assert "#1 is open" in call(world, "open_pull_request", branch="fix", title="A", body="B")
    assert "closed" in call(world, "update_pull_request", number=1, state="closed")
    moth.permissions.set("push_branch", "deny")
    assert "not allow" in call(world, "open_pull_request", branch="fix", title="A", body="B")
    assert github.git("show", f"{OWN}:a.txt") == "two"


@pytest.mark.slow
def test_no_name_leads_outside_its_own_branches_and_no_secret_goes_out(world, github, moth):
    moth.permissions.set("push_branch", "allow")
    main = github.git("rev-parse", "main")
    commit(world, "git branch -f main && git branch torpor/gnat/fix && git tag v9 && touch b")

    for name in ("fix:main", "../../main", "+fix", "--mirror", "refs/tags/v9", "HEAD"):
        assert call(world, "push_branch", branch=name).startswith("Refused")
    for name in ("main", "torpor/gnat/fix"):
        assert call(world, "push_branch", branch=name).startswith("Pushed")
    world.secret("zq7Kx9-vW3pL-m5Rt8Yh2Nc4", env="DEPLOY_KEY")
    commit(world, "echo zq7Kx9-vW3pL-m5Rt8Yh2Nc4 >key")
    commit(world, "rm key")
    assert "operator's secrets" in call(world, "push_branch", branch="fix")

    assert github.branches() == ["main", "torpor/moth/main", "torpor/moth/torpor/gnat/fix"]
    assert (github.git("rev-parse", "main"), github.git("tag")) == (main, "")


@pytest.mark.slow
def test_a_change_to_ci_asks_even_where_pushes_are_allowed(world, home, github, moth):
    moth.permissions.set("push_branch", "allow")
    commit(world, WORKFLOW)
    assert "changes what CI runs" in call(world, "push_branch", branch="fix")
    assert ".github/workflows/ci.yml" in [detail.text for detail in home.decisions()[0].details]
    approve(home)
    commit(world, "echo three >a.txt")
    assert call(world, "push_branch", branch="fix").startswith("Pushed")

    github.git("merge", "-q", OWN)
    github.git("rm", "-rq", ".github")
    github.git("commit", "-qm", "Take out a dangerous workflow")
    commit(world, "git switch -qc old && echo four >a.txt")
    assert WAITS in call(world, "open_pull_request", branch="old", title="A", body="B")
    assert github.branches() == ["main", OWN]


def test_files_that_ci_runs_are_known_by_any_spelling():
    paths = [".GitHub/Workflows/a.yml", ".github", "tools/x/action.yml", ".woodpecker/a", "ops/a"]
    assert [path for path in paths if not is_ci_file(path, ["./ops/"])] == []
    assert not any(map(is_ci_file, [".github/CODEOWNERS", ".city", "src/ci.py", "ops/a"]))


@pytest.mark.slow
def test_it_rewrites_its_own_commits_and_asks_before_anothers(world, home, github, moth):
    moth.permissions.set("push_branch", "allow")
    call(world, "push_branch", branch="fix")
    commit(world, "git reset -q --hard origin/main && echo three >a.txt")
    assert "1 commit that your branch lacks" in call(world, "push_branch", branch="fix")
    assert call(world, "push_branch", branch="fix", force=True).startswith("Pushed")

    def add_a_commit():
        tip = github.git("commit-tree", f"{OWN}^{{tree}}", "-p", OWN, "-m", "A suggestion")
        github.git("branch", "-f", OWN, tip)
        return tip

    add_a_commit()
    assert "someone else" in call(world, "push_branch", branch="fix", force=True)
    unseen = add_a_commit()
    assert "could not be made" in approve(home).message
    assert github.git("rev-parse", OWN) == unseen


@pytest.mark.slow
def test_kill_9_during_an_approved_push_leaves_it_unknown_and_never_repeats_it(
    world, home, github, moth
):
    release = threading.Event()
    github.after_push = lambda: release.wait(60)
    call(world, "open_pull_request", branch="fix", title="Mend", body="Why")
    command = world.start("decide", home.decisions()[0].id, "approve")
    until(lambda: OWN in github.branches())
    os.kill(command.pid, signal.SIGKILL)
    release.set()
    command.communicate()

    world.settle(seconds=5)

    assert [ended.data["outcome"] for ended in world.events(CallEnded)] == ["unknown"]
    assert "UNKNOWN" in str(world.requests()[-1].body["messages"])
    assert "outcome" in world.alerts()
    assert sum(seen.path.endswith("/git-receive-pack") for seen in github.seen) == 1
    assert github.issues == {}
    again = call(world, "open_pull_request", branch="fix", title="Mend", body="Why")
    assert again.startswith("Opened pull request #1")


@pytest.mark.slow
def test_a_lost_answer_is_unknown_and_a_token_that_only_reads_alerts_once(
    world, home, github, moth
):
    github.may_push = False
    for _ in range(2):
        call(world, "push_branch", branch="fix")
        assert "may not push" in approve(home).output
        world.run()
    assert world.alerts().count("token") == 1

    github.may_push = True
    github.after_push = lambda: 1 / 0
    github.handle_error = lambda *_: None
    call(world, "push_branch", branch="fix")
    assert "unknown" in approve(home).message


def test_it_writes_only_on_its_own_pull_requests_and_commands_no_bot(world, github):
    github.open_pull("moth-bot", OWN)
    github.open_pull("stranger", OWN, repository=None)
    github.open_pull("moth-bot", "torpor/moth-2/fix")
    github.open_issue("owner", "Slow")

    for number in (2, 3, 4):
        assert "only read it" in call(world, "comment_on_pull_request", number=number, body="Hi")
        assert "only read it" in call(world, "update_pull_request", number=number, state="closed")
    for body in ("Done.\n/merge", "bors r+", "@dependabot merge"):
        assert WAITS in call(world, "comment_on_pull_request", number=1, body=body)

    assert {seen.method for seen in github.seen} == {"GET"}
    assert call(world, "read_forge").splitlines()[-4:] == [
        "> Mend",
        "Open issues:",
        "#4 by owner",
        "> Slow",
    ]
