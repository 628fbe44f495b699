"""Makes one request through the anthropic SDK. Retries are the meter's business."""

import gc
import json
import os
import re
import ssl
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pydantic_core import PydanticSerializationError, to_json

from orchestrator.clock import Deadline
from orchestrator.model.api_errors import ApiError, Server, classify
from orchestrator.model.faults import (
    ModelFailed,
    ModelUnavailable,
    NotSetUp,
    RetryableError,
    ThinkingRefused,
    Unreachable,
)
from orchestrator.model.proxy import Proxy, proxy_for
from orchestrator.model.reply import ReplyAssembler
from orchestrator.settings.sections.model import (
    ANTHROPIC_ADDRESS,
    ANTHROPIC_KEYS,
    ModelFacts,
    is_web_address,
)
from orchestrator.text import brief

if TYPE_CHECKING:  # The SDK takes seconds to import, so it waits for the first call.
    import anthropic

_IDLE_SECONDS = 600  # A local model may read a long prompt for minutes before its first byte.
_SHORT_CALL_SECONDS = 30
_NO_KEY = "none"  # The SDK sends no request without one.
_NO_SUCH_ROUTE = (404, 405, 501)


@dataclass
class Attempt:
    """What is known of one request, however it ended."""

    assembly: ReplyAssembler = field(default_factory=ReplyAssembler)
    unreported: bool = False
    """The server may have done work, and billed it, without saying how much."""


