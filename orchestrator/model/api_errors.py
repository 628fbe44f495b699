"""Turns an error of the API into the fault that says what can be done about it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from orchestrator.model.faults import (
    ModelRejected,
    NoRoomForReply,
    OutputLimitRefused,
    PromptTooLong,
    RequestRefused,
    RetryableError,
    SpendLimitReached,
    ThinkingRefused,
)

_TOO_LONG = re.compile(r"too long|context (window|length|size|limit)|too many tokens", re.I)
_ACCOUNT = re.compile(r"credit balance|usage (limit|threshold)|spend(ing)? (limit|cap)", re.I)
_RESUMES = re.compile(r"(\d{4}-\d\d-\d\d)(?:(?: at |[T ])(\d\d:\d\d))?")
_WORKSPACE = re.compile(r"workspace[-_ ]id|scoped to a workspace", re.I)
_OUTPUT_LIMIT = re.compile(r"(max|completion|output)[_ ]tokens|in the completion", re.I)
_THINKING = re.compile(r"thinking|adaptive", re.I)
_BILLING = "The API reports a billing problem. Check the account"
_MONTHLY_CAP = "enforced_spend_limit_reached"


@dataclass(frozen=True)
class Server:
    """A model server, and the names under which the operator set its address and its key."""

    address: str
    address_setting: str = "ANTHROPIC_BASE_URL"
    key_variable: str | None = "ANTHROPIC_API_KEY"
    """None if it is sent no key."""


@dataclass(frozen=True)
class ApiError:
    status: int
    message: str
    code: str | None = None
    retry_after: float | None = None
    request_id: str | None = None

    def __str__(self) -> str:
        return f"{self.status}: {self.message}"


def classify(error: ApiError, model: str, server: Server) -> Exception:
    if error.status in (400, 429):
        if limit := _spend_limit(error):
            return limit
        if _ACCOUNT.search(error.message) and error.retry_after is None:
            return ModelRejected(f"{_BILLING} ({error}).")
    if error.status in (408, 409, 429) or error.status >= 500:
        request = f" [{error.request_id}]" if error.request_id else ""
        return RetryableError(f"{error}{request}", error.retry_after)
    if cure := _cure(error, model, server):
        return ModelRejected(f"{cure} ({error}).")
    if error.status == 413 or (error.status == 400 and _TOO_LONG.search(error.message)):
        if _OUTPUT_LIMIT.search(error.message):
            return NoRoomForReply(error.message)
        return PromptTooLong(error.message)
    if _THINKING.search(error.message) and "block" not in error.message:
        return ThinkingRefused(str(error))
    if _OUTPUT_LIMIT.search(error.message):
        return OutputLimitRefused(str(error))
    return RequestRefused(str(error))


def _spend_limit(error: ApiError) -> SpendLimitReached | None:
    """Recognises a limit on the account's spending that ends by itself."""
    text = f"The API account has reached its spend limit ({error})."
    resumes = _RESUMES.search(error.message)
    is_monthly = error.code == _MONTHLY_CAP
    if resumes and (is_monthly or _ACCOUNT.search(error.message)):
        with suppress(ValueError):
            until = datetime.fromisoformat(f"{resumes[1]}T{resumes[2] or '00:00'}")
            return SpendLimitReached(text, until.replace(tzinfo=UTC))
    return SpendLimitReached(text) if is_monthly else None


def _cure(error: ApiError, model: str, server: Server) -> str | None:
    """Says what the operator must mend, for an error that no other request would avoid."""
    if _WORKSPACE.search(error.message):
        return (
            "The API needs a valid workspace for this key. Set ANTHROPIC_WORKSPACE_ID, or use a "
            "key that is scoped to one workspace"
        )
    match error.status:
        case 401 | 403 if server.key_variable is None:
            return f'The server of {model} needs a key. Set models."{model}".key_variable'
        case 401:
            return f"The API did not accept the key. Check {server.key_variable}"
        case 402:
            return _BILLING
        case 403:
            return "The API does not allow this key to make the request. Check its permissions"
        case 404 | 405:
            return _not_found(model, server)
    return None


def _not_found(model: str, server: Server) -> str:
    if extra := re.search(r"/v1(/messages)?/?$", server.address):
        return (
            f"{server.address_setting} ends in {extra[0]}, and Torpor adds /v1/messages itself. "
            f"Take {extra[0]} off"
        )
    return f"The API does not know the model {model}. Check its name and {server.address_setting}"
