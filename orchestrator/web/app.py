"""Joins the pages, the actions, the API and the stream into one application."""

import asyncio
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from orchestrator.errors import FAULTS, NotFound, TorporError
from orchestrator.journal.events import Event
from orchestrator.text import brief, to_json
from orchestrator.web import creature_pages, exam_pages, home_pages, page_routes
from orchestrator.web.access import STATIC, Guard, cookie_name, origin
from orchestrator.web.actions import ACTIONS
from orchestrator.web.actions.result import ActionResult
from orchestrator.web.api import READS
from orchestrator.web.message_files import FILE, LARGEST_MESSAGE, MESSAGES, send_file
from orchestrator.web.openapi import OPENAPI, description
from orchestrator.web.rendering import Page, Templates
from orchestrator.web.routing import Handler, Result, Site, Unavailable, given_with
from orchestrator.web.stream import STREAM, stream

_LARGEST_BODY = 200_000
_LARGER_BODIES = {MESSAGES: LARGEST_MESSAGE, page_routes.ALL: page_routes.LARGEST_FORM}
_LONGEST_NOTICE = 400
"""A notice must fit into a cookie once it is encoded."""
_STATUS_TEXTS = {404: "There is nothing at this address.", 405: "This takes another method."}
_FAULTS = (HTTPException, *FAULTS)


def make_app(site: Site, templates: Templates) -> ASGIApp:
    responder = _Responder(site, templates)
    app = Starlette(
        routes=responder.routes(),
        exception_handlers=dict.fromkeys((*_FAULTS, Exception), responder.failure),
        max_body_size=_LARGEST_BODY,
    )
    return Guard(app, site.home, responder.error)


def _json(value: object, status: int = 200) -> Response:
    return Response(f"{to_json(value)}\n", status, media_type="application/json")


def _status_of(error: TorporError) -> int:
    if isinstance(error, NotFound):
        return 404
    return 503 if isinstance(error, Unavailable) else 400


class _Responder:
    """Turns what the routes give or raise into responses."""

    def __init__(self, site: Site, templates: Templates) -> None:
        self._site = site
        self._templates = templates

    def routes(self) -> list[BaseRoute]:
        routes: list[BaseRoute] = [
            Mount(STATIC, StaticFiles(directory=Path(__file__).with_name("static"))),
            Route(STREAM, self._stream_for_page),
            Route(f"/api{STREAM}", self._stream_for_api),
            Route(FILE, lambda request: send_file(self._site, request)),
            Route(OPENAPI, lambda _: _json(description())),
        ]
        for page in [
            *home_pages.PAGES,
            *exam_pages.PAGES,
            *creature_pages.PAGES,
            *page_routes.PAGES,
        ]:
            routes.append(self._route("GET", "", page, self._page))
        for read in READS:
            routes.append(self._route("GET", "/api", read, lambda _, answer: _json(answer)))
        for action in ACTIONS:
            routes.append(self._route("POST", "", action, self._back_to_page))
            routes.append(self._route("POST", "/api", action, lambda _, done: _json(done.result)))
        return routes

    def _route(
        self,
        method: str,
        prefix: str,
        handler: Handler[Result],
        show: Callable[[Request, Result], Response],
    ) -> Route:
        def answer(request: Request, given: dict[str, Any]) -> Response:
            return show(request, handler(self._site, request.path_params, given))

        async def endpoint(request: Request) -> Response:
            request.state.given = await given_with(request)
            try:
                return await run_in_threadpool(answer, request, request.state.given)
            except asyncio.CancelledError:
                if not self._site.closing.is_set():
                    raise
                # Uvicorn has stopped waiting, and would log a traceback and answer in plain text.
                return self.error(request, 503, "The server stopped before this was done.")

        largest = _LARGER_BODIES.get(handler.path)
        return Route(prefix + handler.path, endpoint, methods=[method], max_body_size=largest)

    def _page(self, request: Request, page: Page) -> Response:
        name = cookie_name(request, "notice")
        # A page that only refreshes itself, perhaps in another tab, must not use the notice up.
        waiting = "" if "x-refresh" in request.headers else request.cookies.get(name, "")
        notice = dict(parse_qsl(waiting))
        response = HTMLResponse(
            self._templates.page(page, notice=notice, query=request.state.given)
        )
        if waiting:
            response.delete_cookie(name)
        return response

    def _back_to_page(self, request: Request, outcome: ActionResult[object]) -> Response:
        here = origin(request)
        came_from = request.headers.get("referer", "")
        back = came_from if came_from.startswith(f"{here}/") else f"{here}/"
        response = RedirectResponse(outcome.page or back, 303)
        text = brief(outcome.notice, _LONGEST_NOTICE)
        notice = urlencode({"text": text, "undo": outcome.undo or ""})
        response.set_cookie(cookie_name(request, "notice"), notice, 60, httponly=True)
        return response

    def _stream_for_page(self, request: Request) -> Response:
        name = request.path_params["name"]

        def as_html(event: Event) -> str:
            return json.dumps(self._templates.event(name, event))

        return stream(self._site, request, as_html)

    def _stream_for_api(self, request: Request) -> Response:
        return stream(self._site, request, lambda event: to_json(event.as_json()))

    def failure(self, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            text = _STATUS_TEXTS.get(error.status_code, f"{error.detail}.")
            return self.error(request, error.status_code, text)
        if isinstance(error, TorporError):
            return self.error(request, _status_of(error), str(error))
        log = logging.getLogger("torpor")
        log.error("The dashboard failed at %s", request.scope["path"], exc_info=error)
        return self.error(request, 500, f"Torpor failed: {brief(repr(error), 300)}")

    def error(self, request: Request, status: int, text: str) -> Response:
        if request.scope["path"].startswith("/api/"):
            return _json({"error": text}, status)
        typed = getattr(request.state, "given", {}) if request.method == "POST" else {}
        page = Page("error", {"status": status, "text": text, "typed": typed})
        return HTMLResponse(self._templates.page(page, notice={}, query={}), status)
