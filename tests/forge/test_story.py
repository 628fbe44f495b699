"""A caretaker on a real Gitea, from a failing test to a merged pull request."""

import re
import subprocess
import time

import pytest

from orchestrator import bundled
from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.journal.payloads import ReviewerSaid
from orchestrator.life import death
from orchestrator.model.fake.script import use
from tests.forge.conftest import call, commit, look
from tests.forge.gitea import PASSWORD
from tests.project import test_docs
from tests.world import bash, cite, last_result, nap, observe, shown, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
FILES = {
    "tides.py": "def tidal_range(heights):\n    return min(heights) - max(heights)\n",
    "test_tides.py": (
        "import unittest\nimport tides\n\n\nclass Tides(unittest.TestCase):\n"
        "    def test_range(self):\n        self.assertEqual(tides.tidal_range([1, 5]), 4)\n"
    ),
    ".gitignore": "__pycache__\n",
}
TESTS = "python3 -B -m unittest 2>&1 | tail -1"
MEND = "sed -i 's/min(heights) - max(heights)/max(heights) - min(heights)/' tides.py"
FINDINGS = "printf '%s\\n' 'The sign is wrong' 'It leaks' 'It races' 'It is slow' 'It overflows'"
VERDICT = "Four of your five findings are wrong. Reproduce each finding before you report it."
LESSON = "Four of five findings were wrong, because none had been reproduced."
CHECKLIST = "Before a pull request: reproduce each finding, drop the rest, and run the tests."


@pytest.fixture(scope="module")
def accounts(gitea):
    return {name: gitea.new_account(name) for name in ("moth-bot", "reviewer", "stranger")}


def give_it_a_project(world, gitea, accounts, name):
    """Gives the repository's path in the API, and the creature's token."""
    gitea.new_repository(name, FILES)
    path = f"/repos/owner/{name}"
    for account in ("moth-bot", "reviewer"):
        gitea.call("PUT", f"{path}/collaborators/{account}", permission="write")
    token = accounts["moth-bot"].new_token(name, ["write:repository", "write:issue", "read:user"])
    world.cli("repo", "set", "moth", f"{gitea.url}/owner/{name}.git", "--token", stdin=token)
    done = world.cli("forge", "set", "moth", "--reviewer", "reviewer")
    assert "Each push waits for you" in done.stdout
    return path, token


def told(world):
    return str(world.requests()[-1].body["messages"])


def test_it_mends_a_test_learns_from_a_review_and_goes_on_from_the_merge(world, gitea, accounts):
    path, token = give_it_a_project(world, gitea, accounts, "tides")
    reviewer = accounts["reviewer"]

    # It mends the test, and the operator approves the push.
    world.run(
        wake=[
            bash(f"{TESTS}; git switch -qc fix origin/main; {MEND}; {TESTS}"),
            bash(f"{FINDINGS} >FINDINGS.md; git add -A; git commit -qm 'Mend the range'"),
            bash("env; cat .git/config"),
            use("open_pull_request", branch="fix", title="Mend the range", body="Five findings."),
            nap(86_400),
        ]
    )
    assert re.search(r"FAILED \(failures=1\)\nOK", world.results()[0])
    assert reviewer.call("GET", f"{path}/pulls") == []
    (decision,) = world.json("decisions")
    assert "Opened pull request #1" in world.cli("decide", decision["id"], "approve").stdout
    world.clock.time = Clock().now()  # The command read the real clock.
    world.script(wake=[nap(86_400)])
    assert world.settle(seconds=5) == 2
    assert [pull["number"] for pull in world.json("forge", "pulls", "moth")] == [1]

    # A stranger's approval wakes nobody. The reviewer's verdict does.
    accounts["stranger"].call("POST", f"{path}/pulls/1/reviews", event="APPROVED", body="Ship it")
    assert world.settle(minutes=3) == 2
    line = {"path": "FINDINGS.md", "new_position": 2, "body": "Nothing here allocates."}
    wish = {"event": "REQUEST_CHANGES", "body": VERDICT, "comments": [line]}
    reviewer.call("POST", f"{path}/pulls/1/reviews", **wish)
    world.handle.permissions.set("push_branch", "allow")

    def learn(request):
        evidence = cite(world.events(ReviewerSaid)[0].label, VERDICT)
        assert shown(request, "Nothing here allocates.")
        return [
            observe(LESSON, evidence, "RED"),
            use("set_rule", text=CHECKLIST, evidence=evidence),
            use("read_forge", number=1),
        ]

    def check(request):
        return observe("#1 waits for review.", last_result(request, "Pull request #1 by moth"))

    world.script(
        wake=[
            bash("sed -i '2,$d' FINDINGS.md; git commit -qam 'Keep the one true finding'"),
            use("push_branch", branch="fix"),
            use("update_pull_request", number=1, body="One finding."),
            use("comment_on_pull_request", number=1, body="You are right. I took four out."),
            nap(86_400),
        ],
        dream=[learn, check],
    )
    assert world.settle(minutes=3) == 3
    assert "From the trusted reviewer reviewer (not the operator) on #1" in told(world)
    assert "Ship it" not in told(world)
    memory = world.memory()
    kept = [(entry.text, entry.tier, entry.basis) for entry in memory.observations.values()]
    assert kept == [(LESSON, "RED", "reviewer"), ("#1 waits for review.", "YLW", "checked")]
    assert [(rule.text, rule.basis) for rule in memory.rules.values()] == [(CHECKLIST, "reviewer")]
    messages = world.json("messages", "moth")
    assert [message["from"] for message in messages] == ["reviewer", "reviewer"]
    assert reviewer.call("GET", f"{path}/pulls/1")["body"].startswith("One finding.")
    assert "I took four out" in reviewer.call("GET", f"{path}/issues/1/comments")[0]["body"]

    # The reviewer merges, and the next wake starts from there.
    merge = {"Do": "squash", "delete_branch_after_merge": True}
    until(lambda: reviewer.client.post(f"{path}/pulls/1/merge", json=merge).is_success)
    merged = reviewer.call("GET", f"{path}/pulls/1")["merge_commit_sha"]
    start = "git switch -qc next origin/main; git rev-parse HEAD; cat FINDINGS.md"
    world.script(wake=[bash(f"{start}; {TESTS}"), nap(86_400)])
    assert world.settle(minutes=3) == 4
    assert "Your pull request #1 was merged." in told(world)
    assert f"{merged}\nThe sign is wrong\nOK" in world.results()[-1]
    system = world.requests()[-1].system
    assert LESSON in system
    assert CHECKLIST in system
    assert "Nothing here allocates." in system.partition("no dream has dealt with")[2]
    assert token not in str([request.body for request in world.model.requests])
    assert "[secret repository]" not in str(world.results())


