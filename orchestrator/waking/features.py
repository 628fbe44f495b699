"""The one list of the features that give a creature outward tools or a section of its prompt."""

from collections.abc import Callable

from orchestrator.forge import tools as forge_tools
from orchestrator.host import Host, Records
from orchestrator.model.conversation import Conversation
from orchestrator.model.toolbox import Toolbox
from orchestrator.repository import briefing
from orchestrator.tools import approved, guard
from orchestrator.tools.calls import AskedCall, open_calls, waiting_calls
from orchestrator.tools.outward import Contribution, OutwardTool
from orchestrator.tools.permissions import permissions_of
from orchestrator.waking import http_tool


def _mcp_tools(records: Records) -> Contribution:
    if not records.creature.mcp_servers.exists():
        return Contribution()
    from orchestrator.waking import mcp_tools

    return mcp_tools.contribution(records)


def _app(records: Records) -> Contribution:
    if not records.settings.app.enabled:
        return Contribution()
    from orchestrator.apps.tools import contribution

    return contribution(records)


FEATURES: list[Callable[[Records], Contribution]] = [
    http_tool.contribution,
    briefing.contribution,
    _app,
    forge_tools.contribution,
    _mcp_tools,
]
"""Each must be quick and start nothing, because listing the permissions calls it too."""
_MOST_NAMED = 30


def outward_tools(records: Records) -> list[OutwardTool]:
    return [tool for feature in FEATURES for tool in feature(records).tools]


def make_approved_calls(host: Host) -> None:
    approved.make_approved_calls(host, outward_tools)


def add_dream_tools(toolbox: Toolbox, host: Host) -> None:
    guard.offer_to_dream(toolbox, host, outward_tools(host.records))


class WakeFeatures:
    """The features' part in one wake. The tools are fixed when it begins."""

    def __init__(self, host: Host, toolbox: Toolbox) -> None:
        self._host = host
        contributions = [feature(host.records) for feature in FEATURES]
        tools = [tool for contribution in contributions for tool in contribution.tools]
        guard.offer_to_wake(toolbox, host, tools)
        sections = [contribution.prompt for contribution in contributions]
        sections.append(_permissions_prompt(host.records, tools))
        self.prompt = "".join(f"\n\n{section}" for section in sections if section)
        self._told: list[AskedCall] = []

    def tell_outcomes(self, conversation: Conversation) -> None:
        """Makes the calls that were approved meanwhile, and puts all outcomes in the next turn."""
        make_approved_calls(self._host)
        calls = open_calls(self._host.records.journal)
        self._told = [call for call in calls if call.is_settled]
        for call in self._told:
            conversation.say(approved.announcement(call), record=False, source=call.ended)

    def note_outcomes_read(self) -> None:
        """Closes those calls, once the model has answered a request that held their outcomes."""
        for call in self._told:
            approved.note_read(self._host.records.journal, call)
        self._told = []


def _permissions_prompt(records: Records, tools: list[OutwardTool]) -> str:
    """Names only what is restricted, so a creature that may do everything pays nothing."""
    if not tools:
        return ""
    rows = [row for row in permissions_of(records.creature, tools) if row.tool]
    lines = []
    for value, words in (("ask", "Wait for your operator's approval"), ("deny", "Not allowed")):
        names = [row.name for row in rows if row.value == value]
        if names:
            more = " and more" if len(names) > _MOST_NAMED else ""
            lines.append(f"- {words}: {', '.join(names[:_MOST_NAMED])}{more}")
    for call in waiting_calls(records.journal):
        lines.append(f"- Your call {approved.short_form(call)} was still waiting when you woke.")
    return "\n".join(["# Permissions\n", *lines]) if lines else ""
