"""Decides how long to wait after a failure, and when the operator should hear of it."""

import logging
from contextlib import suppress

from orchestrator.clock import Clock
from orchestrator.errors import FAULTS
from orchestrator.home.alert_queue import WHOLE_HOME
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.messengers.connection import ConnectionFile, Disconnected
from orchestrator.messengers.protocol import Unavailable

log = logging.getLogger("torpor")
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT = 60
"""As a multiple of the first."""
_FAILURES_BEFORE_AN_ALERT = 10
"""With the waits between them, they take about five minutes."""


class Trouble:
    """The run of failures of one job, which is receiving or sending."""

    def __init__(self, home: Home, clock: Clock, file: ConnectionFile, id: str, job: str) -> None:
        self._home = home
        self._clock = clock
        self._file = file
        self._id = id
        self._job = job
        self._failures = 0
        self._last = ""
        self._may_be_stored = True

    def failed(self, error: Exception) -> float:
        """Gives the seconds to wait before the next try."""
        service = self._file.service.title()
        text = str(error) if isinstance(error, FAULTS) else f"{type(error).__name__} in Torpor."
        self._failures += 1
        self._may_be_stored = True
        if text != self._last:
            has_traceback = not isinstance(error, FAULTS)
            log.warning("%s, %s: %s", service, self._job, text, exc_info=has_traceback)
        self._last = text
        is_urgent = isinstance(error, Unavailable) and error.needs_operator
        with suppress(*FAULTS, Disconnected):
            with self._file.changing(self._id) as connection:
                connection.trouble[self._job] = text
            if is_urgent or self._failures >= _FAILURES_BEFORE_AN_ALERT:
                self._alert(f"The connection to {service} does not work. {text}")
        wait: float = FIRST_WAIT_SECONDS * min(2 ** (self._failures - 1), _LONGEST_WAIT)
        return max(wait, error.wait) if isinstance(error, Unavailable) else wait

    def worked(self) -> None:
        if self._failures:
            log.info("%s, %s: it works again.", self._file.service.title(), self._job)
        self._failures = 0
        self._last = ""
        if self._may_be_stored:
            with self._file.changing(self._id) as connection:
                connection.trouble.pop(self._job, None)
            self._may_be_stored = False

    def _alert(self, text: str) -> None:
        """It goes to every other way of reaching the operator, at most once a day."""
        now = self._clock.now()
        with TorporDb(self._home) as index:
            index.outbox.add(WHOLE_HOME, self._file.service, now.date(), text, now)
