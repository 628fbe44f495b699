"""Measures what a repository of 50,000 commits adds to a wake when upstream has nothing new.

The baseline is a bare container's start in the same rounds. Upstream is a local path, so the
time that a network would add is not in it. The exit status is 1 if the target is missed. The last
line is JSON.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import docker
from race import homes
from race.rousing import bare_container
from race.work import Void

from orchestrator.actions.creature import Creature
from orchestrator.actions.home import Torpor
from orchestrator.clock import Clock
from orchestrator.host import Host, Records
from orchestrator.journal.payloads import Fetched
from orchestrator.life.run_lock import creature_sandbox
from orchestrator.repository import briefing
from orchestrator.repository.fetching import fetch_before_wake

TARGET_SHARE = 0.5
FILES = 2000
COMMITS_FOR_EACH_TAG = 250
COMMITS_FOR_EACH_BRANCH = 1000
GUIDE = "Run the tests before you commit."


def commits(first: int, last: int) -> Iterator[str]:
    """Gives a history for `git fast-import`, in which each commit changes one file."""
    for number in range(first, last + 1):
        path = f"part{number % 40}/module{number % FILES}.py"
        yield f"commit refs/heads/main\nmark :{number}\n"
        yield f"committer A <a@example.org> {1_500_000_000 + number} +0000\n"
        yield f"data <<END\nChange {number}\nEND\n"
        if number == first > 1:
            yield "from refs/heads/main^0\n"
        yield f"M 100644 inline {path}\ndata <<END\nNUMBER = {number}\nEND\n"
        if number == 1:
            yield f"M 100644 inline AGENTS.md\ndata <<END\n{GUIDE}\nEND\n"
        if number % COMMITS_FOR_EACH_TAG == 0:
            yield f"reset refs/tags/v{number}\nfrom :{number}\n"
        if number % COMMITS_FOR_EACH_BRANCH == 0:
            yield f"reset refs/heads/release-{number}\nfrom :{number}\n"


def add_commits(upstream: Path, first: int, last: int) -> None:
    history = "".join(commits(first, last)).encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=upstream, input=history, check=True)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return time.monotonic() - start


def added_to_a_wake(creature: Creature, *, expects_news: bool) -> float:
    """Times both things that a wake does for a repository: the fetch, and the prompt's section."""
    with (
        Records(creature.paths, Clock()) as records,
        creature_sandbox(creature.paths, homes.progress) as sandbox,
    ):
        before = records.journal.last(Fetched)
        start = time.monotonic()
        fetch_before_wake(Host(records, sandbox, None))
        prompt = briefing.contribution(records).prompt
        seconds = time.monotonic() - start
        after = records.journal.last(Fetched)
    if GUIDE not in prompt or not after or after.data["failed"]:
        raise Void(f"The fetch did not work: {prompt}")
    if (after != before) != expects_news:
        raise Void("The fetch did not see upstream as it is.")
    return seconds


def measure(upstream: Path, size: int, rounds: int) -> dict[str, float]:
    with homes.scratch_home() as home, closing(docker.from_env().api) as client:
        creature = Torpor(home.root).creature(homes.spawn(home).name)
        first = seconds_of(lambda: creature.repository.set(upstream))
        counted = creature.workspace.run("git rev-list --count HEAD").output
        if counted != str(size):
            raise Void(f"The workspace has {counted} commits.")
        pairs = [
            (added_to_a_wake(creature, expects_news=False), bare_container(client))
            for _ in range(rounds)
        ]
        with_news = []
        for number in range(size + 1, size + 4):
            add_commits(upstream, number, number)
            with_news.append(added_to_a_wake(creature, expects_news=True))
    quiet, bare = (median(times) for times in zip(*pairs, strict=True))
    return {
        "nothing_new_ms": round(1000 * quiet, 1),
        "bare_container_ms": round(1000 * bare, 1),
        "share_of_container": round(quiet / bare, 3),
        "one_new_commit_ms": round(1000 * median(with_news)),
        "first_fetch_seconds": round(first, 1),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=11)
    given = parser.parse_args()
    load_before = os.getloadavg()[0]
    with tempfile.TemporaryDirectory(prefix="torpor-upstream-") as folder:
        homes.progress(f"Making {given.commits:,} commits")
        subprocess.run(["git", "init", "--quiet", "--bare", "-b", "main", folder], check=True)
        add_commits(Path(folder), 1, given.commits)
        figures = measure(Path(folder), given.commits, given.rounds)
    holds = figures["share_of_container"] <= TARGET_SHARE
    about = {
        "commits": given.commits,
        "rounds": given.rounds,
        "cores": os.cpu_count(),
        "load": [round(load_before, 1), round(os.getloadavg()[0], 1)],
    }
    print(json.dumps({**figures, **about, "holds": holds}))
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
