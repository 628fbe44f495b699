"""Carries MCP messages over a sandbox's standard input and output.

Only the thread that started the sandbox touches it, and only while it waits for an answer. So a
server that talks between calls fills its own pipe, and costs the host nothing.
"""

import math
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future, wait
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal
from mcp.client import Transport
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter
from pydantic import ValidationError

from orchestrator.mcp_client.link import MOST_BYTES, TOO_MUCH
from orchestrator.mcp_client.servers import ServerFailed
from orchestrator.sandbox.protocol import Process

_POLL_SECONDS = 0.05
_HANDOVER_SECONDS = 0.005
_LAST_ANSWER_SECONDS = 0.5
_SEND_SECONDS = 20
_MOST_LINES = 10_000


class StdioLink:
    def __init__(self, process: Process) -> None:
        self.trouble = ""
        self._process = process
        self._to_library, self._from_server = anyio.create_memory_object_stream[
            SessionMessage | Exception
        ](math.inf)
        self._outgoing: deque[bytes] = deque()
        self._partial = bytearray()
        self._bytes = 0
        self._lines = 0

    def transport(self) -> Transport:
        return self._streams()

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[Any]:
        to_server, from_library = anyio.create_memory_object_stream[SessionMessage](math.inf)

        async def collect() -> None:
            async for wrapped in from_library:
                line = wrapped.message.model_dump_json(by_alias=True, exclude_unset=True)
                self._outgoing.append(line.encode() + b"\n")

        with to_server, from_library, self._to_library, self._from_server:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(collect)
                yield self._from_server, to_server
                tasks.cancel_scope.cancel()

    def begin_request(self) -> None:
        self._bytes = len(self._partial)
        self._lines = 0

    def carry(self, portal: BlockingPortal, awaited: Future[Any]) -> None:
        if not wait([awaited], _HANDOVER_SECONDS).done:
            self._send()
            self._receive(portal, awaited)

    def _send(self) -> None:
        try:
            while self._outgoing:
                with suppress(BrokenPipeError):  # Reading then finds the end.
                    self._process.send(self._outgoing.popleft(), _SEND_SECONDS)
        except TimeoutError:
            raise ServerFailed("stopped reading its input") from None

    def _receive(self, portal: BlockingPortal, awaited: Future[Any]) -> None:
        """Reads until it has handed the library a message, or the server pauses."""
        for _ in range(64):
            try:
                data = self._process.receive(_POLL_SECONDS)
            except TimeoutError:
                return
            if not data:
                wait([awaited], _LAST_ANSWER_SECONDS)  # The library may still be reading it.
                if awaited.done():
                    return
                raise ServerFailed(f"ended with status {self._process.stop(grace=2)}")
            messages = self._messages_in(data)
            if messages:
                portal.call(self._hand_over, messages)
            if messages or len(data) < 4096:
                return

    def _messages_in(self, data: bytes) -> list[SessionMessage]:
        self._bytes += len(data)
        self._lines += data.count(b"\n")
        if self._bytes > MOST_BYTES:
            raise ServerFailed(TOO_MUCH)
        if self._lines > _MOST_LINES:
            raise ServerFailed(f"sent more than {_MOST_LINES:,} lines for one request")
        self._partial += data
        if b"\n" not in data:
            return []
        *lines, self._partial = self._partial.split(b"\n")
        messages = []
        for line in lines:
            # A banner, or a stray print, is passed over. It may lack its line end.
            with suppress(ValidationError):
                message = jsonrpc_message_adapter.validate_json(line[max(line.find(b"{"), 0) :])
                messages.append(SessionMessage(message))
        return messages

    def _hand_over(self, messages: list[SessionMessage]) -> None:
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            for message in messages:
                self._to_library.send_nowait(message)
