"""Requests to a messenger's API, whose failures and log lines never hold the bot's token."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from orchestrator.messengers.protocol import Rejected, TooLarge, Unavailable
from orchestrator.model.proxy import proxy_url
from orchestrator.redaction.registered_secrets import Redactor
from orchestrator.text import brief

_TIMEOUT_SECONDS = 60
"""It is longer than any poll."""
_TOKEN_IN_A_URL = re.compile(r"/bot\d+(?::|%3A)")


def _holds_no_token(record: logging.LogRecord) -> bool:
    return not _TOKEN_IN_A_URL.search(record.getMessage())


# The library logs each URL, and Telegram's hold the token.
logging.getLogger("httpx2").addFilter(_holds_no_token)


class Api:
    def __init__(self, service: str, address: str, secret: str, *, bearer: bool = False) -> None:
        self._service = service
        self._address = address
        self._redact = Redactor({"token": secret})
        self._client = httpx2.Client(
            transport=httpx2.HTTPTransport(proxy=proxy_url(address)),
            headers={"Authorization": f"Bearer {secret}"} if bearer else {},
            timeout=_TIMEOUT_SECONDS,
        )

    def call(self, method: str, path: str, field: str = "", **request: Any) -> Any:
        """Gives the JSON object that the service answers with, or one field of it."""
        with self._reaching():
            response = self._client.request(method, self._address + path, **request)
        self._require_success(response)
        answer = _object_in(response)
        if answer is None or (field and field not in answer):
            raise Unavailable(f"{self._address} does not answer as {self._service} does.")
        return answer[field] if field else answer

    def download(self, path: str, limit: int) -> bytes:
        """Reads a file, and stops as soon as it passes the limit."""
        data = bytearray()
        url = self._address + path
        with self._reaching(), self._client.stream("GET", url, follow_redirects=True) as response:
            if not response.is_success:
                response.read()
                self._require_success(response)
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > limit:
                    raise TooLarge("The file is too large.")
        return bytes(data)

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            why = brief(self._redact(str(error)), 200).rstrip(".") or type(error).__name__
            text = f"Cannot reach {self._service} at {self._address}: {why}."
            never_left = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise Unavailable(text, is_unsure=not never_left) from None

    def _require_success(self, response: httpx2.Response) -> None:
        if response.is_success:
            return
        status = response.status_code
        answer = _object_in(response) or {}
        said = answer.get("description") or answer.get("error") or response.reason_phrase
        why = brief(self._redact(str(said)), 200).rstrip(".")
        text = f"{self._service} answered {status}: {why}."
        if status == 413:
            raise TooLarge(text)
        if status == 429:
            raise Unavailable(text, wait=_asked_wait(response, answer))
        if status == 401:
            cure = f"Give it a new token with: torpor connect {self._service.lower()}"
            raise Unavailable(f"{text} {cure}", needs_operator=True)
        if status == 409:
            raise Unavailable(f"{text} Another program uses this bot. Give each home its own.")
        # Without the service's own words, the answer may be from a proxy on the way.
        if status in (400, 404) and answer:
            raise Rejected(text)
        raise Unavailable(text, is_unsure=response.is_server_error)


def _object_in(response: httpx2.Response) -> dict[str, Any] | None:
    try:
        found = response.json()
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def _asked_wait(response: httpx2.Response, answer: dict[str, Any]) -> float:
    """Gives the seconds of a 429, which Telegram and Matrix each state in their own way."""
    try:
        if "parameters" in answer:
            return float(answer["parameters"]["retry_after"])
        if "retry_after_ms" in answer:
            return float(answer["retry_after_ms"]) / 1000
        return float(response.headers["Retry-After"])
    except (LookupError, TypeError, ValueError):
        return 0
