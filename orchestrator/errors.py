"""The kinds of failure that are addressed to someone: the operator, or a model."""

import sqlite3


class TorporError(Exception):
    """Says in a line what happened and what the operator can do. Shown without a traceback."""


FAULTS = (TorporError, OSError, sqlite3.Error)
"""What a damaged file, a full disk or a lost engine raises. Anything else is a bug in Torpor."""


class NotFound(TorporError):
    """What the operator named does not exist."""


class CheckWarning(Exception):
    """Says what one of the doctor's checks found that deserves attention, though creatures run."""


class Refused(Exception):
    """Says why a model's request was turned down, in words that it can act on next turn."""
