"""Finding the Docker engine."""

import json

import pytest
from docker.context import ContextAPI

from orchestrator.home.paths import Home
from orchestrator.sandbox.backends import pick_sandbox
from orchestrator.sandbox.protocol import SandboxUnavailable


@pytest.mark.parametrize(
    ("chosen", "complaint"),
    [("colima", "check the context colima"), ("colimo", "no Docker context named colimo")],
)
def test_a_context_that_is_down_or_missing_is_named_and_not_passed_over(
    tmp_path, monkeypatch, chosen, complaint
):
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps({"currentContext": chosen}))
    ContextAPI.create_context("colima", host=f"unix://{tmp_path}/docker.sock")
    with pytest.raises(SandboxUnavailable, match=complaint):
        pick_sandbox(Home(tmp_path), None, print)
