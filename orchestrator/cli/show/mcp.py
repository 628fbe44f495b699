"""MCP servers and their tools, as the operator reads them."""

import shlex
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from orchestrator.actions.mcp import McpServer, McpTool
from orchestrator.cli.show.decisions import PERMISSION_STYLES
from orchestrator.cli.terminal import Piece, hang, say, table
from orchestrator.mcp_client.changes import McpChanges
from orchestrator.text import brief, count, fold


def show_servers(name: str, servers: Sequence[McpServer]) -> None:
    if not servers:
        say(f"{name} has no MCP server. `torpor mcp add {name} --help` says how to add one.")
    for server in servers:
        show_server(server)


def show_server(server: McpServer, *, is_offer: bool = False, stderr: bool = False) -> None:
    with redirect_stdout(sys.stderr if stderr else sys.stdout):
        hang([(server.name, "bold cyan"), "  "], server.url or shlex.join(server.command))
        say((_access(server), "dim"))
        if not server.tools:
            say("It has no tools.")
        elif is_offer:
            _show_offer(server.tools)
        else:
            show_tools(server.tools)
        say()


def _access(server: McpServer) -> str:
    facts = ["Called by the host"]
    if sandbox := server.sandbox:
        network = ", ".join(sandbox.hosts) or sandbox.network
        facts = [f"Network: {network}", f"Workspace: {server.workspace}"]
    facts.append(f"Secrets: {', '.join(server.secrets) or 'none'}")
    return " · ".join(facts)


def _show_offer(tools: Sequence[McpTool]) -> None:
    """Leaves nothing out of a description, since the model will read all of it."""
    rows = []
    for tool in tools:
        hint = "(read-only) " if tool.claims_read_only else ""
        denied = " (stays denied)" if tool.permission == "deny" else ""
        rows.append([f"{tool.name}{denied}", f"{hint}{fold(tool.description)}"])
    table(["TOOL", "WHAT THE SERVER SAYS OF IT"], rows)


def show_tools(tools: Sequence[McpTool]) -> None:
    table(["TOOL", "PERMISSION", "DREAMS", "WHAT THE SERVER SAYS OF IT"], map(_cells, tools))


def _cells(tool: McpTool) -> list[Piece]:
    permission: str = tool.permission
    if tool.news and tool.permission == "ask":
        permission += f" ({tool.news})"
    dreams = "-"
    if tool.read_only:
        dreams = "yes" if tool.permission == "allow" else "once allowed"
    return [
        tool.name,
        (permission, PERMISSION_STYLES[tool.permission]),
        dreams,
        brief(tool.description, 100),
    ]


def show_added(name: str, servers: Sequence[McpServer]) -> None:
    for server in servers:
        allowed = sum(tool.permission == "allow" for tool in server.tools)
        tools = count(len(server.tools), "tool")
        say(f"From its next wake, {name} has {server.name}: {tools}, {allowed:,} allowed.")
    if servers:
        say((f"To let dreams check claims with one: torpor mcp read-only {name} TOOL", "dim"))


def show_changes(name: str, found: Sequence[McpChanges]) -> None:
    if not found:
        show_servers(name, [])
    for changes in found:
        hang([(changes.server, "bold cyan"), "  "], changes.in_words() or "It works, as before.")
    if any(changes.new or changes.changed for changes in found):
        say((f"New and changed tools ask first: torpor permission set {name} TOOL allow", "dim"))
