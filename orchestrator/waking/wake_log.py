"""Reads past wakes from the journal."""

from collections.abc import Iterator

from orchestrator.journal.events import Event
from orchestrator.journal.payloads import WakeEnded, WakeStarted
from orchestrator.journal.store import Journal


def finished_wakes(
    journal: Journal, after: int
) -> Iterator[tuple[Event[WakeStarted], Event[WakeEnded]]]:
    """Gives the start and the end of each wake that began after an event."""
    endings = journal.since(after, WakeEnded)
    for started in journal.since(after, WakeStarted):
        if ended := next((event for event in endings if event.id > started.id), None):
            yield started, ended
