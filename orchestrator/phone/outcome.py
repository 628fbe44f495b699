"""What came of something that the operator sent."""

from dataclasses import dataclass, field

from orchestrator.messengers.connection import Topic
from orchestrator.messengers.protocol import Block


@dataclass(frozen=True)
class Outcome:
    answer: list[Block] = field(default_factory=list)
    """What Torpor says to it, if anything."""
    topic: Topic = field(default_factory=Topic)
    """What a reply to that answer is about."""
    talking_to: str = ""
    """The creature that it went to, which also gets the next message that names none."""
    shows_waiting: bool = False


def saying(text: str, creature: str = "") -> Outcome:
    return Outcome([Block(text)], Topic(creature=creature))
