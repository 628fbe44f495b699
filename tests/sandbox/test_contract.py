"""What every back end must do. Each test tries the forbidden thing for real."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from orchestrator.home.paths import Home
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.local import workspace_owner
from orchestrator.sandbox.protocol import (
    Description,
    Limits,
    LiveMemory,
    SandboxUnavailable,
    Scratch,
    StaticFiles,
    Workspace,
    WorkspaceMount,
)
from orchestrator.sandbox.workspaces import make_workspace
from tests.conftest import require
from tests.kubernetes.cluster import IF_THERE_IS_A_CLUSTER
from tests.world import until

pytestmark = pytest.mark.quick_on_docker

LIMITS = Limits(memory_mb=128, cpus=1, processes=64, tmp_mb=8)


@pytest.fixture(params=["docker", "bubblewrap", *IF_THERE_IS_A_CLUSTER])
def backend(request, why_not, tmp_path):
    if request.param != "kubernetes":
        return require(request.param, why_not)
    request.getfixturevalue("cluster").settle_in(Home(tmp_path))
    return request.param


@pytest.fixture
def sandbox(backend, tmp_path):
    with closing(open_sandbox(backend, Home(tmp_path))) as sandbox:
        yield sandbox


@pytest.fixture
def start(sandbox):
    started = []

    def start(script, **more):
        started.append(sandbox.start(Description(["bash", "-c", script], LIMITS, **more)))
        return started[-1]

    yield start
    for process in started:
        process.stop()


@pytest.fixture
def run(start):
    def run(script, **more):
        process = start(f"exec 2>&1; {script}", **more)
        return b"".join(iter(lambda: process.receive(60), b"")).decode().strip()

    return run


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "with space, and comma").mkdir()
    folder.chmod(0o755)
    os.chown(folder, *workspace_owner())
    return folder


def on_host(marker):
    return marker in subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True).stdout


def test_bytes_cross_the_pipes_unchanged(start):
    process = start("head -c 40000")
    data = os.urandom(40_000)
    process.send(data, 10)
    assert b"".join(iter(lambda: process.receive(30), b"")) == data


def test_the_exit_status_and_the_end_of_standard_error_come_back(start):
    process = start("seq 100000 >&2; exit 7")
    assert process.receive(30) == b""
    assert process.stop(grace=10) == 7
    assert process.errors.endswith(b"\n100000\n")
    assert len(process.errors) <= 4000


def test_reading_and_writing_time_out(start):
    process = start("sleep 600")
    with pytest.raises(TimeoutError):
        process.receive(0.2)
    with pytest.raises(TimeoutError):
        process.send(b"x" * 50_000_000, 0.5)
    assert process.stop() == 137


def test_stopping_ends_every_process_even_under_a_flood(start):
    process = start("setsid sleep 6001.5 & trap '' TERM; yes")
    process.receive(30)
    process.stop()
    assert not on_host("sleep 6001.5")


def test_the_user_is_named_and_has_no_privileges(run):
    output = run("id -u; whoami; grep -E 'CapEff|CapPrm|NoNewPrivs' /proc/self/status").split()
    assert output[0] != "0"
    assert output[1:] == ["creature", "CapPrm:", "0" * 16, "CapEff:", "0" * 16, "NoNewPrivs:", "1"]
    assert run("unshare --user true || echo refused").endswith("refused")


def test_the_root_is_read_only(run):
    assert run("touch /x /usr/x /etc/x").count("Read-only file system") == 3


def test_tmp_and_scratch_run_programs_and_are_limited(run):
    for place in ("/tmp", "/work"):
        script = f"cd {place}; cp /bin/echo .; ./echo ran; head -c 20M /dev/zero > big"
        output = run(script, mounts=[Scratch("/work", 8)])
        assert output.startswith("ran")
        assert "No space left" in output


def test_a_writable_mount_gives_its_files_to_the_workspace_owner(run, sandbox, tmp_path):
    creature = Home(tmp_path / "with space, and comma").place_for("moth")
    creature.root.mkdir(parents=True)
    workspace = Workspace(creature)
    make_workspace(sandbox, creature)
    run("echo hello > made", mounts=[WorkspaceMount(workspace, "/w", writable=True)], workdir="/w")
    if sandbox.capabilities.workspaces_in_home:
        folder = creature.workspace
        assert (folder / "made").read_text() == "hello\n"
        assert (folder / "made").stat().st_uid == workspace_owner()[0] != 0
    else:
        mounts = [WorkspaceMount(workspace, "/w")]
        assert run("test -O /w -a -O /w/made && cat /w/made", mounts=mounts) == "hello"


def test_a_read_only_mount_refuses_writes_and_is_live(start, folder):
    process = start("touch /m/x 2>&1; read -r; cat /m/later", mounts=[LiveMemory(folder, "/m")])
    said = b""
    while not said.endswith(b"\n"):
        said += process.receive(30)
    assert b"Read-only" in said
    (folder / "later").write_text("news")
    (folder / "later").chmod(0o644)
    process.send(b"\n", 10)
    assert process.receive(30) == b"news"


def test_the_hosts_files_and_environment_are_out_of_sight(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "canary-value")
    (tmp_path / "private").touch()
    output = run(f"ls '{tmp_path}/private' {__file__}; cat /proc/*/environ", environment={"A": "b"})
    assert output.count("No such file") + output.count("Permission denied") >= 2
    assert "A=b" in output
    assert "canary-value" not in output


def test_there_is_no_network(run, backend):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert "refused" in run(f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}")
    if backend != "kubernetes":  # A pod has routes, and tests/kubernetes tries where they lead.
        assert run("tail -n +2 /proc/net/route") == ""


def test_the_number_of_processes_is_limited(run):
    script = "import os, time\nn = 0\ntry:\n while n < 200:\n  n += 1\n  os.fork() or (time.sleep(1), os._exit(0))\nexcept OSError: pass\nprint(n)"  # noqa: E501
    assert 30 < int(run(f"python3 -c '{script}'")) <= 64


def test_memory_is_limited(run):
    fill = "python3 -c 'b = bytes([1]) * ({} << 20); print(\"fits\")'"
    assert run(fill.format(40)) == "fits"
    assert "fits" not in run(fill.format(400) + " 2>/dev/null").split("\n")


def test_orphans_are_reaped(run):
    script = (
        "for i in {1..500}; do (true &); done; sleep 0.5; cat /proc/[0-9]*/stat | grep -c ') Z'"
    )
    assert run(script) == "0"


def test_a_sandbox_ends_when_its_host_is_killed(backend, tmp_path):
    script = f"""
import time
from orchestrator.home.paths import Home, Path
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.protocol import Description, Limits
command = ["bash", "-c", "sleep 6002.5 & echo up; cat"]
process = open_sandbox("{backend}", Home(Path("{tmp_path}"))).start(Description(command, {LIMITS}))
print(process.receive(30), flush=True)
time.sleep(600)
"""
    (file := Path(tmp_path, "host.py")).write_text(script.replace("6002.5", f"{os.getpid()}.5"))
    with subprocess.Popen([sys.executable, file], stdout=subprocess.PIPE) as host:
        assert b"up" in host.stdout.readline()
        host.kill()
    until(lambda: not on_host(f"sleep {os.getpid()}.5"))


def test_a_sandbox_that_cannot_be_set_up_is_not_taken_for_a_process_that_ended(backend, tmp_path):
    sandbox = open_sandbox(backend, Home(tmp_path))
    missing = Description(["true"], LIMITS, [StaticFiles(tmp_path / "missing", "/mnt/missing")])
    with pytest.raises(SandboxUnavailable, match="missing"):
        process = sandbox.start(missing)
        try:
            process.receive(30)
        finally:
            process.stop()
