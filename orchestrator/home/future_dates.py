"""Recognises a date that was stored while the clock ran ahead. Nothing may wait for such a date."""

from datetime import datetime, timedelta

SLACK = timedelta(minutes=5)
"""A smaller step back is an ordinary correction, and is waited out."""


def is_ahead(stored: datetime, now: datetime) -> bool:
    return stored > now + SLACK


def unless_ahead(stored: datetime, due: datetime, now: datetime) -> datetime:
    """Gives `due`, which was worked out from `stored`, or `now` if that lies in the future.

    Nobody knows how long ago such a thing really happened, so the wait counts as over.
    """
    return now if is_ahead(stored, now) else due
