"""Tells which wakes are routine enough to share a dream, under `dream.batch`."""

from orchestrator.journal.events import Event
from orchestrator.journal.payloads import ToolCalled, WakeEnded, WakeStarted
from orchestrator.journal.store import Journal
from orchestrator.waking.ending import Outcome

_FEW_ACTIONS = 5
_REPORTS = ("notify", "reply", "ask", "mail")
_CHANGES_OF_COURSE = ("set_rule", "drop_rule", "rewrite_purpose")


def is_routine(journal: Journal, ended: Event[WakeEnded]) -> bool:
    """Tells whether a wake was short and went well, and told nobody what a dream should check."""
    data = ended.data
    if data["outcome"] != Outcome.SLEPT or data["messages"] or data["actions"] > _FEW_ACTIONS:
        return False
    for started in journal.tail(1, WakeStarted, before=ended.id):
        for action in journal.since(started.id, ToolCalled):
            if action.id > ended.id:
                break
            if action.data["error"] or action.tool in _REPORTS + _CHANGES_OF_COURSE:
                return False
    return True
