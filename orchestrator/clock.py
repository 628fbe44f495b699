"""The one source of time, and the deadlines that bound long waits."""

import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class OutOfTime(Exception):
    """A phase used up the time that it was given."""


class Stopped(BaseException):
    """The operator asked the host to stop. Unwinds a thread as Ctrl-C unwinds the main one."""


@dataclass
class Deadline:
    """Counts running time, so the hours that a laptop spends suspended do not use it up."""

    seconds: float
    stop: threading.Event = field(default_factory=threading.Event)
    _started: float = field(default_factory=time.monotonic)

    def left(self) -> float:
        """The seconds that remain. Raises when none do, or when the host is stopping."""
        if self.stop.is_set():
            raise Stopped
        left = self.seconds - (time.monotonic() - self._started)
        if left <= 0:
            raise OutOfTime
        return left
