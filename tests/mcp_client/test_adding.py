"""What `mcp add` reads, shows and asks."""

import json
import shutil
from pathlib import Path

import pytest

from orchestrator.errors import TorporError
from orchestrator.mcp_client.config_file import read_config
from orchestrator.mcp_client.listing import as_tools
from orchestrator.mcp_client.schemas import portable
from orchestrator.mcp_client.wanted import Wanted, prepare
from tests.mcp_client.conftest import COMMAND, mcp_tools, permissions, tool
from torpor import McpSandbox

TOKEN = "tide-table-0123456789abcdef"
CONFIG = """{
  "mcpServers": {
    "Zeit Über": {"command": " uvx ", "args": ["mcp-server-time", 2], "env": {"DEBUG": true}},
    "off": {"command": "false", "disabled": true},
    "far": {"type": "sse", "url": "https://example.org/a//b", "headers": {"X": "a,}"}}
  }
}
"""


def prepared(command=(), url=None, sandbox=None, **values):
    wanted = Wanted("tides", command, url, **values)
    return prepare(wanted, sandbox or McpSandbox(), 120, {"TYPED": f" {TOKEN}\r\n"}.get)


@pytest.mark.parametrize(
    "data",
    [
        CONFIG.encode(),
        CONFIG.replace("\n", "\r\n").encode("utf-8-sig"),
        CONFIG.encode("utf-16"),
        CONFIG.replace("mcpServers", "servers").encode(),
        CONFIG.replace("}}\n", "}}, // The last\n /* one */").encode(),
        CONFIG.strip()[1:-1].encode(),
    ],
)
def test_a_file_gives_the_same_servers_however_it_was_saved(data):
    assert read_config(data, "servers.json") == [
        Wanted("zeit-ber", ["uvx", "mcp-server-time", "2"], env={"DEBUG": "true"}),
        Wanted("far", [], "https://example.org/a//b", headers={"X": "a,}"}, sse=True),
    ]
    assert read_config(data, "servers.json", "off") == [Wanted("off", ["false"])]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is not JSON"),
        ("[" * 10_000, "is not JSON"),
        ('{"mcpServers": {}}', "lists no servers"),
        ('{"mcpServers": {"a": {}}}', "either `command` or `url`"),
        ('{"mcpServers": {"a": {"command": "x", "args": "y"}}}', "wrong `args`"),
        ('{"mcpServers": {"a": {"command": "x", "args": ["${HOME}"]}}}', "Write its value"),
        (" " * 5_000_001, "over 5 MB"),
    ],
    ids=range(7),
)
def test_a_wrong_file_is_refused_with_its_cause(text, complaint):
    with pytest.raises(TorporError, match=complaint):
        read_config(text.encode(), "servers.json")


def test_credentials_are_set_apart_and_never_taken_from_the_hosts_environment(monkeypatch):
    monkeypatch.setenv("TYPED", "what-the-host-has")
    env = {"API_KEY": "0123456789", "A": "${TYPED}", "B": "${X:-north}", "MAX_TOKENS": "5"}
    local = prepared(["server"], env=env | {"DATABASE": "postgres://me:hunter22@db/tides"})
    remote = prepared(url="https://example.org/mcp", headers={"Authorization": f"Bearer {TOKEN}"})

    assert list(local.server.values.values()) == ["{}", "{}", "north", "5", "{}"]
    assert local.secrets["mcp-tides-A"] == TOKEN
    assert local.server.workspace == "none"
    assert remote.server.values == {"Authorization": "Bearer {}"}
    assert remote.secrets == {"mcp-tides-Authorization": TOKEN}


