"""Serves a web application in a thread, for the dashboard and for the webhook listener."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp


@contextmanager
def serving_in_a_thread(
    app: ASGIApp,
    listener: socket.socket,
    *,
    last_request_seconds: int,
    ending_seconds: float,
    most_connections: int | None = None,
) -> Iterator[None]:
    """Serves for the length of the block, and then waits up to `ending_seconds` for the thread."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # It would hold the token.
        log_level="error",
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        ws="none",
        limit_concurrency=most_connections,
        timeout_graceful_shutdown=last_request_seconds,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(ending_seconds)
