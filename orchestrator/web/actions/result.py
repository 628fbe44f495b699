"""What an action gives, to the API and to the browser."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Result_co = TypeVar("Result_co", covariant=True)


@dataclass(frozen=True)
class ActionResult(Generic[Result_co]):
    result: Result_co
    """The API answers with this."""
    notice: str
    """The next page shows this."""
    page: str | None = None
    """The browser goes here next. Without it, the browser goes back."""
    undo: str | None = None
    """This is the path of the action that takes the change back."""
