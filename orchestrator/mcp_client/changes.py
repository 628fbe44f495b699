"""Takes in a server's present tools. What is new or changed asks, and the operator is told."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import Json, NoticeGiven
from orchestrator.mcp_client.listing import as_tools
from orchestrator.mcp_client.servers import Server, Tool, changing_servers, read_servers
from orchestrator.settings.edit import change_permissions
from orchestrator.settings.files import creature_settings
from orchestrator.text import brief, short_hash


@dataclass(frozen=True)
class McpChanges:
    """How a server's tools differ from those that it listed before."""

    server: str
    new: list[str]
    changed: list[str]
    gone: list[str]

    def in_words(self) -> str:
        """Gives an empty text if nothing differs."""
        groups = {"New": self.new, "Changed": self.changed, "Gone": self.gone}
        parts = (
            f"{what}: {brief(', '.join(names), 300)}." for what, names in groups.items() if names
        )
        return " ".join(parts)


def take_listing(records: Records, server: Server, listed: Sequence[Json]) -> McpChanges:
    creature = records.creature
    nothing = McpChanges(server.name, [], [], [])
    entry = read_servers(creature).get(server.name)
    if entry is None or entry.server != server:
        return nothing
    if not _compare(server, entry.tools, as_tools(server.name, listed, entry.tools)).in_words():
        return nothing
    with changing_servers(creature) as known:
        entry = known.get(server.name)
        if entry is None or entry.server != server:
            return nothing
        tools = as_tools(server.name, listed, entry.tools)
        changes = _compare(server, entry.tools, tools)
        unseen = [*changes.new, *changes.changed]
        # The permissions go first, so that a crash cannot leave an unseen tool allowed.
        chosen = creature_settings(creature).permissions
        change_permissions(creature, {n: "ask" for n in unseen if chosen.get(n) == "allow"})
        for tool in tools:
            if tool.name in unseen:
                tool.news = "new" if tool.name in changes.new else "changed"
        entry.tools = tools
        _tell(records, changes, tools)
    return changes


def _compare(server: Server, before: Sequence[Tool], after: Sequence[Tool]) -> McpChanges:
    old = {tool.name: tool.version for tool in before}
    now = {tool.name: tool.version for tool in after}
    return McpChanges(
        server.name,
        new=[name for name in now if name not in old],
        changed=[name for name in now if name in old and old[name] != now[name]],
        gone=[name for name in old if name not in now],
    )


def _tell(records: Records, changes: McpChanges, tools: Sequence[Tool]) -> None:
    if not changes.in_words():
        return
    text = f"The MCP server {changes.server} has other tools now. {changes.in_words()}"
    if changes.new or changes.changed:
        text += " New and changed tools ask first."
    records.journal.append(Phase.HOST, NoticeGiven, text)
    listing = short_hash(" ".join(tool.version for tool in tools).encode())
    occasion = f"{changes.server} {listing} {records.clock.now():%F}"
    records.alert("mcp", occasion, f"{records.name}: {text}\nRun: torpor mcp list {records.name}")
