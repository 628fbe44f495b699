"""Keeps a wake open for a follow-up after an answer. No model is called meanwhile."""

from datetime import timedelta
from typing import Literal

from orchestrator.host import Host
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.payloads import Lingering, MessagePosted

_STEP_SECONDS = 0.01
_STEPS_BETWEEN_CHECKS = 20
_ROUSING = (Kind.ROUSED, Kind.CALL_DECIDED, Kind.CHANGE)
LingerEnd = Literal["message", "quiet", "stopped"]


def linger(host: Host, answer: Event, delivered: int, most_seconds: float) -> LingerEnd:
    """Waits for a message after `delivered`, until `wake.linger_seconds` after the answer."""
    records = host.records
    journal = records.journal
    now = records.clock.now()
    allowed = records.settings.wake.linger_seconds
    seconds = min(allowed - max((now - answer.at).total_seconds(), 0), most_seconds)
    if any(journal.since(delivered, MessagePosted)):
        return "message"
    if seconds <= 0 or not _may_go_on(host):
        return "quiet"
    end = now + timedelta(seconds=seconds)
    began = journal.append(Phase.HOST, Lingering, seconds=seconds)
    for step in range(round(seconds / _STEP_SECONDS)):  # The count holds if the clock is set back.
        records.clock.sleep(_STEP_SECONDS)
        if any(journal.since(delivered, MessagePosted)):
            return "message"
        if step % _STEPS_BETWEEN_CHECKS:
            continue
        if any(journal.since(answer.id, Kind.STOPPED)):
            return "stopped"
        was_roused = any(any(journal.since(began.id, kind)) for kind in _ROUSING)
        if was_roused or records.clock.now() >= end or not _may_go_on(host):
            break
    return "quiet"


def _may_go_on(host: Host) -> bool:
    return host.may_linger() and not host.is_winding_down() and not host.stop.is_set()
