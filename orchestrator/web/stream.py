"""The journal as server-sent events. An event's id is its place, so a reconnection misses none."""

import asyncio
from collections.abc import AsyncIterator, Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from orchestrator.errors import TorporError
from orchestrator.home.paths import CreaturePaths
from orchestrator.journal.events import Event, event_number
from orchestrator.journal.store import Journal
from orchestrator.views.event_feed import latest, stretch
from orchestrator.web.access import has_token
from orchestrator.web.routing import Site

_POLL_SECONDS = 0.25
_BATCH = 200


def stream(site: Site, request: Request, encode: Callable[[Event], str]) -> Response:
    """`encode` gives one line."""
    creature = site.home.creature(request.path_params["name"])
    given = request.headers.get("last-event-id") or request.query_params.get("after")
    with Journal(creature.journal, site.clock) as journal:
        newest = latest(journal)
    if (after := event_number(given) if given else newest) is None or after > newest:
        raise TorporError(f"The stream can go on only after an event from e0 to e{newest}.")
    messages = _messages(site, request, creature, after, encode)
    return StreamingResponse(messages, media_type="text/event-stream")


async def _messages(
    site: Site,
    request: Request,
    creature: CreaturePaths,
    after: int,
    encode: Callable[[Event], str],
) -> AsyncIterator[str]:
    def look() -> list[tuple[int, str]] | None:
        if not (creature.settings.exists() and has_token(site.home, request)):
            return None
        with Journal(creature.journal, site.clock) as journal:
            return [(event.id, encode(event)) for event in stretch(journal, after, _BATCH)]

    # With an id at once, so that a connection that drops before any event resumes from here.
    yield f"retry: 1000\nid: e{after}\n\n"
    while not (site.closing.is_set() or await request.is_disconnected()):
        if (batch := await run_in_threadpool(look)) is None:
            return
        for after, line in batch:
            yield f"id: e{after}\ndata: {line}\n\n"
        if len(batch) < _BATCH:
            await asyncio.sleep(_POLL_SECONDS)
