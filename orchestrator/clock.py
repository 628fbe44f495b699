"""The one source of time, and the deadlines that bound long waits."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C back until the block ends, for a step that would leave something behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {n: signal.signal(n, lambda number, _: held.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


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
