"""What came of something that the operator sent."""

from dataclasses import dataclass, field

from orchestrator.actions.creature import Creature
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


def why_no_answer(creature: Creature, prefix: str) -> list[Block]:
    """Says why a creature that was just written to will not answer, if it will not."""
    why = creature.why_no_answer().replace("torpor resume", f"{prefix}resume")
    if not why:
        return []
    return [Block(f"{creature.name} has your message, but cannot answer now."), Block(why, "quote")]
