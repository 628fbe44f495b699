"""The ways in which a model call fails, sorted by what can be done about them."""

from orchestrator.errors import TorporError


class RetryableError(Exception):
    """The call failed in a way that is worth another try."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class PromptTooLong(Exception):
    """The request is more than the model can read."""


class ModelFailed(TorporError):
    """The conversation cannot go on."""


class ModelUnavailable(ModelFailed):
    """Every retry failed. Time may mend it."""


class ModelRejected(ModelFailed):
    """The operator must mend the key, the account, the model's name or the prompt's size."""
