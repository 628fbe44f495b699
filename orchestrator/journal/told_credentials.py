"""Finds the credentials that the operator has written in messages.

A model that has read one may repeat it without the label by which it was recognised.
"""

from collections.abc import Iterable

from orchestrator.journal.events import Event
from orchestrator.redaction.credential_shapes import MARK, distinctive_values, holds_a_credential


def told_in(messages: Iterable[Event]) -> list[str]:
    """Gives the values, the longest first, so that none is blanked only in part."""
    found = {value for message in messages for value in distinctive_values(message.text)}
    return sorted(found, key=len, reverse=True)


def blank(values: Iterable[str], text: str) -> str:
    for value in values:
        text = text.replace(value, MARK)
    return text


def credential_warning(name: str, message: str) -> str:
    """Gives what the sender of a message must know if it holds a credential, or an empty string."""
    if not holds_a_credential(message):
        return ""
    return (
        "That looks like a credential, which the model and the journal now have. Give one with "
        f"`torpor secret set {name} SECRET` instead. To erase this one: torpor memory erase {name}"
    )
