"""The reference servers mcp-server-git and mcp-server-time, which scripts/ installs."""

import json
import os

import pytest

from orchestrator.journal.events import Phase
from orchestrator.model.fake.script import use
from tests.world import bash

SERVERS = os.environ.get("TORPOR_TEST_MCP_SERVERS")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not SERVERS, reason="TORPOR_TEST_MCP_SERVERS is not set"),
]


def test_a_creature_commits_with_the_git_server_and_its_dream_checks(docker, world, tmp_path):
    def server(module):
        return {"command": "python", "args": ["-m", module], "env": {"PYTHONPATH": "/mnt/servers"}}

    servers = {"git": server("mcp_server_git"), "time": server("mcp_server_time")}
    config = tmp_path / "servers.json"
    config.write_text(json.dumps({"mcpServers": servers}))
    mount = f"{SERVERS}:/mnt/servers"
    shown = world.cli("mcp", "add", "moth", str(config), "--mount", mount, "--yes").stdout
    world.cli("mcp", "read-only", "moth", "git__git_log")
    repository = {"repo_path": "/creature/workspace"}
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}

    world.run(
        wake=[
            bash("git init -q . && echo six > tides.txt"),
            use("git__git_add", files=["tides.txt"], **repository),
            use("git__git_commit", message="Note the tide", **repository),
            use("time__convert_time", **noon),
            bash("git log --format=%s"),
        ],
        dream=[use("git__git_log", **repository)],
    )

    assert "git__git_status" in shown
    assert "time__get_current_time" in shown
    assert "T21:00:00+09:00" in world.results()[3]
    assert "Note the tide" in world.results()[4]
    assert "Note the tide" in world.results(Phase.DREAM)[0]
    assert "git__git_commit" not in world.requests(Phase.DREAM)[0].tools
    assert not world.containers()
