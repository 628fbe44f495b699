"""The calls that had to ask first, as the journal tells of them.

A call is asked, decided, and if approved started and ended. It is open until the creature has
read its outcome.
"""

from dataclasses import dataclass

from orchestrator.journal import accounts, stand_ins
from orchestrator.journal.events import Event
from orchestrator.journal.payloads import (
    CallAsked,
    CallDecided,
    CallEnded,
    CallStarted,
    NoticeGiven,
    ToolCalled,
)
from orchestrator.journal.store import Journal
from orchestrator.text import short_hash, to_json


@dataclass
class AskedCall:
    asked: Event[CallAsked]
    decided: Event[CallDecided] | None = None
    started: Event[CallStarted] | None = None
    ended: Event[CallEnded] | None = None

    @property
    def label(self) -> str:
        return self.asked.label

    @property
    def name(self) -> str:
        """Names it in a sentence, with none of the creature's words."""
        return f"{self.label} ({self.asked.data['permission']})"

    @property
    def fingerprint(self) -> str:
        return short_hash(to_json([self.asked.text, self.asked.data]).encode())

    @property
    def is_refused(self) -> bool:
        return self.decided is not None and not self.decided.data["approved"]

    @property
    def is_settled(self) -> bool:
        return self.is_refused or self.ended is not None


def open_calls(journal: Journal) -> list[AskedCall]:
    """Gives the open calls, oldest first. Those from before a fork or an import are none."""
    latest = journal.last(CallAsked)
    if latest is None:
        return []
    start = max(latest.data["open_since"], accounts.own_life_began(journal))
    calls = {asked.id: AskedCall(asked) for asked in journal.since(start, CallAsked)}
    for decided in journal.since(start, CallDecided):
        if call := calls.get(decided.data["event"]):
            call.decided = decided
    for started in journal.since(start, CallStarted):
        if call := calls.get(started.data["event"]):
            call.started = started
    for ended in journal.since(start, CallEnded):
        if call := calls.get(ended.data["event"]):
            call.ended = ended
    return [call for call in calls.values() if not _was_read(journal, call)]


def _was_read(journal: Journal, call: AskedCall) -> bool:
    """The search ends in the first wake after the outcome, so age costs nothing."""
    outcome = call.ended or call.decided
    if outcome is None or not call.is_settled:
        return False
    actions = journal.since(outcome.id, ToolCalled)
    return any(action.data.get("asked") == call.asked.id for action in actions)


def waiting_calls(journal: Journal) -> list[AskedCall]:
    """Gives the calls on which the operator has not decided.

    One that has started was approved, even if the journal has lost that event.
    """
    calls = open_calls(journal)
    return [call for call in calls if not (call.decided or call.started or call.ended)]


def rousing_events(journal: Journal) -> list[Event]:
    """Gives the decisions and outcomes that the creature has not yet been woken for."""
    latest = (call.ended or call.decided for call in open_calls(journal))
    return [event for event in latest if event]


def events_were_lost_since(journal: Journal, event: Event) -> bool:
    """Tells whether the record of a call's start may be missing, as from a restored journal."""
    return any(map(stand_ins.is_stand_in, journal.since(event.id, NoticeGiven)))
