"""Checks the plain values that operations take, since a Python caller has no parser before it."""

from orchestrator.errors import TorporError
from orchestrator.journal.events import event_number
from orchestrator.text import brief

MOST_DAYS = 3660
_MOST = 10**15
"""It is above any real count, and below what SQLite and a slice can take."""


def require_number(name: str, value: int | None, least: int, most: int = _MOST) -> None:
    """Accepts None, which stands for an argument that was left out."""
    if value is None:
        return
    if not isinstance(value, int) or not least <= value <= most:
        has_no_limit = most == _MOST and not (isinstance(value, int) and value > most)
        wanted = f"{least} or more" if has_no_limit else f"from {least} to {most}"
        raise TorporError(f"`{name}` must be a whole number, {wanted}.")


def event_id(given: int | str) -> int:
    """Takes an event's number, or its label such as e12."""
    number = event_number(str(given))
    if number is None:
        raise TorporError(f"{brief(str(given), 30)!r} is not an event. Name one as in e12.")
    return number
