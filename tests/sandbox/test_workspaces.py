"""A creature's whole life works when only the back end knows where its workspace is."""

import subprocess
from dataclasses import replace

import pytest

from orchestrator.archive.export import export
from orchestrator.archive.restore import restore
from orchestrator.archive.staging import ImportRequest
from orchestrator.creator.tasks import tasks
from orchestrator.creator.trial import TrialPlan, run_trial
from orchestrator.doctor import checks as doctor
from orchestrator.errors import TorporError
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import Host, Records
from orchestrator.life import birth, workspace_access
from orchestrator.life.death import destroy
from orchestrator.life.fork import fork
from orchestrator.life.run_lock import creature_sandbox
from orchestrator.sandbox.backends import BACKENDS
from orchestrator.sandbox.local import LocalWorkspaces
from orchestrator.sandbox.protocol import Workspace
from tests.world import as_gnat, bash, offer, saying


@pytest.fixture
def volumes(world, tmp_path, monkeypatch):
    """Keeps workspaces outside the home and finds them by id, as a back end with volumes must."""
    folder = tmp_path / "volumes"
    folder.mkdir()
    destroy(world.creature, print)

    def host_path(_creature):
        pytest.fail("Something took a workspace for a folder in the home.")

    def by_id(_sandbox, workspace):
        return folder / str(workspace.read_id())

    monkeypatch.setattr(CreaturePaths, "workspace", property(host_path))
    monkeypatch.setattr(LocalWorkspaces, "workspace_folder", by_id)
    for name, backend in BACKENDS.items():
        elsewhere = replace(backend.capabilities, workspaces_in_home=False)
        monkeypatch.setitem(BACKENDS, name, replace(backend, capabilities=elsewhere))
    as_gnat(world)
    return folder


def output(world, name, command):
    with Records(world.home.creature(name), world.clock) as records:
        return workspace_access.run_command(records, command, print).output


@pytest.mark.slow
def test_files_follow_a_wake_a_fork_and_an_archive_and_go_with_the_creature(
    world, backend, volumes, tmp_path
):
    world.run(wake=[bash("echo made > note")], dream=[bash("cat note")])
    assert world.requests("dream")[-1].results[-1].endswith("made")
    archive = tmp_path / "gnat.torpor"
    with world.records() as records:
        list(fork(records, "child", None, {}, True, print))
        export(records, archive, False, print)
    request = ImportRequest(world.home, "twin", world.clock, lambda _: True, print, lambda *_: None)
    restore(archive, request)
    assert len(list(volumes.iterdir())) == 3
    for name in ("gnat", "child", "twin"):
        assert output(world, name, "cat note") == "made"
        destroy(world.home.creature(name), print)
    assert list(volumes.iterdir()) == []


@pytest.mark.slow
def test_a_trial_gets_its_tasks_files_and_leaves_no_workspace(world, volumes):
    (world.home.tasks / "run/bin").mkdir(parents=True)
    (world.home.tasks / "run/bin/go").write_text("#!/bin/sh\ntouch bin/writable\n")
    (world.home.tasks / "run/bin/go").chmod(0o755)
    (world.home.tasks / "run.toml").write_text('purpose = "Wait"\ncheck = "bin/go"\n')
    proposal = offer(world, saying("Hello"))
    with world.records() as records, creature_sandbox(world.creature, print) as sandbox:
        host = Host(records, sandbox, world.model.endpoint)
        plan = TrialPlan(tasks(world.home, None), runs=1, budget_usd=5)
        (result,) = run_trial(host, proposal, plan, print).tasks
    assert (result.present.successes, result.patched.successes) == (1, 1)
    assert len(list(volumes.iterdir())) == 1


def test_the_doctors_probe_passes_and_leaves_no_workspace(world, backend, volumes):
    findings = doctor.examine(world.home, print, test_alerts=False)
    assert [finding.grade for finding in findings if finding.check == "mounts"] == ["ok"]
    assert len(list(volumes.iterdir())) == 1


def test_a_spawn_that_fails_leaves_no_workspace(world, volumes, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "empty"], check=True)
    with pytest.raises(TorporError, match="Upstream has no branch missing"):
        repository = f"{tmp_path}/empty#missing"
        birth.spawn(world.home, "wasp", "Wait.", {}, world.clock, print, repository=repository)
    assert len(list(volumes.iterdir())) == 1


def test_a_full_workspace_is_named_as_the_back_end_describes_it(world, volumes):
    world.configure(sandbox={"workspace_mb": 1})
    with pytest.raises(TorporError, match=f"Delete files in {volumes}/"):
        world.run(wake=[bash("head -c 3M /dev/urandom > big")])


def test_a_workspace_without_an_id_runs_and_is_given_none(world):
    workspace = Workspace(world.creature)
    workspace.id_file.unlink()
    world.run(wake=[bash("echo made > note")])
    assert output(world, "moth", "cat note") == "made"
    assert workspace.read_id() is None
