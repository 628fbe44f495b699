"""JSON lines to and from a sandbox, bounded in size and in time."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.sandbox.protocol import Process
from orchestrator.text import brief, span, storable_json

T = TypeVar("T")
_POLL_SECONDS = 0.5
"""Seconds between looks at the deadline, which may have been cut short."""


class LineFault(Exception):
    """The other side broke the protocol. The text reads on from its name: "The genome …"."""


class Ended(LineFault):
    """The other side has gone."""


@contextmanager
def faults_as_errors() -> Iterator[None]:
    """Turns a broken protocol into an error for the operator, where no genome is to blame."""
    try:
        yield
    except LineFault as fault:
        raise TorporError(f"The sandbox {fault}.") from None


class Lines:
    def __init__(
        self,
        process: Process,
        deadline: Deadline,
        limit: int,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        """`meanwhile` is called during every long wait, and may raise to end it."""
        self._meanwhile = meanwhile
        self._process = process
        self._deadline = deadline
        self._limit = limit
        self._buffer = bytearray()

    def send(self, message: Mapping[str, Any], patience: float) -> None:
        timeout = min(patience, self._deadline.left())
        try:
            self._process.send(json.dumps(message).encode() + b"\n", timeout)
        except TimeoutError:
            raise LineFault("stopped reading its input") from None
        except BrokenPipeError:
            pass  # Its last words are still to be read, and `receive` then reports the end.

    def receive(self, shape: TypeAdapter[T], patience: float) -> T:
        line = self._read_line(patience)
        try:
            return shape.validate_python(storable_json(json.loads(line, parse_constant=int)))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            complaint = brief(f"{where}: {problem['msg']}".lstrip(": "), 200)
            raise LineFault(f"sent a message that is not valid ({complaint})") from None
        except (ValueError, RecursionError):
            shown = brief(line[:200].decode(errors="replace"), 80)
            raise LineFault(f"sent a line that is not JSON: {shown!r}") from None

    def _read_line(self, patience: float) -> bytes:
        end = time.monotonic() + patience
        searched = 0
        while (found := self._buffer.find(b"\n", searched, self._limit + 1)) < 0:
            searched = len(self._buffer)
            if searched > self._limit:
                raise LineFault(f"sent a line of more than {self._limit:,} bytes")
            if time.monotonic() > end:
                raise LineFault(f"was silent for {span(patience)}")
            try:
                data = self._process.receive(min(_POLL_SECONDS, self._deadline.left()))
            except TimeoutError:
                self._meanwhile()
                continue
            if not data:
                raise Ended("ended")
            self._buffer += data
        line = bytes(self._buffer[:found])
        del self._buffer[: found + 1]
        return line
