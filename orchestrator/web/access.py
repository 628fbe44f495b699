"""Admits a request only if it is for this host, from the page's own origin, with the token."""

import hmac
import re
from collections.abc import Callable
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from orchestrator.home.paths import Home
from orchestrator.home.web_token import read_token

STATIC = "/static"
# Any port will do, since a tunnel may change it. A DNS-rebinding site cannot have these names.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::([0-9]{1,5}))?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # Under no-referrer, a form's Origin would be `null`.
    "X-Content-Type-Options": "nosniff",
}
_COOKIE_SECONDS = 365 * 86_400


def origin(request: Request) -> str:
    return f"http://{request.headers['host']}"


def cookie_name(request: Request, what: str) -> str:
    """Names a cookie after the port, since browsers share cookies between two homes' ports."""
    return f"torpor-{what}-{request.url.port or 80}"


def has_token(home: Home, request: Request) -> bool:
    return _is_token(home, _explicit_token(request) or _cookie_token(request))


def _explicit_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else request.query_params.get("token", "")


def _cookie_token(request: Request) -> str:
    return request.cookies.get(cookie_name(request, "token"), "")


def _is_token(home: Home, given: str) -> bool:
    token = read_token(home)  # It is read each time, so a new one shuts the old one out at once.
    return token is not None and given.isascii() and hmac.compare_digest(given, token)


@dataclass
class Guard:
    """Checks each request before the application sees it, and adds the security headers."""

    app: ASGIApp
    home: Home
    refuse: Callable[[Request, int, str], Response]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["Cache-Control"] = "no-cache" if _is_static(scope) else "no-store"
            await send(message)

        respond = self._intercept(Request(scope)) or self.app
        await respond(scope, receive, send_secured)

    def _intercept(self, request: Request) -> Response | None:
        """Gives a refusal or a redirect, or None if the request may go on."""
        host = _OWN_HOST.fullmatch(request.headers.get("host", ""))
        if not host or int(host[1] or 0) > 65_535:
            return self.refuse(
                request, 403, "The dashboard answers only as 127.0.0.1 or localhost."
            )
        sender = request.headers.get("origin")
        only_reads = request.method in ("GET", "HEAD")
        if sender not in (None, origin(request)):
            return self.refuse(request, 403, "That request came from another site.")
        if _is_static(request.scope):
            return None
        if not has_token(self.home, request):
            hint = "Open the link that `torpor up` printed. `torpor web` prints it again."
            return self.refuse(request, 401, f"The token is missing or out of date. {hint}")
        if not (only_reads or sender or _explicit_token(request)):
            return self.refuse(request, 403, "A change needs an Origin, or the token in a header.")
        is_page = only_reads and not request.scope["path"].startswith("/api/")
        if is_page and request.query_params.get("token"):
            return _move_token_to_cookie(request)
        return None


def _is_static(scope: Scope) -> bool:
    return bool(scope["path"].startswith(f"{STATIC}/"))


def _move_token_to_cookie(request: Request) -> Response:
    """Keeps the token out of the address bar, and so out of screenshots and copied links."""
    response = RedirectResponse(request.url.remove_query_params("token"), 303)
    name = cookie_name(request, "token")
    token = _explicit_token(request)
    response.set_cookie(name, token, _COOKIE_SECONDS, httponly=True, samesite="lax")
    return response
