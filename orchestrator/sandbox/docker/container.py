"""One Docker container, spoken to over one attached socket, and the faults of its engine."""

import json
import os
import signal
import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

import docker
from docker.context.config import get_current_context_name
from docker.errors import APIError, DockerException, NotFound
from requests import RequestException

from orchestrator.sandbox.protocol import ERRORS_KEPT, SandboxUnavailable
from orchestrator.text import brief

PODMAN_HEADER = "Libpod-Api-Version"
"""Podman's answers have it, with its version."""
_FRAME = struct.Struct(">BxxxL")
_STDOUT = 1
_CONFLICT = 409
_SIGNALLED = (128 + signal.SIGKILL, 128 + signal.SIGTERM)


def chosen_context() -> str | None:
    """The Docker context that locates the engine, unless that is the default or DOCKER_HOST."""
    name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    return None if os.environ.get("DOCKER_HOST") or name in ("", "default") else name


@contextmanager
def engine(doing: str) -> Iterator[None]:
    try:
        yield
    except APIError as error:
        reason = brief(str(error.explanation or error), 300)
        raise SandboxUnavailable(f"Docker could not {doing}: {reason}") from error
    except (DockerException, RequestException) as error:
        if "PermissionError" in str(error):
            problem = "refuses this user"
            cure = "Join the docker group"
        else:
            context = chosen_context()
            where = f"the context {context}" if context else "DOCKER_HOST"
            problem = "is not reachable"
            cure = f"Start Docker, or check {where}"
        raise SandboxUnavailable(f"The Docker engine {problem}. {cure}, and try again.") from error


def remove_container(client: docker.APIClient, container: str) -> None:
    try:
        client.remove_container(container, force=True)
    except APIError as error:
        if not isinstance(error, NotFound) and error.status_code != _CONFLICT:  # Already going.
            raise


class Container:
    def __init__(self, client: docker.APIClient, container: str) -> None:
        self.id = container
        self.errors = b""
        self.refused_hosts: list[str] = []
        self.after_stop: Callable[[], None] = lambda: None
        """Removes what was made for this container alone."""
        self._client = client
        self._api = f"{client.base_url}/v{client.api_version}"
        self._status: int | None = None
        self._buffer = bytearray()
        self._own_kills = 0
        # Attached before the start, so that no output can be missed.
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._attachment: Any = client.attach_socket(container, streams)
        self._socket: socket.socket = getattr(self._attachment, "_sock", self._attachment)
        # Asked before the start too, because the container's status is removed along with it.
        address = f"{self._api}/containers/{container}/wait"
        self._ending = client.post(
            address, params={"condition": "removed"}, stream=True, timeout=60
        )
        client.start(container)
        # A timeout belongs to a socket object, and one thread may send while another receives.
        is_plain = type(self._socket) is socket.socket
        self._input = self._socket.dup() if is_plain else self._socket

    def send(self, data: bytes, timeout: float) -> None:
        self._input.settimeout(timeout)
        try:
            self._input.sendall(data)
        except ConnectionError as error:
            raise BrokenPipeError from error

    def receive(self, timeout: float) -> bytes:
        end = time.monotonic() + timeout
        while True:
            if output := self._unframe():
                return output
            left = end - time.monotonic()
            if left <= 0:
                raise TimeoutError
            self._socket.settimeout(left)
            try:
                data = self._socket.recv(1 << 16)
            except ConnectionError:
                data = b""
            if not data:
                return b""
            self._buffer += data

    def speaks_within(self, seconds: float) -> bool:
        try:
            return bool(self.receive(seconds))
        except TimeoutError:
            return False

    def _unframe(self) -> bytes:
        output = b""
        while len(self._buffer) >= _FRAME.size:
            stream, size = _FRAME.unpack_from(self._buffer)
            end = _FRAME.size + size
            if len(self._buffer) < end:
                break
            payload = bytes(self._buffer[_FRAME.size : end])
            del self._buffer[:end]
            if stream == _STDOUT:
                output += payload
            else:
                self.errors = (self.errors + payload)[-ERRORS_KEPT:]
        return output

    def stop(self, grace: float = 0) -> int:
        if self._status is None:
            with suppress(TimeoutError):
                end = time.monotonic() + grace
                while self.receive(end - time.monotonic()):
                    pass
            # Closed first: the engine cannot remove a container whose output nobody reads.
            self._attachment._response.close()
            self._socket.close()
            self._input.close()
            try:
                self._status = self._kill()
            finally:
                self.after_stop()
        return self._status

    def _kill(self) -> int:
        with engine("stop a sandbox"), self._ending:
            with suppress(APIError):  # It has ended by itself.
                self._client.kill(self.id)
                self._own_kills = 1
            return int(self._ending.json()["StatusCode"])

    def was_ended_from_outside(self) -> bool:
        """Reads the engine's events, which record `docker kill`, `docker stop` and `docker rm`."""
        if self._status not in _SIGNALLED:
            return False
        query = {"since": "1", "filters": json.dumps({"container": [self.id], "event": ["kill"]})}
        with engine("list a sandbox's events"):
            if PODMAN_HEADER in self._ending.headers:
                query["stream"] = "false"  # Given a time that has passed, it may stop too early.
            else:
                # By the engine's clock: it would hold the answer back until a later time had come.
                now = datetime.fromisoformat(self._client.info()["SystemTime"])
                query["until"] = str(now.timestamp())
            events = self._client.get(f"{self._api}/events", params=query, timeout=60)
            events.raise_for_status()
        return len(events.content.splitlines()) > self._own_kills
