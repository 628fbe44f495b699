"""A small server of our own, in a folder that a sandbox can mount."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from torpor import McpSandbox

COMMAND = ["python3", "/mnt/small/small_server.py"]


def tool(name, description="", **schema):
    described = description or f"Does {name}."
    return {"name": name, "description": described, "inputSchema": {"type": "object", **schema}}


class Small:
    def __init__(self, world, folder):
        self.world = world
        self.folder = folder
        folder.mkdir()
        shutil.copy(Path(__file__).with_name("small_server.py"), folder)

    def plan(self, *tools, **behaviour):
        definitions = [tool(one) if isinstance(one, str) else one for one in tools]
        (self.folder / "plan.json").write_text(json.dumps({"tools": definitions, **behaviour}))

    def add(self, name="small", sandbox=None, allow=True, **more):
        sandbox = replace(sandbox or McpSandbox(), mounts=(str(self.folder),))
        return self.world.handle.mcp.add(name, COMMAND, sandbox=sandbox, allow=allow, **more)


@pytest.fixture
def small(world, tmp_path):
    return Small(world, tmp_path / "small")


def permissions(world):
    return {tool.name: tool.permission for one in world.handle.mcp.all() for tool in one.tools}


def mcp_tools(request):
    return [name for name in request.tools if "__" in name or name.startswith("mcp_")]
