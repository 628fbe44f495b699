"""Runs the dashboard in a thread, beside whatever else the process does."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from orchestrator.clock import Clock
from orchestrator.home.paths import Home
from orchestrator.web.app import make_app
from orchestrator.web.routing import Site

_LAST_REQUEST_SECONDS = 5


@contextmanager
def serving(home: Home, clock: Clock, listener: socket.socket) -> Iterator[None]:
    site = Site(home, clock)
    config = uvicorn.Config(
        make_app(site),
        log_config=None,
        access_log=False,  # It would hold the token.
        log_level="error",
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_LAST_REQUEST_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        site.closing.set()
        server.should_exit = True
        thread.join(_LAST_REQUEST_SECONDS + 1)
