"""Puts a tool call and its result on record."""

from orchestrator.journal.events import Event, Phase, Trust, trust_by_name
from orchestrator.journal.payloads import CallData, ToolCalled
from orchestrator.journal.store import Journal


def record_action(
    journal: Journal,
    phase: Phase,
    call: CallData,
    output: str,
    *,
    error: bool,
    ran: bool,
    trust: Trust | None = None,
    is_check: bool = False,
) -> Event[ToolCalled]:
    """Without `trust`, the tool's name decides how far its result is trusted."""
    payload = ToolCalled(
        call=call["id"],
        tool=call["name"],
        input=call["input"],
        error=error,
        ran=ran,
        trust=trust or trust_by_name(phase, call["name"]),
    )
    if is_check:
        payload["check"] = True
    return journal.append(phase, ToolCalled, output, **payload)
