"""The ways in which a model call fails, sorted by what can be done about them."""

from datetime import datetime

from orchestrator.errors import TorporError


class RetryableError(Exception):
    """The call failed in a way that is worth another try."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Unreachable(RetryableError):
    """No connection was made, so the request was never sent."""


class PromptTooLong(Exception):
    """The request is more than the model can read."""


class NoRoomForReply(PromptTooLong):
    """The prompt and the output limit are together more than the model's window."""


class ModelChanged(Exception):
    """The fallback model has taken over, and the request must be written anew for it."""


class ModelFailed(TorporError):
    """The conversation cannot go on."""


class NotSetUp(ModelFailed):
    """A variable that the request needs is missing or unusable. A restart with it is the cure."""


class RequestRefused(ModelFailed):
    """The API found fault with this request. Another may pass."""

    OPENING = "The API refused the request"

    def __init__(self, complaint: str) -> None:
        super().__init__(f"{self.OPENING} ({complaint}).")
        self.complaint = complaint


class ThinkingRefused(RequestRefused):
    """The complaint is about the `thinking` parameter."""


class OutputLimitRefused(RequestRefused):
    """The complaint is about `max_tokens`."""


class ModelUnavailable(ModelFailed):
    """Every retry failed. Time may mend it."""


class ModelRejected(ModelFailed):
    """The operator must mend the key, the account, the model's name or the prompt's size."""


class SpendLimitReached(ModelRejected):
    """The account may spend no more until a time. Without `until`, that is the month's end."""

    def __init__(self, reason: str, until: datetime | None = None) -> None:
        super().__init__(reason)
        self.until = until


def lasting(refusal: RequestRefused) -> ModelRejected:
    """Gives the fault for a request that the API refuses every time."""
    return ModelRejected(
        f"The API keeps refusing the request ({refusal.complaint}). Check the model's name, its "
        "effort and its [models] section with `torpor doctor`."
    )