class Endpoint:
    """One model server. `for_model` leads from it to the server of a model that has its own."""

    def __init__(self, key: str, base_url: str | None = None, *, direct: bool = False) -> None:
        """`direct` ignores the environment's proxy."""
        self._key = key
        self._direct = direct
        address = base_url or _variable("ANTHROPIC_BASE_URL") or ANTHROPIC_ADDRESS
        self.server = Server(address)
        self.outages: dict[str, datetime] = {}
        """When each model that is out of service was last given up on."""
        self._gets_account_headers = True
        self._without_thinking: set[str] = set()
        self._others: dict[Server, Endpoint] = {}
        self._others_lock = threading.Lock()

    @classmethod
    def from_environment(cls, *, checked: bool = True) -> "Endpoint":
        """Unless it is `checked`, a missing key is an error only for a model that needs it."""
        variable = next(filter(_variable, ANTHROPIC_KEYS), ANTHROPIC_KEYS[0])
        endpoint = cls(_variable(variable))
        endpoint.server = Server(endpoint.server.address, key_variable=variable)
        if checked:
            endpoint.require_set_up()
        return endpoint

    def for_model(self, model: str, facts: ModelFacts) -> "Endpoint":
        """Gives the endpoint that serves a model. This one's key never goes to another."""
        if not (facts.base_url or facts.key_variable):
            return self
        server = Server(self.server.address, key_variable=facts.key_variable)
        if facts.base_url:
            server = Server(facts.base_url, f'models."{model}".base_url', facts.key_variable)
        with self._others_lock:
            if server not in self._others:
                key = _variable(facts.key_variable) if facts.key_variable else _NO_KEY
                other = Endpoint(key, server.address)
                other.server = server
                other._gets_account_headers = facts.key_variable in ANTHROPIC_KEYS
                self._others[server] = other
            return self._others[server]

    def require_set_up(self) -> None:
        """Raises NotSetUp unless the key, the address and the proxy are fit for a request."""
        variable = self.server.key_variable
        if not self._key and variable in ANTHROPIC_KEYS:
            raise NotSetUp(
                f"{variable} is not set. Export your key, give a local model a base_url of its "
                "own, or try `torpor demo`, which needs no key."
            )
        if not self._key:
            raise NotSetUp(f"{variable} is not set. A model's key_variable names it, so export it.")
        if not re.fullmatch(r"[!-~]+", self._key):
            raise NotSetUp(f"{variable} has a space or an odd character. Copy it again.")
        if not is_web_address(self.server.address):
            raise NotSetUp(
                f"{self.server.address_setting} must be an address that starts with http(s)://."
            )
        if self._gets_account_headers and not re.fullmatch(r"[!-~]*", _workspace()):
            raise NotSetUp("ANTHROPIC_WORKSPACE_ID has a space or an odd character. Copy it again.")
        _ = self._proxy

    @cached_property
    def _proxy(self) -> Proxy | None:
        return None if self._direct else proxy_for(self.server.address)

    @cached_property
    def _client(self) -> "anthropic.Anthropic":
        self.require_set_up()
        _load_sdk()
        import anthropic
        import httpx2

        try:
            trusted = self.server.address.startswith("http:") or httpx2.create_ssl_context()
        except OSError as error:
            raise NotSetUp(
                f"The certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read ({error})."
            ) from None
        proxy = self._proxy.url if self._proxy else None
        return anthropic.Anthropic(
            api_key=self._key,
            base_url=self.server.address,
            max_retries=0,
            default_headers=self._headers(),
            http_client=anthropic.DefaultHttpxClient(trust_env=False, proxy=proxy, verify=trusted),
        )

    def _headers(self) -> dict[str, Any]:
        import anthropic

        if self._gets_account_headers:
            return {"anthropic-workspace-id": _workspace()} if _workspace() else {}
        # The SDK would add these, which may hold a gateway's credentials, to any server's requests.
        headers: dict[str, Any] = {}
        for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n"):
            name = line.partition(":")[0].strip()
            if name.lower() == "authorization":
                headers[name] = f"Bearer {self._key}"
            elif name:
                headers[name] = anthropic.Omit()
        return headers

    def warm(self) -> None:
        """Does now the slow part of the first request. It sends nothing."""
        _load_sdk()
        if self._key:
            _ = self._client

    def close(self) -> None:
        for other in self._others.values():
            other.close()
        if "_client" in self.__dict__:
            self.__dict__.pop("_client").close()

    def stream(self, request: dict[str, Any], attempt: Attempt, deadline: Deadline) -> None:
        """Fills the attempt with a whole reply, or raises."""
        try:
            self._stream(self._as_accepted(request), attempt, deadline)
        except ThinkingRefused:
            if not self._stop_asking_for_thinking(request):
                raise
            self._stream(self._as_accepted(request), attempt, deadline)

    def _as_accepted(self, request: dict[str, Any]) -> dict[str, Any]:
        if request["model"] not in self._without_thinking:
            return request
        return {key: value for key, value in request.items() if key != "thinking"}

    def _stop_asking_for_thinking(self, request: dict[str, Any]) -> bool:
        """Says whether the request is worth sending again, now without that parameter."""
        self._without_thinking.add(request["model"])
        return "thinking" in request

    def _stream(self, request: dict[str, Any], attempt: Attempt, deadline: Deadline) -> None:
        client = self._client
        assembly = attempt.assembly
        has_content = False
        import anthropic
        import httpx2

        timeout = httpx2.Timeout(min(_IDLE_SECONDS, deadline.left()), connect=15)
        # As bytes, because `messages.create` would copy the whole conversation in Python.
        with (
            self._as_faults(request["model"], attempt),
            client.post(
                "/v1/messages",
                content=_encoded({**request, "stream": True}),
                options={"timeout": timeout},
                cast_to=object,
                stream=True,
                stream_cls=anthropic.Stream[object],
            ) as stream,
        ):
            # Raw events include the pings, so the deadline is seen while the model is silent.
            for event in anthropic.Stream.raw_events(stream.response):
                if event.event == "content_block_start":
                    has_content = True
                if event.event == "error":
                    attempt.unreported = has_content
                    raise RetryableError(f"error in the stream: {self._without_key(event.data)}")
                if event.data and event.event != "ping":
                    assembly.add(event.json())
                if not assembly.stop_reason:
                    deadline.left()
                elif event.event not in ("message_delta", "message_stop"):
                    break  # The reply is whole, and this server does not know when to stop.
        if not assembly.stop_reason:
            raise RetryableError("the stream ended before the reply did")

    def renew_cache(self, request: dict[str, Any], attempt: Attempt) -> None:
        """Sends a request again for no reply at all, which restarts the life of its cache entry."""
        with self._as_faults(request["model"], attempt):
            message = self._post("/v1/messages", {**request, "max_tokens": 0})
            attempt.assembly.add({"type": "message_start", "message": message})
            attempt.unreported = not attempt.assembly.usage.prompt

    def knows(self, model: str) -> bool:
        """Tries the key and the model for free. Gives False if the server cannot say."""
        return self.accepts({"model": model, "messages": [{"role": "user", "content": "Hello"}]})

    def accepts(self, request: dict[str, Any]) -> bool:
        """Has the server check a request by counting its tokens, which is free.

        Gives False if the server has the Messages API but cannot count tokens, and so cannot say.
        """
        try:
            try:
                return self._count_tokens(request)
            except ThinkingRefused:
                self._stop_asking_for_thinking(request)
                return self._count_tokens(request)
        except Unreachable as fault:
            raise ModelFailed(f"Cannot reach the model's server: {fault}.") from fault
        except RetryableError as fault:
            raise ModelFailed(f"The API is in trouble ({fault}). Try again later.") from fault

    def _count_tokens(self, request: dict[str, Any]) -> bool:
        _ = self._client
        import anthropic

        with self._as_faults(request["model"], Attempt()):
            try:
                counted = self._post("/v1/messages/count_tokens", request)
            except anthropic.APIStatusError as error:
                if error.status_code not in _NO_SUCH_ROUTE or request["model"] in str(error.body):
                    raise
                self._require_messages_route(request["model"])
                return False
        if not isinstance(counted, dict) or "input_tokens" not in counted:
            raise ModelFailed(
                f"The server does not speak the Messages API. Check {self.server.address_setting}."
            )
        return True

    def _require_messages_route(self, model: str) -> None:
        """Sends a request with no message, which a working server refuses as invalid, for free."""
        import anthropic

        try:
            self._post("/v1/messages", {"model": model, "max_tokens": 0, "messages": []})
        except anthropic.APIStatusError as error:
            if error.status_code not in (400, 422, 500):
                raise

    def _post(self, path: str, request: dict[str, Any]) -> Any:
        return self._client.post(
            path,
            content=_encoded(self._as_accepted(request)),
            options={"timeout": _SHORT_CALL_SECONDS},
            cast_to=object,
        )

    @contextmanager
    def _as_faults(self, model: str, attempt: Attempt) -> Iterator[None]:
        """Turns the SDK's errors into faults, and notes if the attempt may have been billed."""
        import anthropic
        import httpx2

        attempt.unreported = True
        try:
            yield
        except anthropic.APIStatusError as error:
            attempt.unreported = False
            raise classify(self._described(error), model, self.server) from error
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            fault = self._connection_fault(error)
            attempt.unreported = type(fault) is RetryableError
            raise fault from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise RetryableError(f"malformed stream: {self._without_key(repr(error))}") from error
        finally:
            if attempt.assembly.stop_reason:
                attempt.unreported = False

    def _described(self, error: "anthropic.APIStatusError") -> ApiError:
        wait = error.response.headers.get("retry-after", "")
        return ApiError(
            status=error.status_code,
            message=self._without_key(str(error.api_message or error.body)),
            code=error.error_code,
            retry_after=float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else None,
            request_id=brief(error.request_id or "", 60),
        )

    def _connection_fault(self, error: Exception) -> Exception:
        import httpx2
        import socksio

        host = urlsplit(self.server.address).hostname
        causes = list(_causes(error))
        for cause in causes:
            if isinstance(cause, ssl.SSLCertVerificationError):
                return ModelUnavailable(
                    f"The certificate of {host} is not trusted ({brief(str(cause), 200)}). If your "
                    "network has its own authority, set SSL_CERT_FILE to its certificate."
                )
        said = self._without_key(str(error.__cause__ or error) or type(error).__name__)
        unsent = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
        if not any(isinstance(cause, (*unsent, socksio.SOCKSError)) for cause in causes):
            return RetryableError(f"connection to {host} failed: {said}")
        check = self.server.address_setting
        if self._proxy:
            check = f"the proxy in {self._proxy.variable}, and {check}"
        return Unreachable(f"connection to {host} failed: {said}; check {check}")

    def _without_key(self, said: str) -> str:
        """Shortens a server's error and hides the key, which a gateway may repeat in one.

        Errors reach the journal.
        """
        if len(self._key) > 8:
            said = said.replace(self._key, "[key]")
        return brief(said, 300)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _workspace() -> str:
    return _variable("ANTHROPIC_WORKSPACE_ID")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _load_sdk() -> None:
    """Imports the SDK with garbage collection paused.

    Its thousands of classes never die, and the collector would walk them again and again.
    """
    if "anthropic" not in sys.modules and gc.isenabled():
        gc.disable()
        try:
            import anthropic  # noqa: F401
        finally:
            gc.freeze()
            gc.enable()


def _encoded(request: dict[str, Any]) -> bytes:
    try:
        return to_json(request)
    except PydanticSerializationError:  # It is the faster, but gives up on deep nesting.
        return json.dumps(request).encode()
