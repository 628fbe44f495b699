"""Whether a tool may be used freely, must ask first, or may not be used."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from orchestrator.errors import Refused
from orchestrator.home.paths import CreaturePaths
from orchestrator.settings.files import creature_settings, read_values
from orchestrator.settings.schema import Permission
from orchestrator.tools.outward import OutwardTool


@dataclass(frozen=True)
class ToolPermission:
    """One permission of a creature, as it is in force."""

    name: str
    value: Permission
    source: Literal["default", "home", "creature"]
    tool: str | None
    """None if the settings name a permission that none of its tools has."""


def permission(creature: CreaturePaths, name: str, default: Permission) -> Permission:
    """Reads the settings afresh, so that a change holds at once for a wake that is under way."""
    return creature_settings(creature).permissions.get(name, default)


def require_allowed(creature: CreaturePaths, name: str, default: Permission) -> None:
    """Guards a call from a dream or a trigger, which cannot wait for an approval."""
    value = permission(creature, name, default)
    if value != "allow":
        raise Refused(f"Not run: the operator's permission for {name} is `{value}`.")


def permissions_of(creature: CreaturePaths, tools: Sequence[OutwardTool]) -> list[ToolPermission]:
    own = read_values(creature.settings).get("permissions", {})
    chosen = creature_settings(creature).permissions
    tool_of = {name: tool for tool in tools for name in tool.permission_names}
    rows = []
    for name in dict.fromkeys([*tool_of, *own]):
        tool = tool_of.get(name)
        if tool and name not in chosen:
            rows.append(ToolPermission(name, tool.default, "default", tool.name))
        else:
            source: Literal["home", "creature"] = "creature" if name in own else "home"
            rows.append(ToolPermission(name, chosen[name], source, tool.name if tool else None))
    return rows
