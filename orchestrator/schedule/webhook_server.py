"""The server for webhooks. All that it can do is fire the trigger whose token it is given."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from orchestrator.clock import Clock
from orchestrator.errors import FAULTS
from orchestrator.home.disk import lock
from orchestrator.home.paths import NAME, Home
from orchestrator.host import Records
from orchestrator.http_server import serving_in_a_thread
from orchestrator.schedule.plan import replan
from orchestrator.text import brief, clip
from orchestrator.waking.triggers.standing import Triggers
from orchestrator.waking.triggers.webhook import Webhook

log = logging.getLogger("torpor")
LARGEST_BODY = 256_000
MOST_UNREAD = 20
_SHOWN = 8000
_BODY_SECONDS = 10
_MOST_CONNECTIONS = 200
_EVENT_HEADERS = ("x-github-event", "x-gitea-event", "x-gitlab-event")
"""A forge names the sort of news only here, and not in the body."""


@contextmanager
def serving(home: Home, clock: Clock, listener: socket.socket) -> Iterator[None]:
    receiver = _Receiver(home, clock)
    paths = ("/hooks/{name}", "/hooks/{name}/{token}")
    routes = [Route(path, receiver.answer, methods=["POST"]) for path in paths]
    with serving_in_a_thread(
        Starlette(routes=routes, max_body_size=LARGEST_BODY),
        listener,
        last_request_seconds=1,
        ending_seconds=_BODY_SECONDS,
        most_connections=_MOST_CONNECTIONS,
    ):
        yield


class _Receiver:
    def __init__(self, home: Home, clock: Clock) -> None:
        self._home = home
        self._clock = clock

    async def answer(self, request: Request) -> Response:
        name = request.path_params["name"]
        bearer = request.headers.get("authorization", "").partition(" ")[2].strip()
        token = request.path_params.get("token", bearer)
        try:
            await run_in_threadpool(self._admit, name, token)  # Before any of the body is read.
            body = await asyncio.wait_for(request.body(), _BODY_SECONDS)
            await run_in_threadpool(self._deliver, name, token, _as_text(request, body))
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "The body did not arrive.") from None
        except FAULTS as error:
            log.warning("A webhook for %s was not taken: %s", name, error)
            raise HTTPException(503, "It cannot be taken now. Try again later.") from None
        return PlainTextResponse("Accepted.\n", 202)

    def _admit(self, name: str, token: str) -> None:
        with self._records(name) as records:
            _webhook(records, token)

    def _deliver(self, name: str, token: str, text: str) -> None:
        with self._records(name) as records:
            with lock(records.creature.lock("triggers")):
                webhook = _webhook(records, token)
                if len(webhook.waiting(records)) >= MOST_UNREAD:
                    raise HTTPException(429, f"{MOST_UNREAD} calls are unread. Try again later.")
                text = records.journal.redact(text).replace(token, "[its token]")
                webhook.fire(records, clip(text, _SHOWN))
            replan(records)

    def _records(self, name: str) -> Records:
        if not (NAME.fullmatch(name) and self._home.place_for(name).settings.is_file()):
            raise _unknown_token()
        return Records(self._home.place_for(name), self._clock)


def _webhook(records: Records, token: str) -> Webhook:
    for trigger in Triggers(records).all:
        if isinstance(trigger, Webhook) and trigger.opens_to(token):
            return trigger
    raise _unknown_token()


def _unknown_token() -> HTTPException:
    """The answer is the same for an unknown creature, so that it gives no name away."""
    return HTTPException(401, "No webhook has this token.")


def _as_text(request: Request, body: bytes) -> str:
    named = [header for header in _EVENT_HEADERS if header in request.headers]
    lines = [f"{header}: {brief(request.headers[header], 100)}" for header in named[:1]]
    return "\n".join([*lines, body.decode(errors="replace")]).strip()