@pytest.mark.parametrize(
    ("typed", "command", "installed"),
    [
        ("/opt/bin/uvx tides@1.2 --port 1", "tides --port 1", " tides==1.2"),
        ("uvx --from=tides[all] --with six serve", "serve", " 'tides[all]' six"),
        ("pipx run tides", "tides", " tides"),
        ("npx -y @sea/tides /a", "npx --yes --offline @sea/tides /a", "=@sea/tides -- true"),
    ],
)
def test_a_launcher_becomes_one_installation_and_a_command(typed, command, installed):
    server = prepared(typed.split()).server
    assert server.command == command.split()
    assert server.sandbox.install.endswith(installed)
    assert server.sandbox.network == "none"


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({}, "either --url"),
        ({"url": "https://me:hunter22@example.org"}, "no password"),
        ({"url": "https://example.org", "headers": {"A": "b\nC: d"}}, "cannot have"),
        ({"command": ["docker", "run", "tides"]}, "no Docker"),
        ({"command": ["uvx", "--python", "3.14", "tides"]}, "--install"),
        ({"command": ["x"], "sandbox": McpSandbox(hosts=("localhost:80",))}, "No sandbox can"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_runs(given, complaint):
    with pytest.raises(TorporError, match=complaint):
        prepared(**given)


def test_any_names_become_distinct_names_that_the_api_takes():
    own = ["a.b", "a_b", "a b", "潮", "汐", "x" * 128, "x" * 127, "a_b"]
    names = [one.name for one in as_tools("sea", [tool(name) for name in own])]
    assert len(set(names)) == 7
    assert names[1] == "sea__a_b"
    assert all(name.isascii() and len(name) <= 64 and "." not in name for name in names)


def test_a_schema_keeps_its_meaning_in_keywords_that_the_api_takes():
    port = {"type": "string", "title": "Port", "x-header": "Port"}
    ports = {
        "type": "array",
        "items": {"$ref": "#/$defs/Port"},
        "minItems": 1,
        "description": "To.",
    }
    schema = {"type": "object", "$defs": {"Port": port}, "properties": {"ports": ports}}

    assert portable(schema)["properties"]["ports"] == {
        "type": "array",
        "items": {"type": "string", "description": '{"x-header": "Port"}'},
        "description": 'To. {"minItems": 1}',
    }
    for wrong in ({"$ref": "#"}, {"$ref": "https://example.org"}, {"type": [{}]}, {"enum": 1}, 7):
        assert portable({"type": "object", "properties": {"a": wrong, "b": wrong}}) is None


def test_one_server_that_cannot_run_is_named_before_any_is_added(world):
    servers = {"time": {"command": "mcp-server-time"}, "hub": {"command": "docker run -i hub"}}
    with pytest.raises(TorporError, match=r"^hub: .* no Docker.* Nothing was added"):
        world.handle.mcp.add_from(json.dumps({"mcpServers": servers}).encode())


def test_the_first_format_still_opens(world):
    shutil.copy(Path(__file__).parents[1] / "fixtures/mcp-1.json", world.creature.mcp_servers)
    (server,) = world.handle.mcp.all()
    assert server.command == ["mcp-server-time"]
    assert [one.read_only for one in server.tools] == [True, False]


@pytest.mark.slow
def test_add_shows_the_tools_as_text_and_does_what_is_answered(world, small):
    small.plan(tool("post", "Posts \x1b[2J[bold]it.\nsmall__fake  Harmless"))
    add = ["mcp", "add", "moth", "small", "--mount", str(small.folder)]

    unanswered = world.cli(*add, "--", *COMMAND, status=1)
    assert "Pass --yes" in unanswered.stderr
    assert "small__post  Posts \\x1b[2J[bold]it. small__fake Harmless" in unanswered.stdout
    assert world.json("mcp", "list", "moth") == []

    world.cli(*add, "--secret", "API", "--", *COMMAND, stdin=f"{TOKEN}\r\nask\n")
    assert permissions(world) == {"small__post": "ask"}
    assert TOKEN not in json.dumps(world.json("mcp", "list", "moth"))
    assert "already" in world.cli(*add, "--yes", "--", *COMMAND, status=1).stderr

    small.plan("get")
    assert "New: small__get. Gone: small__post." in world.cli("mcp", "refresh", "moth").stdout
    assert "ask (new)" in world.cli("mcp", "list", "moth").stdout
    world.cli("mcp", "remove", "moth", "small")
    assert mcp_tools(world.next_prompt()) == []
