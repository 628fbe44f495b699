"""Installing a missing system package."""

import pytest

from orchestrator.errors import TorporError
from orchestrator.sandbox import packages


@pytest.fixture
def apt(tmp_path, monkeypatch):
    """A PATH whose apt-get only writes down what it was asked."""
    for name, body in {"apt-get": f'echo "$@" >> {tmp_path}/asked', "sudo": 'exec "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path / "asked"


def test_root_gets_a_missing_package_installed(apt, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    packages.install(["bubblewrap"], "to run", print)
    assert apt.read_text() == "update\ninstall -y bubblewrap\n"


def test_without_a_terminal_the_command_is_named(apt, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    with pytest.raises(TorporError, match="Install it with: sudo apt-get install -y bubblewrap"):
        packages.install(["bubblewrap"], "to run", print)
    assert not apt.exists()
