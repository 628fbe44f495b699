"""Carrying out the operator's decision on a tool call that asked first."""

from contextlib import suppress

from orchestrator.actions.callbacks import OnText
from orchestrator.actions.operation import Target
from orchestrator.decisions.calls import as_decision
from orchestrator.decisions.decision import Decision
from orchestrator.home.disk import Busy
from orchestrator.home.torpor_db import State
from orchestrator.journal.payloads import CallEnded
from orchestrator.life import lost_events
from orchestrator.sandbox.protocol import SandboxUnavailable
from orchestrator.tools import pending
from orchestrator.tools.calls import waiting_calls
from orchestrator.waking.features import make_approved_calls

_OUTCOMES = {
    "succeeded": "Approved, and the call was made.",
    "failed": "Approved. The call was made, and failed.",
    "not_made": "Approved, but the call could not be made.",
    "unknown": "Approved and started, but it is unknown whether the call took effect.",
}


def record_decision(target: Target, shown: Decision, *, approved: bool, reason: str) -> int | None:
    """Gives the event of the call, or None if it no longer waits as it was shown."""
    with target.changing() as operation:
        records = operation.records
        lost_events.catch_up(records)  # The operator must have been warned of any loss.
        for call in waiting_calls(records.journal):
            is_it = as_decision(records, call) == shown
            if is_it and pending.decide(records, call, approved=approved, reason=reason):
                operation.lift_hold()
                return call.asked.id
    return None


def make_now(target: Target, asked: int, progress: OnText) -> tuple[str, str]:
    """Makes an approved call, unless a cycle is under way or no sandbox can be had.

    Gives a sentence on the outcome, and the call's result.
    """
    name = target.paths.name
    with suppress(Busy, SandboxUnavailable), target.changing(progress) as operation:
        make_approved_calls(operation.take_charge(State.ASLEEP))
    with target.reading() as records:
        for ended in records.journal.since(asked, CallEnded):
            if ended.data["event"] == asked:
                return _OUTCOMES[ended.data["outcome"]], ended.text
    return f"Approved. The host makes the call before the next turn of {name}.", ""
