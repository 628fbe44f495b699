"""Carries MCP messages over HTTP from the host, which adds the credential."""

from collections.abc import AsyncIterator
from concurrent.futures import Future, wait
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from anyio.from_thread import BlockingPortal
from mcp.client import Transport
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from orchestrator.mcp_client.link import MOST_BYTES, TOO_MUCH
from orchestrator.mcp_client.servers import ServerFailed
from orchestrator.model.proxy import proxy_url

_POLL_SECONDS = 0.2
_TIMEOUT = httpx2.Timeout(30, read=None)  # The connection bounds the time of a whole request.


class HttpLink:
    def __init__(self, url: str, headers: dict[str, str], *, sse: bool) -> None:
        self.trouble = ""
        self._url = url
        self._proxy = proxy_url(url)
        self._headers = {"User-Agent": "Torpor", **headers, "Accept-Encoding": "identity"}
        self._is_sse = sse
        self._bytes = 0
        self._fault = ""

    def transport(self) -> Transport:
        if self._is_sse:
            return sse_client(
                self._url, httpx_client_factory=self._client, max_sse_event_size=MOST_BYTES
            )
        return self._streamable()

    @asynccontextmanager
    async def _streamable(self) -> AsyncIterator[Any]:
        async with (
            self._client() as client,
            streamable_http_client(
                self._url,
                http_client=client,
                max_sse_event_size=MOST_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def _client(self, *_: object, **__: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            transport=httpx2.AsyncHTTPTransport(proxy=self._proxy),
            headers=self._headers,
            timeout=_TIMEOUT,
            event_hooks={"response": [self._inspect]},
        )

    async def _inspect(self, response: httpx2.Response) -> None:
        if self._is_sse or response.request.method == "POST":
            self.trouble = f"HTTP {response.status_code}" if response.is_error else ""
        if response.headers.get("content-encoding", "identity") != "identity":
            self._fail("sent a compressed answer unasked, whose size cannot be bounded")
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Counted(response.stream, self)

    def count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MOST_BYTES:
            self._fail(TOO_MUCH)

    def _fail(self, fault: str) -> None:
        self._fault = fault
        self.trouble = f"it {fault}"
        raise httpx2.ReadError(fault)

    def begin_request(self) -> None:
        self._bytes = 0
        self.trouble = ""

    def carry(self, portal: BlockingPortal, awaited: Future[Any]) -> None:
        wait([awaited], _POLL_SECONDS)
        if self._fault:
            raise ServerFailed(self._fault)


class _Counted(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, link: HttpLink) -> None:
        self._stream = stream
        self._link = link

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self._stream:
            self._link.count(len(piece))
            yield piece

    async def aclose(self) -> None:
        await self._stream.aclose()
