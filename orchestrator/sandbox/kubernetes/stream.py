"""The input and output of a process in a pod, over the WebSocket of `attach` or `exec`.

The client library's own session takes four threads, and cannot give up on a send.
"""

import base64
import json
import os
import select
import socket
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import httpcore2
from wsproto import ConnectionType
from wsproto.connection import Connection
from wsproto.events import BytesMessage, CloseConnection, Event, Ping
from wsproto.utilities import ProtocolError

from orchestrator.sandbox.kubernetes.api import PODS, Api
from orchestrator.sandbox.protocol import ERRORS_KEPT

KILLED = 137
_INPUT = b"\0"
_OUTPUT = 1
_ERRORS = 2
_STATUS = 3
_PIECE = 1 << 15
_LONGEST_WAIT = 0.5
"""Seconds between looks at whether another thread has closed the stream."""
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Stream:
    """Runs the command in the container or, without one, attaches to its first process."""

    def __init__(self, api: Api, pod: str, container: str, command: Sequence[str] = ()) -> None:
        self.errors = b""
        self._status = b""
        self._output = bytearray()
        self._unsent = bytearray()
        self._channel: int | None = None
        self._has_ended = False
        self._lock = threading.Lock()
        self._frames = Connection(ConnectionType.CLIENT)
        query = {"container": container, "command": command, "stdin": 1, "stdout": 1, "stderr": 1}
        headers = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
            "Sec-WebSocket-Protocol": "v5.channel.k8s.io, v4.channel.k8s.io",
        }
        path = api.path(PODS, pod, "exec" if command else "attach")
        self._response = api.upgrade(path, query, headers)
        connection = self._response.extensions["network_stream"]
        with suppress(httpcore2.TimeoutException, httpcore2.NetworkError):
            self._take(connection.read(1 << 20, 0.001))  # What came along with the response.
        self._socket: socket.socket = connection.get_extra_info("socket")
        self._socket.setblocking(False)

    @property
    def exit_status(self) -> int | None:
        """Gives None unless the cluster has said how the process ended."""
        try:
            status = json.loads(self._status)
        except ValueError:
            return None
        if status.get("status") == "Success":
            return 0
        causes = status.get("details", {}).get("causes", [])
        codes = [int(cause["message"]) for cause in causes if cause.get("reason") == "ExitCode"]
        return codes[0] if codes else None

    def send(self, data: bytes, timeout: float) -> None:
        end = time.monotonic() + timeout
        for start in range(0, len(data), _PIECE):
            with self._lock:
                self._queue(BytesMessage(_INPUT + data[start : start + _PIECE]))
            while not self._flush():
                self._wait(select.POLLOUT, end)

    def ping(self) -> None:
        """Keeps a load balancer from dropping a quiet stream. It never waits."""
        with suppress(BrokenPipeError):
            with self._lock:
                if not self._unsent:
                    self._queue(Ping())
            self._flush()

    def receive(self, timeout: float) -> bytes:
        """Gives the next bytes of standard output, or none at its end. Raises TimeoutError."""
        end = time.monotonic() + timeout
        while True:
            with self._lock:
                has_read = not (self._output or self._has_ended) and self._read()
                if self._output or self._has_ended:
                    output = bytes(self._output)
                    self._output.clear()
                    return output
            if not has_read or time.monotonic() > end:
                self._wait(select.POLLIN, end)

    def _queue(self, event: Event) -> None:
        if self._has_ended:
            raise BrokenPipeError
        self._unsent += self._frames.send(event)

    def _flush(self) -> bool:
        """Sends what the socket takes, and says whether that was all."""
        with self._lock:
            try:
                while self._unsent:
                    del self._unsent[: self._socket.send(self._unsent)]
            except _NOT_YET:
                return False
            except OSError as error:
                raise BrokenPipeError from error
        return True

    def _read(self) -> bool:
        try:
            self._take(self._socket.recv(1 << 16))
        except _NOT_YET:
            return False
        except (OSError, ProtocolError):
            self._has_ended = True
        return True

    def _take(self, data: bytes) -> None:
        if not data:
            self._has_ended = True
            return
        self._frames.receive_data(data)
        for event in self._frames.events():
            if isinstance(event, BytesMessage):
                self._sort(bytes(event.data))
                if event.message_finished:
                    self._channel = None
            elif isinstance(event, Ping):
                self._unsent += self._frames.send(event.response())
            elif isinstance(event, CloseConnection):
                self._has_ended = True

    def _sort(self, data: bytes) -> None:
        """A message arrives in parts, and its first byte names its channel."""
        if self._channel is None and data:
            self._channel = data[0]
            data = data[1:]
        if self._channel == _OUTPUT:
            self._output += data
        elif self._channel == _ERRORS:
            self.errors = (self.errors + data)[-ERRORS_KEPT:]
        elif self._channel == _STATUS:
            self._status = (self._status + data)[:ERRORS_KEPT]

    def _wait(self, readiness: int, end: float) -> None:
        left = end - time.monotonic()
        if left <= 0:
            raise TimeoutError
        poller = select.poll()
        with suppress(ValueError):  # It has just been closed.
            poller.register(self._socket, readiness)
            poller.poll(min(left, _LONGEST_WAIT) * 1000)

    def close(self) -> None:
        with self._lock:
            self._has_ended = True
            self._response.close()
