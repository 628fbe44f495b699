"""Turns the tools that a server lists into tools with names that a model's API accepts."""

import re
from collections.abc import Sequence

from orchestrator.journal.payloads import Json
from orchestrator.mcp_client.servers import Tool
from orchestrator.text import short_hash

_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 5000
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


def as_tools(server: str, listed: Sequence[Json], known: Sequence[Tool] = ()) -> list[Tool]:
    """Gives the tools in the server's order. One that is `known` and unchanged is that very one."""
    by_own_name: dict[str, Json] = {}
    for definition in listed:
        by_own_name.setdefault(definition["name"], definition)
    names = _model_names(server, list(by_own_name))
    unchanged = {(tool.name, tool.version): tool for tool in known}
    tools = []
    for own_name, definition in by_own_name.items():
        schema = {key: part for key, part in definition["inputSchema"].items() if key != "$schema"}
        tool = Tool(
            name=names[own_name],
            own_name=own_name,
            description=definition.get("description", "")[:_LONGEST_DESCRIPTION],
            input_schema=schema,
            claims_read_only=definition.get("annotations", {}).get("readOnlyHint", False),
        )
        tools.append(unchanged.get((tool.name, tool.version), tool))
    return tools


def _model_names(server: str, own_names: Sequence[str]) -> dict[str, str]:
    """A name that needs no change keeps it, whatever other name would be changed into it."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for own in sorted(own_names, key=lambda own: (bool(_NOT_IN_A_NAME.search(own)), own)):
        name = f"{server}__{_NOT_IN_A_NAME.sub('_', own)}"
        while len(name) > _LONGEST_NAME or name in taken:
            digest = short_hash(f"{name} {own}".encode())[:6]
            name = f"{name[: _LONGEST_NAME - 7]}_{digest}"
        names[own] = name
        taken.add(name)
    return names