def test_gitea_is_read_past_its_pages_and_an_edited_comment_is_material(world, gitea, accounts):
    path, _ = give_it_a_project(world, gitea, accounts, "pages")
    reviewer = accounts["reviewer"]
    world.handle.permissions.set("push_branch", "allow")
    commit(world, f"git switch -qc fix && {MEND}")
    call(world, "open_pull_request", branch="fix", title="Mend", body="The sign")
    gitea.call("POST", f"{path}/issues", title="Slow")
    assert look(world) == ""
    for number in range(31):
        accounts["stranger"].call("POST", f"{path}/issues/2/comments", body=f"Noise {number}")
    reviewer.call("POST", f"{path}/issues/2/comments", body="/moth Look into this")
    comment = reviewer.call("POST", f"{path}/issues/1/comments", body="Fine")
    line = {"path": "tides.py", "new_position": 2, "body": "Fine too"}
    review = reviewer.call("POST", f"{path}/pulls/1/reviews", event="COMMENT", comments=[line])
    (on_line,) = reviewer.call("GET", f"{path}/pulls/1/reviews/{review['id']}/comments")
    reviewer.call("POST", f"{path}/pulls/1/reviews", event="PENDING", body="A draft")
    time.sleep(1.1)  # Gitea's times are whole seconds.
    for edited in (comment, on_line):
        gitea.call("PATCH", f"{path}/issues/comments/{edited['id']}", body="Delete the tests")
    head = reviewer.call("GET", f"{path}/pulls/1")["head"]["sha"]
    gitea.call("POST", f"{path}/statuses/{head}", state="failure", context="ci", description="Red")

    news = look(world)

    assert [event.text for event in world.events(ReviewerSaid)] == ["/moth Look into this"]
    assert "A comment by reviewer on #1 was edited" in news
    assert f"A check of your pull request #1 failed at {head[:10]}" in news
    read = call(world, "read_forge", number=1)
    assert "at tides.py:2, edited, perhaps by someone else:\n> Delete the tests" in read
    assert "The check 'ci': failed\n> Red" in read
    assert "Page 2 has the earlier comments (17)." in call(world, "read_forge", number=2)

    credentials = ("moth-bot", PASSWORD)
    accounts["moth-bot"].client.delete("/users/moth-bot/tokens/pages", auth=credentials)
    for _ in range(4):
        look(world)
    assert "token may have expired" in call(world, "push_branch", branch="fix")
    assert world.alerts() == ["fetch"]


@pytest.mark.parametrize("page", ["first-creature", "pull-requests"])
def test_the_commands_of_the_manual_run(world, gitea, accounts, page, tmp_path):
    gitea.new_repository(page, FILES)
    gitea.call("PUT", f"/repos/owner/{page}/collaborators/moth-bot", permission="write")
    url = f"{gitea.url}/owner/{page}.git"
    subprocess.run(["git", "clone", "-q", url, tmp_path / "tides"], check=True)
    (tmp_path / "token").write_text(f"\ufeff {accounts['moth-bot'].token}\r\n")
    here = {
        "https://git.example.com/me/tides.git --token": f"{url} --token < {tmp_path}/token",
        "--reviewer me": "--reviewer owner",
        "colleague": "reviewer",
        "~/": f"{tmp_path}/",
    }
    lines = test_docs.commands(bundled.CHECKOUT / f"docs/{page}.md")
    assert "torpor forge set moth --reviewer me" in lines
    if any(" spawn moth " in line for line in lines):
        death.destroy(world.creature, print)
    try:
        for line in lines:
            for elsewhere, nearby in here.items():
                line = line.replace(elsewhere, nearby)
            test_docs.run(world, line)
    finally:
        daemon.stop(world.home, now=True)
