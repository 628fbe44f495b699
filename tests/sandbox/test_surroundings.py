"""What programs find in every sandbox: the creature's time zone, and a git that works."""

import uuid
from contextlib import closing

import pytest

from orchestrator.journal.events import Phase
from orchestrator.sandbox import time_zone
from orchestrator.sandbox.backends import open_sandbox
from tests.world import bash

DATES = "date -d @0 +%H:%M; python3 -c 'import time; print(time.localtime(0)[3:5])'"
IN_KOLKATA = "05:30\n(5, 30)"


def test_programs_see_the_creatures_time_zone(world, backend):
    world.configure(schedule={"timezone": "Asia/Kolkata"})
    command = f"echo $TZ; TZ=Asia/Tokyo date -d @0 +%H; {DATES}"
    world.run(wake=[bash(command)], dream=[bash(command)])
    assert world.results()[0] == f"Asia/Kolkata\n09\n{IN_KOLKATA}"
    assert world.results(Phase.DREAM)[0].endswith(world.results()[0])


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_the_zone_needs_no_database_on_the_machine(world, backend, monkeypatch, tmp_path):
    monkeypatch.setattr(time_zone, "DATABASE", tmp_path)
    world.configure(schedule={"timezone": "Asia/Kolkata"})
    world.run(wake=[bash(f"echo ${{TZ-unset}}; {DATES}")])
    assert world.results()[0] == f"unset\n{IN_KOLKATA}"


@pytest.mark.slow
def test_the_zone_needs_no_database_in_the_image(world, docker):
    name = f"torpor-test-{uuid.uuid4().hex}"
    with closing(open_sandbox("docker", world.home)) as sandbox:
        client = sandbox.client
        source = client.create_container(sandbox.image, "rm -r /usr/share/zoneinfo")["Id"]
        client.start(source)
        assert client.wait(source)["StatusCode"] == 0
        client.commit(source, name)
        client.remove_container(source)
        world.configure(sandbox={"image": name}, schedule={"timezone": "Asia/Kolkata"})
        try:
            world.run(wake=[bash(f"ls /usr/share/zoneinfo; {DATES}")])
        finally:
            client.remove_image(name, force=True)
    assert world.results()[0] == f"Asia\n{IN_KOLKATA}"


def test_git_prints_names_as_written_and_trusts_any_owner(world, backend):
    # Git's own switch for this test: it acts as if another user owned the repository.
    status = "GIT_TEST_ASSUME_DIFFERENT_OWNER=1 git status --short 笔记.txt"
    world.run(wake=[bash(f"git init -q; touch 笔记.txt; {status}")], dream=[bash(status)])
    assert world.results()[0] == "?? 笔记.txt"
    assert world.results(Phase.DREAM)[0].endswith("\n?? 笔记.txt")
