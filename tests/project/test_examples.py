"""The examples of docs/examples.md, from their own commands, with a scripted model."""

import base64
import json
import os
import re
import subprocess
import sys
from datetime import timedelta

import pytest

from orchestrator import bundled
from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import turn, use
from tests.servers import git_over_http, make_repository
from tests.world import FINISH, bash, last_result

MONTH = 30 * 86400
PROJECT = {
    "tide.py": "def hours(days):\n    return days * 12\n",
    "test_tide.py": "from tide import hours\n\ndef test_a_day():\n    assert hours(1) == 24\n",
}


def follow(world, heading, name, **variables):
    page = (bundled.CHECKOUT / "docs/examples.md").read_text()
    commands = re.search(r"```sh\n(.*?)```", page.partition(f"## {heading}")[2], re.DOTALL)[1]
    script = f'torpor() {{ "{sys.executable}" -m orchestrator "$@"; }}\n{commands}'
    subprocess.run(
        ["bash", "-ec", script],
        env=os.environ | variables | {"TORPOR_HOME": str(world.home.root)},
        check=True,
    )
    world.cli("pause", "moth")
    world.creature = world.home.creature(name)
    world.clock.advance(minutes=5)


def find(pattern, text):
    return re.search(pattern, text)[1]


def reports(world):
    with world.records() as records:
        alerts = records.index.outbox.since(world.clock.now() - timedelta(days=9))
    return [(alert.at, alert.text) for alert in alerts if alert.kind == "report"]


@pytest.mark.slow
def test_a_caretaker_mends_a_test_opens_a_pull_request_and_revises(world, docker, serve, tmp_path):
    push_token = "push-7fGq2LmZ"
    forge_token = "forge-9Tn4XwBv"
    pulls = []
    reviews = []
    make_repository(tmp_path / "tide", PROJECT)

    def git(seen):
        if (
            seen.headers["Authorization"]
            != f"Basic {base64.b64encode(f'x:{push_token}'.encode()).decode()}"
        ):
            return 401, "", {"WWW-Authenticate": "Basic"}
        return git_over_http(tmp_path, seen)

    def api(seen):
        if seen.headers["Authorization"] != f"Bearer {forge_token}":
            return 401, "", {}
        pulls.extend([{**json.loads(seen.body), "number": 1, "state": "open"}] if seen.body else [])
        return json.dumps(reviews if seen.path.endswith("/reviews") else pulls)

    server = serve(git, for_containers=True)
    forge = serve(api)
    places = {
        "GIT_HOST": server.address,
        "REPOSITORY": f"{server.url}/tide/.git",
        "FORGE": forge.url,
    }
    follow(
        world, "A repository's", "keeper", **places, PUSH_TOKEN=push_token, FORGE_TOKEN=forge_token
    )
    answer = "!f() { echo username=x; echo password=$GIT_TOKEN; }; f"
    helper = f"git config --global credential.helper '{answer}'"
    push = "pytest -q && git commit -qam Mend && git push -q origin HEAD:mend"
    watched = f"{forge.url}/pulls/1/reviews"
    wait = use("sleep", seconds=MONTH, watch_url=watched, summary="I opened a pull request.")
    world.script(
        wake=[
            bash(f"{helper}; git clone -q {places['REPOSITORY']} tide && cd tide && pytest -q"),
            lambda r: bash(
                f"cd tide; sed -i s/12/{find('== (24)', r.results[0])}/ tide.py; {push}"
            ),
            [
                use("http", method="POST", url=f"{forge.url}/pulls", body='{"head": "mend"}'),
                use("http", url=watched),
                wait,
            ],
            lambda r: bash(
                f"cd tide; echo '# {find('Add: ([a-z ]+)', r.opening)}' >> tide.py; {push}"
            ),
            wait,
        ],
        dream=[
            use("http", url=f"{forge.url}/pulls"),
            lambda r: use(
                "verdict",
                claim="Opened",
                verdict="confirmed",
                evidence=last_result(r, '"number": 1, "state": "open"'),
            ),
        ],
    )
    assert (world.settle(), world.settle(hours=1)) == (1, 1)
    assert world.dreams()[0].verdicts[0].evidence[0].basis == "checked"
    reviews.append("Add: a day has two tides")
    assert world.settle(hours=1) == 2
    assert world.git("-C", tmp_path / "tide", "show", "mend:tide.py").endswith(
        "* 24\n# a day has two tides\n"
    )
    sent = str([request.body for request in world.model.requests])
    assert push_token not in sent
    assert forge_token not in sent


@pytest.mark.slow
def test_a_feed_watcher_calls_no_model_until_a_change_and_sends_a_digest_at_eight(
    world, docker, serve
):
    items = ["Old news"]
    feed = serve(lambda _: "\n".join(items), for_containers=True)
    follow(world, "A feed", "scout", FEED_HOST=feed.address, FEED=feed.url)
    world.clock.time = (world.clock.now() + timedelta(days=1)).replace(hour=9, minute=0, second=0)
    wait = use("sleep", seconds=MONTH, watch_command=f"curl -sf {feed.url}", idle=True)
    world.script(
        wake=[
            [bash(f"curl -sf {feed.url}"), wait],
            lambda r: [bash(f"echo '{re.findall('(?m)^> (.*)', r.opening)[-1]}' >> notes"), wait],
            bash("cat notes"),
            lambda r: [use("notify", text=f"New: {r.results[0]}"), wait],
        ]
    )
    world.settle()
    assert (world.settle(hours=6), len(world.model.requests), len(feed.seen)) == (1, 1, 3)
    items.append("A spring tide is due")
    assert world.settle(hours=6) == 2
    assert world.settle(hours=11) == 3
    assert [(at.hour, text) for at, text in reports(world)] == [(8, "New: A spring tide is due")]


@pytest.mark.slow
def test_two_creatures_cooperate_by_mail(world):
    def part(request):
        if request.phase != Phase.WAKE:
            return turn(FINISH)
        letter = re.search(r"Mail from the creature (\w+).*\n> (.*)", request.opening)
        if letter and letter[1] == "writer":
            calls = [use("mail", to="writer", text=letter[2].replace("moom", "moon"))]
        elif letter:
            calls = [use("notify", text=letter[2])]
        else:
            calls = [use("mail", to="editor", text="The moom pulls the sea")] * (
                "You are writer" in request.opening
            )
        return turn(*calls, use("sleep", seconds=MONTH))

    follow(world, "Two that", "writer")
    world.configure(world.home.settings, orchestrator={"max_awake": 1})
    world.model.script = part
    assert world.settle() == 2
    assert [text for _, text in reports(world)] == ["The moon pulls the sea"]
