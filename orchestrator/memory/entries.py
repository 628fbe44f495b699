"""What a creature's memory is made of."""

from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel, Field

from orchestrator.home.history import Author
from orchestrator.text import fold

FORMAT = 1
PURPOSE_LIMIT = 4000
RULE_LIMIT = 1000
OBSERVATION_LIMIT = 500
BRIEFING_LIMIT = 2000


class Tier(StrEnum):
    RED = "RED"
    YLW = "YLW"
    GRN = "GRN"


class Basis(StrEnum):
    """Strongest first."""

    OPERATOR = "operator"
    CHECKED = "checked"
    WITNESSED = "witnessed"
    CLAIMED = "claimed"


class Citation(BaseModel):
    """A quote that code has found in the journal."""

    event: str
    quote: str
    basis: Basis
    doubt: str = Field(default="", exclude=True)
    """Why it is only a claim, if it is."""


class Entry(BaseModel):
    id: str
    text: str
    at: datetime
    author: Author
    evidence: list[Citation] = []
    dream: int | None = None

    @property
    def basis(self) -> Basis:
        return weakest(self.evidence)

    @property
    def rests_on_operator(self) -> bool:
        return self.author == Author.OPERATOR or cites_operator(self.evidence)


class Observation(Entry):
    tier: Tier
    confirmed: datetime
    pinned: bool = False
    supersedes: list[str] = []
    check: str | None = None
    confirmations: list[Citation] = []
    """The evidence of the latest confirmation. The basis stays that of the first."""


class Rule(Entry):
    pass


class Purpose(BaseModel):
    text: str
    at: datetime
    author: Author
    operator_text: str
    """The operator's own last wording."""


class Briefing(BaseModel):
    note: str = ""
    """The creature's parting note."""
    corrections: str = ""
    """The dream's."""
    note_is_newer: bool = False


class Sighting(BaseModel):
    at: datetime
    wake: int
    evidence: list[Citation]


class Candidate(BaseModel):
    """A claim without evidence. It is in no prompt of the creature's."""

    id: str
    text: str
    tier: Tier
    sightings: list[Sighting]


class Retirement(BaseModel):
    format: int = FORMAT
    entry: Observation | Rule
    at: datetime
    by: Author
    reason: str
    evidence: list[Citation] = []


class Marks(BaseModel):
    """Counters that only ever go forward."""

    last_ids: dict[str, int] = {}
    dreams: int = 0
    last_dream: datetime | None = None
    dream_records: int = 0
    dreamed_through: int = 0
    """The last event of the last wake that a dream has consolidated."""
    attempted_through: int = 0
    """The same, counting failed dreams too."""
    messages_through: int = 0
    open_messages: list[int] = []
    """Messages up to `messages_through` that no dream has cited or dismissed."""


class Memory(BaseModel):
    format: int = FORMAT
    marks: Marks = Marks()
    purpose: Purpose
    rules: dict[str, Rule] = {}
    observations: dict[str, Observation] = {}
    briefing: Briefing = Briefing()
    candidates: dict[str, Candidate] = {}
    held: list[Retirement] = []
    """A mass retirement that was not carried out, left for the operator."""

    unread: list[tuple[int, str]] = Field(default=[], exclude=True)
    """The lines of observations.md that are no entry, with their numbers."""
    retired: list[Retirement] = Field(default=[], exclude=True)
    """Retired since this memory was read, on their way to the log."""

    def new_id(self, letter: str) -> str:
        self.marks.last_ids[letter] = number = self.marks.last_ids.get(letter, 0) + 1
        return f"{letter}{number}"

    def entries(self) -> list[Observation | Rule]:
        return [*self.observations.values(), *self.rules.values()]

    def entry(self, entry_id: str) -> Observation | Rule | None:
        return self.observations.get(entry_id) or self.rules.get(entry_id)

    def retire(self, retirement: Retirement) -> None:
        kept = self.observations if isinstance(retirement.entry, Observation) else self.rules
        del kept[retirement.entry.id]
        self.retired.append(retirement)


def weakest(evidence: list[Citation]) -> Basis:
    return max((c.basis for c in evidence), key=list(Basis).index, default=Basis.CLAIMED)


def cites_operator(evidence: list[Citation]) -> bool:
    return any(citation.basis == Basis.OPERATOR for citation in evidence)


def same_text(one: str, other: str) -> bool:
    """Equal apart from case, spacing and final punctuation. Nothing looser is safe to merge."""
    return fold(one).casefold().rstrip(".!。 ") == fold(other).casefold().rstrip(".!。 ")
