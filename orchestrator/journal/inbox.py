"""The operator's messages to a creature, and how far they have been delivered."""

from orchestrator.errors import TorporError
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import MessagePosted, MessagesDelivered, ReviewerSaid
from orchestrator.journal.store import Journal

MESSAGE_LIMIT = 8000
OPERATOR = "operator"
MESSAGE_ARRIVED = "A message arrived."
"""The cause of a wake that a message brings on."""
LISTENER = "listener"
"""The lock of whoever is waiting for an answer at a terminal, and so needs no alert."""


def post(journal: Journal, text: str, sender: str = OPERATOR) -> Event:
    return journal.append(Phase.OPERATOR, MessagePosted, checked(text), sender=sender)


def checked(text: str, *, may_be_empty: bool = False) -> str:
    text = text.strip()
    if not (text or may_be_empty):
        raise TorporError("The message is empty. Put the text after the name, in quotes.")
    if len(text) > MESSAGE_LIMIT:
        raise TorporError(
            f"The message has {len(text):,} characters and the limit is {MESSAGE_LIMIT:,}, "
            "because it stays whole in the creature's prompt. Shorten it, or send it as a file."
        )
    return text


def is_the_operators(message: Event[MessagePosted]) -> bool:
    return message.data.get("sender", OPERATOR) == OPERATOR


def with_key(journal: Journal, key: str) -> Event | None:
    """Gives the message that was posted under a key. A repeat is most likely of a recent one."""
    before = None
    while page := journal.tail(200, MessagePosted, before):
        for message in page:
            if message.data.get("key") == key:
                return message
        before = page[0].id
    return None


def delivered_through(journal: Journal) -> int:
    """Gives the last message that the creature's model has read."""
    receipt = journal.last(MessagesDelivered)
    return receipt.data["through"] if receipt else 0


def since(journal: Journal, after: int) -> list[Event]:
    """Gives the operator's messages and the trusted reviewers' comments, oldest first."""
    events: list[Event] = list(journal.since(after, ReviewerSaid))
    events += journal.since(after, MessagePosted)
    return sorted(events, key=lambda event: event.id)


def undelivered(journal: Journal) -> list[Event]:
    return list(journal.since(delivered_through(journal), MessagePosted))
