"""Runs the dashboard in a thread, beside whatever else the process does."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from orchestrator.clock import Clock
from orchestrator.errors import FAULTS
from orchestrator.home.git import run_git
from orchestrator.home.paths import Home
from orchestrator.http_server import serving_in_a_thread
from orchestrator.web import diffs, home_pages
from orchestrator.web.app import make_app
from orchestrator.web.rendering import Templates
from orchestrator.web.routing import Site

_LAST_REQUEST_SECONDS = 5
_WARM_UP_DELAY_SECONDS = 1
"""The delay lets the creatures that are due at the start go first."""


@contextmanager
def serving(home: Home, clock: Clock, listener: socket.socket) -> Iterator[None]:
    """Serves the pages and the API for the length of the block."""
    site = Site(home, clock)
    templates = Templates(clock)
    warming = threading.Timer(_WARM_UP_DELAY_SECONDS, _warm_up, (site, templates))
    warming.daemon = True
    with serving_in_a_thread(
        make_app(site, templates),
        listener,
        last_request_seconds=_LAST_REQUEST_SECONDS,
        ending_seconds=_LAST_REQUEST_SECONDS + 1,
    ):
        warming.start()
        try:
            yield
        finally:
            warming.cancel()
            site.closing.set()


def _warm_up(site: Site, templates: Templates) -> None:
    """Does ahead of the first visit what only a first visit would wait for."""
    templates.compile_all()
    diffs.python_lexer()
    with suppress(*FAULTS):  # The page itself will tell of that.
        run_git(site.home.root, "version")
        home_pages.overview_page(site)
        home_pages.spending_page(site)
