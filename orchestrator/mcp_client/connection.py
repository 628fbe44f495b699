"""One open connection to an MCP server, for synchronous code, with a limit on every wait."""

import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import Implementation, ToolListChangedNotification
from pydantic import BaseModel, ValidationError

from orchestrator.clock import Deadline
from orchestrator.journal.payloads import Json
from orchestrator.mcp_client.link import Link
from orchestrator.mcp_client.servers import ServerFailed
from orchestrator.text import span, storable_json

T = TypeVar("T")
MOST_TOOLS = 2000
_MOST_PAGES = 500
_LEAST_SECONDS_TO_START = 30

# The library logs a server's words with tracebacks. What matters of them is raised from here.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class Connection:
    """Every method raises ServerFailed, after which the connection is only fit to be closed."""

    def __init__(self, link: Link, seconds: float, deadline: Deadline, held: ExitStack) -> None:
        """Connects. Closing `held` ends the connection."""
        self.tools_have_changed = False
        self._link = link
        self._seconds = seconds
        self._deadline = deadline
        self._portal = held.enter_context(start_blocking_portal(name="mcp"))
        held.callback(self._portal.call, self._portal.stop, True)
        connected: Future[Client] = Future()
        self._life = self._portal.start_task_soon(self._stay_connected, connected)
        self._client = self._wait(connected, max(seconds, _LEAST_SECONDS_TO_START))

    async def _stay_connected(self, connected: Future[Client]) -> None:
        async with Client(
            self._link.transport(),
            client_info=Implementation(name="torpor", version=version("torpor")),
            message_handler=self._hear,
            validate_tool_results=False,  # A server's schema would run its patterns on the host.
            cache=None,
        ) as client:
            connected.set_result(client)
            await anyio.sleep_forever()

    async def _hear(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self.tools_have_changed = True

    def list_tools(self) -> list[Json]:
        self.tools_have_changed = False
        return self._request(self._all_pages, max(self._seconds, _LEAST_SECONDS_TO_START))

    async def _all_pages(self) -> list[Json]:
        tools: list[Json] = []
        cursor = None
        if self._client.server_capabilities.tools is None:
            return tools
        for _ in range(_MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += map(_as_json, page.tools)
            if len(tools) > MOST_TOOLS:
                raise ServerFailed(f"lists more than {MOST_TOOLS:,} tools")
            if page.next_cursor is None:
                return tools
            if page.next_cursor == cursor:
                break
            cursor = page.next_cursor
        raise ServerFailed("never ends its list of tools")

    def call(self, tool: str, arguments: Json) -> Json:
        """Gives the result as the protocol has it. An error in answer is a failed result."""
        return self._request(partial(self._call, tool, arguments), self._seconds)

    async def _call(self, tool: str, arguments: Json) -> Json:
        try:
            return _as_json(await self._client.call_tool(tool, arguments))
        except (ConnectionClosedError, SessionNotFoundError):
            raise
        except MCPError as error:
            if self._link.trouble:
                raise
            return {"isError": True, "content": [{"type": "text", "text": error.message}]}

    def _request(self, work: Callable[[], Awaitable[T]], seconds: float) -> T:
        self._link.begin_request()
        return self._wait(self._portal.start_task_soon(work), seconds)

    def _wait(self, awaited: Future[T], seconds: float) -> T:
        end = time.monotonic() + seconds
        while not (awaited.done() or self._life.done()):
            self._deadline.left()
            if time.monotonic() > end:
                raise ServerFailed(f"gave no answer in {span(seconds)}")
            self._link.carry(self._portal, awaited)
        finished: Future[Any] = awaited if awaited.done() else self._life
        if error := finished.exception():
            raise self._explained(error)
        return awaited.result(0)

    def _explained(self, error: BaseException) -> ServerFailed:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ServerFailed):
            return error
        if self._link.trouble:
            return ServerFailed(f"failed: {self._link.trouble}")
        if isinstance(error, ValidationError):
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            return ServerFailed(f"sent an answer that is not valid ({where}: {problem['msg']})")
        cause = error.__cause__ if isinstance(error, ConnectionClosedError) else None
        return ServerFailed(f"failed: {str(cause or error) or type(cause or error).__name__}")


def _as_json(message: BaseModel) -> Json:
    values: Json = storable_json(message.model_dump(mode="json", by_alias=True, exclude_none=True))
    return values
