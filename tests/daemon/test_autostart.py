"""Installing Torpor as a service."""

import json
import os
import plistlib
import shlex
import shutil
import socket
import subprocess
from types import SimpleNamespace

import pytest

from orchestrator.daemon import autostart
from orchestrator.daemon import process as daemon
from orchestrator.errors import TorporError
from tests.world import until


@pytest.fixture
def systemd(world, tmp_path, monkeypatch):
    """Stands in for systemd, which runs the unit's command in an environment of its own."""
    manager = SimpleNamespace(asked=[], started=[])
    unit = tmp_path / "torpor.service"

    def run(*command, may_fail=False):
        manager.asked.append(" ".join(command))
        if "restart" in command:
            line = unit.read_text().split("ExecStart=")[1].splitlines()[0].replace("$$", "$")
            bare = {name: os.environ[name] for name in os.environ if name.startswith("PYTHON")}
            manager.started.append(subprocess.Popen(shlex.split(line), env=bare))
        return True

    monkeypatch.setattr(autostart, "_run", run)
    monkeypatch.setattr(autostart, "_unit_file", lambda home: unit)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", world.model.key)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", world.model.url)
    yield manager
    for process in manager.started:
        process.terminate()
        process.wait()


@pytest.mark.slow
def test_the_service_comes_up_with_every_variable_that_the_foreground_used(
    world, systemd, monkeypatch
):
    world.model.workspace = "wrkspc_1"
    world.configure(models={"other": {"key_variable": "OTHER_KEY"}})
    carried = {
        "ANTHROPIC_WORKSPACE_ID": "wrkspc_1",
        "OTHER_KEY": "other",
        "ALL_PROXY": "socks5://127.0.0.1:9",
        "http_proxy": "http://127.0.0.1:9",
        "SSL_CERT_DIR": "/etc/ssl/certs",
    }
    for name, value in {**carried, "UNRELATED_TOKEN": "private"}.items():
        monkeypatch.setenv(name, value)
    unit = autostart.install(world.home, 60, print, "--no-web")
    assert daemon.is_up(world.home)
    until(world.requests)
    assert world.model.key not in unit.read_text()
    assert any(f"enable {unit.name}" in command for command in systemd.asked)
    stored = autostart.environment_file(world.home)
    assert stored.stat().st_mode & 0o777 == 0o600
    environment = json.loads(stored.read_text())["environment"]
    assert carried.items() <= environment.items()
    assert "UNRELATED_TOKEN" not in environment

    autostart.uninstall(world.home)
    assert not unit.exists()
    assert not stored.exists()


@pytest.mark.slow
def test_install_shows_why_the_orchestrator_did_not_come_up(world, systemd, monkeypatch):
    monkeypatch.setattr(autostart, "_SECONDS_AFTER_A_COMPLAINT", 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(TorporError, match=f"did not start.*{port}"):
            autostart.install(world.home, 60, print, f"--port={port}")


def test_launchd_is_told_where_to_put_errors(tmp_path):
    job = plistlib.loads(autostart.launchd_job("torpor", ["up"], 90, tmp_path / "errors"))
    assert job["StandardErrorPath"] == str(tmp_path / "errors")


def test_odd_paths_survive_in_both_kinds_of_unit():
    command = ["/opt/my python", "--home", '/srv/100% "$HOME"']
    unit = autostart.systemd_unit(command, 90)
    assert r'"/opt/my python" "--home" "/srv/100%% \"$$HOME\""' in unit
    assert (
        plistlib.loads(autostart.launchd_job("torpor", command, 90))["ProgramArguments"] == command
    )


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit_wherever_torpor_and_the_home_are(tmp_path):
    command = ["/home/o'neil/my 100%/python", "--home", "/srv/my home 100% done", "up"]
    (unit := tmp_path / "torpor.service").write_text(autostart.systemd_unit(command, 90))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, unit.name in done.stderr) == (0, False), done.stderr
