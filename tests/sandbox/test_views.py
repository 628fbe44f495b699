"""A dream's copy-on-write view of the workspace, and what stands in where there is none."""

import subprocess
from contextlib import closing, contextmanager

import pytest

from orchestrator.clock import Deadline
from orchestrator.dreaming.scratch_sandbox import Bash, ScratchSandbox
from orchestrator.host import Host
from orchestrator.journal.events import Phase
from orchestrator.life.run_lock import remove_orphans
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.command_runner import CommandRunner
from tests.sandbox.test_network import volumes
from tests.world import World, bash, until


@contextmanager
def scratch(world):
    with world.records() as records, closing(open_sandbox(world.backend, world.home)) as sandbox:
        host = Host(records, sandbox, None)
        with ScratchSandbox(host, Deadline(300), records.history.head()) as view:
            yield view


def fill(world, command):
    world.cli("shell", "moth", "--", "bash", "-c", command)


@pytest.fixture
def no_overlay(world, tmp_path_factory, monkeypatch):
    """Makes the back end's own attempt at an overlay fail, as on an old system."""
    if world.backend == "docker":
        options = {"type": "no-such-file-system", "device": "overlay"}
        monkeypatch.setattr(
            "orchestrator.sandbox.docker.overlay.overlay_options", lambda *_, **__: options
        )
    else:
        monkeypatch.setattr("orchestrator.sandbox.bubblewrap._upper_and_work", lambda _: ["/tmp"])


@pytest.fixture
def overlay(backend):
    if backend == "bubblewrap" and "--overlay" not in subprocess.getoutput("bwrap --help"):
        pytest.skip("This bubblewrap has no overlays.")


def test_a_view_takes_changes_and_the_workspace_keeps_none(backend, overlay, tmp_path, monkeypatch):
    for walk in ("measure", "copy"):
        monkeypatch.delattr(CommandRunner, walk)
    with World(tmp_path / "odd,ro, home:a=b\\c", backend) as world:
        world.configure(dream={"copy_limit_mb": 1})
        fill(world, "head -c 3M /dev/urandom > big; mkdir old; echo real | tee note > old/note")
        before = sorted(world.creature.workspace.rglob("*"))
        with scratch(world) as view:
            changes = "echo more >> note && rm big && mv old new && mkdir old && cat note new/*"
            assert view.check(f"{changes} && ls old", 60) == (True, "real\nmore\nreal")
            assert view.check("test -O . && test -e big", 60)[0] is False
            view.close()
            assert view.check("test -O . && ls && cat note", 60) == (True, "big\nnote\nold\nreal")
        assert sorted(world.creature.workspace.rglob("*")) == before
        assert (world.creature.workspace / "note").read_text() == "real\n"
        assert world.containers() == []
        assert backend != "docker" or volumes(world) == []


def test_what_a_view_takes_is_limited_and_a_full_one_refutes_nothing(world, backend, overlay):
    world.configure(dream={"copy_limit_mb": 1})
    with scratch(world) as view:
        passed, output = view.check("head -c 3M /dev/zero > big", 60)
        assert passed is None
        assert "No space left" in output
        assert not view.bash(Bash(command="head -c 3M /dev/zero > big")).ran
        assert view.bash(Bash(command="false")).ran


def test_without_an_overlay_the_workspace_is_copied(world, backend, no_overlay):
    world.run(wake=[bash("echo real > note")], dream=[bash("echo more >> note; cat note")])
    assert world.results(Phase.DREAM)[0].endswith("real\nmore")
    assert (world.creature.workspace / "note").read_text() == "real\n"
    assert world.alerts() == []
    assert backend != "docker" or volumes(world) == []


def test_without_a_copy_no_failure_counts_and_the_operator_is_told(world, backend, no_overlay):
    world.configure(dream={"copy_limit_mb": 1})
    fill(world, "head -c 2M /dev/urandom > big")
    with scratch(world) as view:
        first = view.bash(Bash(command="rm big | cat"))
        assert "you have it read-only" in first.notice
        assert not first.ran
        assert view.check("touch new 2>/dev/null", 60)[0] is None
        view.close()
        assert view.bash(Bash(command="ls")).ran
    assert world.alerts() == ["dreams cannot write"]


@pytest.mark.slow
def test_a_host_that_is_killed_in_a_dream_leaves_nothing(world, backend, overlay):
    def kill_the_host(_request):
        assert backend != "docker" or len(volumes(world)) == 3
        assert world.containers()
        host.kill()
        return bash("true")

    world.script(wake=[bash("echo real > note")], dream=[bash("rm note"), kill_the_host])
    host = world.start("run", "moth")
    host.communicate()
    assert len(world.requests(Phase.DREAM)) == 2
    until(lambda: not world.containers())
    remove_orphans(world.home)
    assert backend != "docker" or volumes(world) == []
    assert (world.creature.workspace / "note").read_text() == "real\n"
