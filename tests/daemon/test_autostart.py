"""Installing Torpor as a service."""

import os
import plistlib
import shutil
import subprocess

import pytest

from orchestrator.daemon import autostart
from tests.world import until


def test_the_service_is_installed_with_a_private_key_and_its_command_works(
    world, tmp_path, monkeypatch
):
    (tmp_path / "bin").mkdir()
    for name in ("systemctl", "loginctl"):
        (tmp_path / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/asked\n')
        (tmp_path / "bin" / name).chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        patch.setenv("ANTHROPIC_API_KEY", world.model.key)
        patch.setenv("ANTHROPIC_BASE_URL", world.model.url)
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setattr("os.getuid", lambda: 1000)
        patch.setattr("sys.platform", "linux")
        unit = autostart.install(world.home, 60, print)
        assert f'"--home" "{world.home.root}" "up" "--service"' in unit.read_text()
        assert world.model.key not in unit.read_text()
        assert autostart.environment_file(world.home).stat().st_mode & 0o777 == 0o600
        asked = (tmp_path / "asked").read_text()
        assert f"systemctl --user enable {unit.name}" in asked
        assert "loginctl enable-linger" in asked

        world.start("up", "--service", ANTHROPIC_API_KEY="", ANTHROPIC_BASE_URL="")
        until(world.requests)
        autostart.uninstall(world.home)
        assert not unit.exists()
        assert not autostart.environment_file(world.home).exists()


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
