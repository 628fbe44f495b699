"""Requests to a forge's API: conditional, bounded, and never while a rate limit holds."""

import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from orchestrator.clock import Clock, Deadline, OutOfTime
from orchestrator.errors import TorporError
from orchestrator.model.proxy import proxy_url
from orchestrator.redaction.registered_secrets import Redactor
from orchestrator.text import brief, span

_SECONDS = 30
_LARGEST_ANSWER = 20 << 20
_CACHE_BYTES = 8 << 20
_SHORTEST_REST = timedelta(minutes=1)
_LONGEST_REST = timedelta(hours=2)


class ForgeFailed(TorporError):
    """The forge did not do what was asked."""


class Declined(ForgeFailed):
    """The forge understood the request, and said no."""


class TokenRefused(ForgeFailed):
    """The token has expired, or was revoked."""


class Unanswered(ForgeFailed):
    """A request went out and no proper answer came, so it may have taken effect."""


class RateLimited(ForgeFailed):
    def __init__(self, until: datetime, now: datetime) -> None:
        wait = span((until - now).total_seconds())
        super().__init__(f"The forge's rate limit is used up. Try again in {wait}.")
        self.until = until


@dataclass(frozen=True)
class Answer:
    content: bytes
    etag: str | None
    next_page: str | None
    total: int | None
    """How many items all pages have together, if the forge says."""

    def json(self) -> Any:
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError):
            raise Unanswered("The forge's answer is not JSON.") from None


class _Cache:
    """The latest answers that have an ETag. GitHub does not count a 304 against the rate limit."""

    def __init__(self) -> None:
        self._answers: OrderedDict[tuple[str, str], Answer] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: tuple[str, str]) -> Answer | None:
        return self._answers.get(key)

    def put(self, key: tuple[str, str], answer: Answer) -> None:
        with self._lock:
            self._answers[key] = answer
            self._answers.move_to_end(key)
            while sum(len(kept.content) for kept in self._answers.values()) > _CACHE_BYTES:
                self._answers.popitem(last=False)


# Both belong to a token, which several creatures of one orchestrator may share.
_cache = _Cache()
_limited_until: dict[str, datetime] = {}


class Api:
    def __init__(self, base: str, token: str, headers: Mapping[str, str], clock: Clock) -> None:
        self.base = base
        self.time: datetime | None = None
        """The forge's own time at its first answer. The host's clock may differ from it."""
        self._clock = clock
        self._caller = hashlib.sha256(f"{base} {token}".encode()).hexdigest()
        self._redact = Redactor({"token": token})
        if not (token.isascii() and token.isprintable()):
            raise TokenRefused("The token has a character that no token has.")
        self._client = httpx2.Client(
            transport=httpx2.HTTPTransport(proxy=proxy_url(base)),
            headers={"Authorization": f"Bearer {token}", "User-Agent": "torpor", **headers},
            timeout=_SECONDS,
        )

    def close(self) -> None:
        self._client.close()

    def get(self, url: str) -> Answer:
        key = (self._caller, url)
        known = _cache.get(key)
        headers = {"If-None-Match": known.etag} if known and known.etag else {}
        response, content = self._exchange("GET", url, headers=headers)
        answer = known if known and response.status_code == 304 else self._read(response, content)
        if answer.etag:
            _cache.put(key, answer)
        return answer

    def send(self, method: str, url: str, body: Mapping[str, Any]) -> Answer:
        return self._read(*self._exchange(method, url, json=body))

    def _exchange(self, method: str, url: str, **request: Any) -> tuple[httpx2.Response, bytes]:
        now = self._clock.now()
        until = _limited_until.get(self._caller, now)
        if now < until <= now + _LONGEST_REST:
            raise RateLimited(until, now)
        try:
            with self._client.stream(method, url, **request) as response:
                content = _bounded(response)
        except (httpx2.HTTPError, httpx2.InvalidURL, OutOfTime) as error:
            why = brief(self._redact(str(error)), 200).rstrip(".") or "it took too long"
            never_left = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            failure = ForgeFailed if never_left else Unanswered
            raise failure(f"No answer from {self.base}: {why}.") from None
        self.time = self.time or _date_of(response, now)
        if wait := _wait_asked(response, content, now):
            until = now + min(wait, _LONGEST_REST)
            _limited_until[self._caller] = until
            if response.status_code in (403, 429):
                raise RateLimited(until, now)
        return response, content

    def _read(self, response: httpx2.Response, content: bytes) -> Answer:
        if not response.is_success:
            raise self._failure(response, content)
        total = response.headers.get("X-Total-Count", "")
        return Answer(
            content,
            response.headers.get("ETag"),
            response.links.get("next", {}).get("url"),
            int(total) if total.isdecimal() else None,
        )

    def _failure(self, response: httpx2.Response, content: bytes) -> ForgeFailed:
        status = response.status_code
        said = brief(self._redact(_complaint(content) or response.reason_phrase), 300)
        text = f"The forge answered {status}: {said.rstrip('.')}."
        if status == 401:
            return TokenRefused(text)
        if response.is_server_error:
            return Unanswered(text)
        if response.is_redirect:
            return ForgeFailed(f"{text} If the repository has moved, set its new address.")
        return Declined(text)


def _bounded(response: httpx2.Response) -> bytes:
    deadline = Deadline(2 * _SECONDS)
    content = bytearray()
    for chunk in response.iter_bytes():
        deadline.left()
        content += chunk
        if len(content) > _LARGEST_ANSWER:
            raise Unanswered(f"The forge's answer is over {_LARGEST_ANSWER >> 20} MB.")
    return bytes(content)


def _date_of(response: httpx2.Response, otherwise: datetime) -> datetime:
    try:
        return parsedate_to_datetime(response.headers.get("Date", "")).astimezone(UTC)
    except ValueError:
        return otherwise


def _wait_asked(response: httpx2.Response, content: bytes, now: datetime) -> timedelta | None:
    """Follows GitHub's order: Retry-After, then the primary limit's reset, then a minute."""
    headers = response.headers
    is_refusal = response.status_code in (403, 429)
    with suppress(KeyError, ValueError, OverflowError):
        if is_refusal and "Retry-After" in headers:
            return timedelta(seconds=max(int(headers["Retry-After"]), 1))
        if headers["X-RateLimit-Remaining"] == "0":
            reset = datetime.fromtimestamp(int(headers["X-RateLimit-Reset"]), UTC)
            return max(reset - _date_of(response, now), timedelta(seconds=1))
    if response.status_code == 429 or (is_refusal and b"rate limit" in content.lower()):
        return _SHORTEST_REST
    return None


def _complaint(content: bytes) -> str:
    """Gives the forge's reason. GitHub puts the useful part of a 422 under `errors`."""
    try:
        said = json.loads(content)
        details = [d.get("message") if isinstance(d, dict) else d for d in said.get("errors") or []]
        return ": ".join(map(str, filter(None, [said["message"], *details])))
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""
