"""Lets `torpor stop`, from any process, end a running wake."""

import time

from orchestrator.journal.events import Event, Kind
from orchestrator.journal.store import Journal

STOPPED = "The operator stopped it on purpose."
_SECONDS_BETWEEN_LOOKS = 0.1


class StoppedByOperator(BaseException):
    """It passes every handler of faults on its way out of the wake, as Ctrl-C does."""


class StopCheck:
    """Raises once the journal holds a request to stop this wake. It is called in every wait."""

    def __init__(self, journal: Journal, started: Event) -> None:
        self._journal = journal
        self._started = started
        self._next_look = 0.0

    def __call__(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        if any(self._journal.since(self._started.id, Kind.STOPPED)):
            raise StoppedByOperator
