"""The kinds of failure that are addressed to someone: the operator, or a model."""


class TorporError(Exception):
    """Says in a line what happened and what the operator can do. Shown without a traceback."""


class NotFound(TorporError):
    """What the operator named does not exist."""


class CheckWarning(Exception):
    """Says what one of the doctor's checks found that deserves attention, though creatures run."""


class Refused(Exception):
    """Says why a model's request was turned down, in words that it can act on next turn."""
