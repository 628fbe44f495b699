"""Offers outward tools to a model, with the operator's permission checked at every call."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from pydantic import BaseModel

from orchestrator.errors import Refused
from orchestrator.host import Host
from orchestrator.model.toolbox import Output, Toolbox
from orchestrator.settings.schema import Permission
from orchestrator.tools import pending
from orchestrator.tools.outward import OutwardTool
from orchestrator.tools.permissions import permission, require_allowed


def offer_to_wake(toolbox: Toolbox, host: Host, tools: Iterable[OutwardTool]) -> None:
    for tool in tools:
        if _permissions(host, tool) - {"deny"}:
            _add(toolbox, tool, partial(call_or_ask, host, tool))


def offer_to_dream(toolbox: Toolbox, host: Host, tools: Iterable[OutwardTool]) -> None:
    """A dream cannot wait for an approval, so it gets only what is read-only and allowed."""
    for whole in tools:
        tool = whole if whole.read_only else whole.for_dreams
        if tool and "allow" in _permissions(host, tool):
            _add(toolbox, tool, partial(_call_if_allowed, host, tool))


def call_or_ask(host: Host, tool: OutwardTool, given: Any) -> Output:
    """Makes a wake's call, or leaves it to wait for the operator, or refuses it."""
    name = tool.permission_name(given)
    value = permission(host.records.creature, name, tool.default)
    if value == "deny":
        raise Refused(f"Your operator does not allow {name}. Do not try to get around that.")
    pin = tool.pin(host, given)
    if value == "allow" and not pin.must_ask:
        return tool.run(host, given, pin)
    if isinstance(given, BaseModel):
        given = given.model_dump(mode="json", by_alias=True, exclude_unset=True)
    call = pending.ask(host.records, tool.name, given, name, pin)
    text = (
        f"Not made yet: this call waits for your operator's approval, as {call.label}. If they "
        "approve, the host makes it, so do not repeat it. Do other work or sleep: the outcome "
        f"will wake you. {pin.must_ask}"
    )
    return Output(text.strip(), failed=False, ran=False)


def _call_if_allowed(host: Host, tool: OutwardTool, given: Any) -> Output:
    require_allowed(host.records.creature, tool.permission_name(given), tool.default)
    pin = tool.pin(host, given)
    if pin.must_ask:
        raise Refused(f"Not run: it needs the operator's approval. {pin.must_ask}")
    return tool.run(host, given, pin)


def _permissions(host: Host, tool: OutwardTool) -> set[Permission]:
    chosen = host.records.settings.permissions
    return {chosen.get(name, tool.default) for name in tool.permission_names}


def _add(toolbox: Toolbox, tool: OutwardTool, run: Callable[[Any], Output]) -> None:
    if isinstance(tool.schema, dict):
        toolbox.add_unchecked(tool.name, tool.description, tool.schema, run, trust=tool.trust)
    else:
        toolbox.add(tool.name, tool.schema, run, tool.description, trust=tool.trust)
    if not tool.listed:
        toolbox.unlist(tool.name)
