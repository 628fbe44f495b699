"""The journal as server-sent events. An event's id is its place, so a reconnection misses none."""

import asyncio
from collections.abc import AsyncIterator, Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from orchestrator.actions.creature import Creature
from orchestrator.errors import NotFound, TorporError
from orchestrator.journal.events import Event, event_number
from orchestrator.web.access import has_token
from orchestrator.web.routing import CREATURE, Site

STREAM = f"{CREATURE}/stream"
_POLL_SECONDS = 0.25
_BATCH = 200


def stream(site: Site, request: Request, encode: Callable[[Event], str]) -> Response:
    """Answers with each new event of the path's creature. `encode` must give a single line."""
    creature = site.torpor.creature(request.path_params["name"])
    given = request.headers.get("last-event-id") or request.query_params.get("after")
    newest = creature.journal.latest()
    after = event_number(given) if given else newest
    if after is None or after > newest:
        raise TorporError(f"The stream can go on only after an event from e0 to e{newest}.")
    messages = _messages(site, request, creature, after, encode)
    return StreamingResponse(messages, media_type="text/event-stream")


async def _messages(
    site: Site, request: Request, creature: Creature, after: int, encode: Callable[[Event], str]
) -> AsyncIterator[str]:
    def lines_after(last_sent: int) -> list[tuple[int, str]] | None:
        """Gives None once the token has changed or the creature has been destroyed."""
        if not has_token(site.home, request):
            return None
        try:
            events = creature.journal.events(after=last_sent, limit=_BATCH)
        except NotFound:
            return None
        return [(event.id, encode(event)) for event in events]

    # An id goes out at once, so that a connection that drops before any event resumes from here.
    yield f"retry: 1000\nid: e{after}\n\n"
    while not (site.closing.is_set() or await request.is_disconnected()):
        batch = await run_in_threadpool(lines_after, after)
        if batch is None:
            return
        for number, line in batch:
            yield f"id: e{number}\ndata: {line}\n\n"
            after = number
        if len(batch) < _BATCH:
            await asyncio.sleep(_POLL_SECONDS)
