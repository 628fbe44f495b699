"""What trusted reviewers wrote on the forge. It is delivered like a message, under their name."""

from orchestrator.journal.events import Event
from orchestrator.journal.payloads import ReviewerSaid
from orchestrator.text import brief, fold

READ_FORGE = "read_forge"
"""The tool that shows what anyone wrote on the forge, each line of it behind ">"."""


def account_of(event: Event) -> str:
    return brief(event.payload(ReviewerSaid)["account"], 100)


def place_of(event: Event) -> str:
    """Says where it was written, as in "on #7, at a.py:3"."""
    said = event.payload(ReviewerSaid)
    return f"on #{said['number']}" + (f", {brief(said['about'], 200)}" if said["about"] else "")


def heading(event: Event) -> str:
    return f"From the trusted reviewer {account_of(event)} (not the operator) {place_of(event)}"


def is_hearsay(event: Event, quote: str) -> bool:
    """Tells whether a quote is from words that were read on the forge, and not from its facts."""
    if event.tool != READ_FORGE:
        return False
    facts = [line for line in event.text.splitlines() if not line.startswith(">")]
    return quote not in fold("\n".join(facts))
