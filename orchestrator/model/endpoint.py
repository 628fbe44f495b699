"""Makes one streamed request through the anthropic SDK. Retries are the meter's business."""

import gc
import json
import os
import re
import sys
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic_core import PydanticSerializationError, to_json

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.model.faults import ModelFailed, ModelRejected, PromptTooLong, RetryableError
from orchestrator.model.reply import ReplyAssembler
from orchestrator.text import brief

if TYPE_CHECKING:  # The SDK takes seconds to import, so it waits for the first call.
    import anthropic

_IDLE_SECONDS = 600  # A local model may read a long prompt for minutes before its first byte.
_TOO_LONG = re.compile(r"too long|context (window|length|size|limit)|too many tokens", re.I)
_ACCOUNT = re.compile(r"credit balance|usage limit|spend(ing)? (limit|cap)", re.I)
_REJECTIONS = {
    401: "The API did not accept the key. Check ANTHROPIC_API_KEY",
    402: "The API reports a billing problem. Check the account",
    403: "The API does not allow this key to make the request. Check its permissions",
    404: "The API does not know the model {model}. Check its name and ANTHROPIC_BASE_URL",
}


@dataclass
class Attempt:
    """What is known of one request, however it ended."""

    assembly: ReplyAssembler = field(default_factory=ReplyAssembler)
    unreported: bool = False
    """The server may have done work, and billed it, without saying how much."""


class Endpoint:
    def __init__(self, key: str, base_url: str | None = None, *, direct: bool = False) -> None:
        """`direct` ignores the environment's proxy, for a server of our own on loopback."""
        self._key = key
        self._base_url = base_url
        self._direct = direct

    @classmethod
    def from_environment(cls) -> "Endpoint":
        key = os.environ.get("ANTHROPIC_API_KEY", "").strip()
        if not key:
            raise TorporError(
                "ANTHROPIC_API_KEY is not set. Export your key (any text will do for a local "
                "model), or try `torpor demo`, which needs none."
            )
        if not re.fullmatch(r"[!-~]+", key):
            raise TorporError("ANTHROPIC_API_KEY has a space or an odd character. Copy it again.")
        base_url = os.environ.get("ANTHROPIC_BASE_URL", "").strip()
        if base_url and not re.fullmatch(r"https?://[^\s/]+(/\S*)?", base_url):
            raise TorporError("ANTHROPIC_BASE_URL must be an address that starts with http(s)://.")
        return cls(key, base_url or "https://api.anthropic.com")

    @cached_property
    def _client(self) -> "anthropic.Anthropic":
        _load_sdk()
        import anthropic
        import httpx2

        direct = httpx2.Client(trust_env=False) if self._direct else None
        return anthropic.Anthropic(
            api_key=self._key, base_url=self._base_url, max_retries=0, http_client=direct
        )

    def warm(self) -> None:
        """Does now the slow part of the first request. It sends nothing."""
        _ = self._client

    def close(self) -> None:
        if "_client" in self.__dict__:
            self.__dict__.pop("_client").close()

    def stream(self, request: dict[str, Any], attempt: Attempt, deadline: Deadline) -> None:
        """Fills the attempt with a whole reply, or raises."""
        client = self._client
        assembly = attempt.assembly
        has_content = False
        import anthropic
        import httpx2

        timeout = httpx2.Timeout(min(_IDLE_SECONDS, deadline.left()), connect=15)
        unsent = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
        attempt.unreported = True
        try:
            # As bytes, because `messages.create` would copy the whole conversation in Python.
            with client.post(
                "/v1/messages",
                content=_encoded({**request, "stream": True}),
                options={"timeout": timeout},
                cast_to=object,
                stream=True,
                stream_cls=anthropic.Stream[object],
            ) as stream:
                # Raw events include the pings, so the deadline is seen while the model is silent.
                for event in anthropic.Stream.raw_events(stream.response):
                    if event.event == "content_block_start":
                        has_content = True
                    if event.event == "error":
                        attempt.unreported = has_content
                        raise RetryableError(
                            f"error in the stream: {self._without_key(event.data)}"
                        )
                    if event.data and event.event != "ping":
                        assembly.add(event.json())
                    if not assembly.stop_reason:
                        deadline.left()
                    elif event.event not in ("message_delta", "message_stop"):
                        break  # The reply is whole, and this server does not know when to stop.
        except anthropic.APIStatusError as error:
            attempt.unreported = False
            raise self._classify(error, request["model"]) from error
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            attempt.unreported = not isinstance(error.__cause__, unsent)
            cause = self._without_key(str(error.__cause__ or error) or type(error).__name__)
            raise RetryableError(f"connection to {client.base_url.host} failed: {cause}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise RetryableError(f"malformed stream: {self._without_key(repr(error))}") from error
        finally:
            if assembly.stop_reason:
                attempt.unreported = False
        if not assembly.stop_reason:
            raise RetryableError("the stream ended before the reply did")

    def knows(self, model: str) -> bool:
        """Tries the key and the model by counting tokens, which is free.

        Gives False if the server cannot count tokens, and so cannot say.
        """
        import anthropic

        try:
            self._client.messages.count_tokens(
                model=model, messages=[{"role": "user", "content": "Hello"}], timeout=30
            )
        except anthropic.APIStatusError as error:
            if error.status_code in (404, 405, 501) and "model" not in str(error.body).lower():
                return False
            fault = self._classify(error, model)
            if isinstance(fault, TorporError):
                raise fault from error
            raise ModelFailed(f"The API is in trouble ({fault}). Try again later.") from error
        except anthropic.APIConnectionError as error:
            raise ModelFailed(
                f"Cannot reach {self._client.base_url.host}. Check ANTHROPIC_BASE_URL."
            ) from error
        return True

    def _classify(self, error: "anthropic.APIStatusError", model: str) -> Exception:
        """Turns an error status into the exception that says what can be done about it."""
        status = error.status_code
        inner = error.body.get("error") if isinstance(error.body, dict) else None
        said = self._without_key(
            str(inner.get("message") if isinstance(inner, dict) else error.body)
        )
        if status == 413 or (status == 400 and _TOO_LONG.search(said)):
            return PromptTooLong(said)
        if status in (400, 429) and _ACCOUNT.search(said):
            return ModelRejected(f"{_REJECTIONS[402]} ({status}: {said}).")
        if status in (408, 409, 429) or status >= 500:
            wait = error.response.headers.get("retry-after", "")
            after = float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else None
            return RetryableError(f"{status}: {said}", after)
        if status in _REJECTIONS:
            return ModelRejected(f"{_REJECTIONS[status].format(model=model)} ({status}: {said}).")
        return ModelFailed(f"The API refused the request ({status}: {said}).")

    def _without_key(self, said: str) -> str:
        """Shortens a server's error and hides the key, which a gateway may repeat in one.

        Errors reach the journal.
        """
        if len(self._key) > 8:
            said = said.replace(self._key, "[key]")
        return brief(said, 300)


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
