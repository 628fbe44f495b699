"""The one shape of everything that waits for the operator."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from orchestrator.errors import NotFound
from orchestrator.text import brief, short_hash, to_json

DecisionKind = Literal["question", "call", "proposal", "held"]
Source = Literal["torpor", "creature", "creator", "second reader", "referee", "quoted"]
"""Whose words a text is. `quoted` is other outside text, such as a command's output."""


@dataclass(frozen=True)
class Detail:
    """One part of what the operator reads before deciding."""

    heading: str
    """Always in Torpor's own words."""
    text: str
    source: Source = "torpor"
    """Show any source but `torpor` as a quotation, so that it cannot pass for Torpor's words."""

    @property
    def whose(self) -> str:
        """Names the model whose words these are, if they are one model's."""
        if self.source in ("torpor", "quoted"):
            return ""
        return "the Creator's words" if self.source == "creator" else f"the {self.source}'s words"


@dataclass(frozen=True)
class Choice:
    """One answer that the operator can give."""

    key: str
    """What `decide` takes. Joined to a decision's id by one character, it fits in 64 bytes."""
    label: str
    text: Literal["none", "optional", "required"] = "none"
    """Whether a reason goes with it."""
    source: Source = "torpor"
    """Whose words the label is. The answers that a question offers are the creature's."""


@dataclass(frozen=True)
class Decision:
    """Something that waits for the operator."""

    id: str = field(default="", kw_only=True)
    """The creature's name and a hash of all the rest, so it covers exactly what was shown."""
    creature: str
    kind: DecisionKind
    subjects: list[str]
    """What it is about: a proposal such as p1, entries such as o7, or an event such as e41."""
    at: datetime
    title: str
    """One line, in Torpor's own words."""
    details: list[Detail]
    """The first says best what it is about."""
    choices: list[Choice]
    diff: str = ""
    """A unified diff. Treat it as the creature's words."""
    free_text: bool = False
    """Whether any text answers it."""

    def __post_init__(self) -> None:
        shown = short_hash(to_json({**vars(self), "id": ""}).encode())
        object.__setattr__(self, "id", f"{self.creature}-{shown}")

    @property
    def answers(self) -> list[Choice]:
        """The choices that a question offers in the creature's words. They come first."""
        return [choice for choice in self.choices if choice.source == "creature"]

    def choice(self, typed: str) -> Choice | None:
        """Finds a choice by its key, or else by its label."""
        wanted = typed.strip().casefold()
        by_key = [choice for choice in self.choices if choice.key == wanted]
        by_label = [choice for choice in self.choices if choice.label.casefold() == wanted]
        return next(iter(by_key + by_label), None)


@dataclass(frozen=True)
class DecisionResult:
    """What came of a decision."""

    id: str
    creature: str
    kind: DecisionKind
    choice: str
    """The key of the choice. It is empty for an answer in free text."""
    message: str
    """Says what follows, in Torpor's own words."""
    output: str = ""
    """The result of an approved call, if it was made at once. It is outside text."""


class StaleDecision(NotFound):
    """No decision of that id waits: it was decided, or what it showed has changed."""

    def __init__(self, id: str) -> None:
        super().__init__(
            f"No decision {brief(id, 60)} is waiting. It was decided already, or has changed "
            "since it was shown. `torpor decisions` lists what waits now."
        )


def creature_in(decision_id: str) -> str:
    """Gives the name of the creature that a decision's id belongs to."""
    return decision_id.rpartition("-")[0]
