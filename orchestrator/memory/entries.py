"""What a creature's memory is made of.

Items never change in place. So a memory is cheap to copy, and two are cheap to compare.
"""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from operator import not_
from typing import Annotated, Any, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Discriminator, Field, Tag

from orchestrator.caches import cached
from orchestrator.home import versions
from orchestrator.home.history import Author
from orchestrator.journal.payloads import CitationData
from orchestrator.text import fold

FORMAT = versions.MEMORY
PURPOSE_LIMIT = 4000
RULE_LIMIT = 1000
OBSERVATION_LIMIT = 500
BRIEFING_LIMIT = 2000
SKILL_LIMIT = 8000
DESCRIPTION_LIMIT = 300
# Ids and the names of skills become paths, and an imported memory may have been forged.
_Id = Annotated[str, Field(pattern=r"^[orsc][0-9]{1,15}$")]
_FolderName = Annotated[str, Field(pattern=r"^[^./\x00][^/\x00]{0,254}$")]


class Tier(StrEnum):
    RED = "RED"
    YLW = "YLW"
    GRN = "GRN"


class Basis(StrEnum):
    """A citation has one of the first five, which stand strongest first."""

    OPERATOR = "operator"
    REVIEWER = "reviewer"
    CHECKED = "checked"
    WITNESSED = "witnessed"
    CLAIMED = "claimed"
    RECURRING = "recurring"
    INFERRED = "inferred"
    IMPORTED = "imported"


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Citation(Frozen):
    """A quote that code has found in the journal."""

    event: str
    quote: str
    basis: Basis
    source: str = Field(default="", exclude_if=not_)
    """The command or the watch whose output it is from, shortened, or the reviewer's account."""
    context: bool = Field(default=False, exclude_if=not_)
    """It only explains the other citations, so it has no say in the basis."""
    doubt: str = Field(default="", exclude=True)
    """Why it is only a claim, if it is."""
    if_supported: Basis | None = Field(default=None, exclude=True)
    """The basis that it has with the referee's support, if the doubt is one that can be lifted."""
    typed_in: int | None = Field(default=None, exclude=True)
    """The reply in which a model typed its words first."""

    def as_data(self) -> CitationData:
        return CitationData(event=self.event, quote=self.quote, basis=self.basis)


class RulingOutcome(StrEnum):
    SUPPORTED = "supported"
    UNSUPPORTED = "unsupported"
    REFUSED = "refused"
    """The referee's model refused to rule."""
    NOT_REFEREED = "not_refereed"
    """The referee was off, or gave no usable ruling, so code's stricter rules decided."""


class Ruling(Frozen):
    """What the referee said about one change."""

    outcome: RulingOutcome
    why: str = ""
    shown_by: list[str] = []
    """The cited events that show the claim, if the referee named them."""

    @property
    def is_given(self) -> bool:
        return self.outcome in (RulingOutcome.SUPPORTED, RulingOutcome.UNSUPPORTED)

    @property
    def turns_down(self) -> bool:
        return self.outcome in (RulingOutcome.UNSUPPORTED, RulingOutcome.REFUSED)

    @property
    def objection(self) -> str:
        """The end of a sentence that says why a change was turned down."""
        if self.outcome == RulingOutcome.REFUSED:
            return "the referee's model refused to rule on it."
        return f"the referee found it unsupported: {self.why}"


class Entry(Frozen):
    id: _Id
    text: str
    at: AwareDatetime
    author: Author
    evidence: list[Citation] = []
    dream: int | None = None
    pinned: bool = False
    supersedes: list[str] = []
    granted: Basis | None = None
    """The basis of an entry that did not enter memory on its citations."""
    ruling: Ruling | None = None
    """None for the entries that need no ruling, and for those that are older than the referee."""
    approved: bool = False
    """It was held, and the operator accepted it."""

    @property
    def basis(self) -> Basis:
        return self.granted or weakest(self.evidence)

    @property
    def rests_on_operator(self) -> bool:
        return not self.granted and (
            self.author == Author.OPERATOR or cites_operator(self.evidence)
        )

    @property
    def is_operators_own(self) -> bool:
        return self.author == Author.OPERATOR and not self.granted


class FailedCheck(Frozen):
    at: AwareDatetime
    event: str
    output: str
    """The last lines of the check's output."""


class Observation(Entry):
    tier: Tier
    confirmed: AwareDatetime
    confirmations: list[Citation] = []
    """The evidence of the latest confirmation. The basis stays that of the first."""
    check: str | None = None
    failed_check: FailedCheck | None = None
    candidate: str | None = None
    """The id of the candidate that this observation was before."""
    sources: list[str] = []
    """The entries from which a reflection drew it."""
    outlived: list[str] = []
    """Sources that were gone already when evidence last confirmed it."""
    confidence: float | None = None


class Rule(Entry):
    helped: int = 0
    broken: int = 0


class Skill(Entry):
    """Its `text` is its description."""

    name: _FolderName
    file: str
    """All of SKILL.md."""
    source: str = ""
    """The folder or the URL from which the operator installed it."""

    @property
    def origin(self) -> str:
        if self.author == Author.IMPORT:
            return "imported"
        return "installed by the operator" if self.source else f"written by the {self.author}"


class Purpose(Frozen):
    id: str = "purpose"
    text: str
    at: AwareDatetime
    author: Author
    operator_text: str
    """The operator's own last wording."""


class Sighting(Frozen):
    at: AwareDatetime
    context: str
    """Such as `wake 7`. A context counts once."""
    evidence: list[Citation] = []
    recalled: bool = False
    """It only came up in a search, which makes a context and no sighting."""


class Stage(StrEnum):
    WAITING = "waiting"
    READY = "ready"
    CLOSED = "closed"
    """A dream closed it."""
    REJECTED = "rejected"
    """The operator rejected it."""


class Candidate(Frozen):
    """A claim without evidence. It is in no prompt of the creature's."""

    id: _Id
    text: str
    tier: Tier
    sightings: list[Sighting] = Field(min_length=1)
    stage: Stage = Stage.WAITING
    reason: str = ""
    """Why it is closed or rejected."""
    undone: bool = False
    """The operator undid its promotion, so only they can promote it again."""
    ruling: Ruling | None = None
    """Set if the referee turned it down. Then no number of sightings can promote it."""

    @property
    def is_open(self) -> bool:
        return self.stage in (Stage.WAITING, Stage.READY)


def _id_letter(value: Any) -> str | None:
    """Gives the first letter of an item's id, which tells what kind of item it is."""
    item_id = value.get("id", "purpose") if isinstance(value, dict) else getattr(value, "id", None)
    return item_id[:1] if isinstance(item_id, str) else None


_Entries = Annotated[Observation, Tag("o")] | Annotated[Rule, Tag("r")] | Annotated[Skill, Tag("s")]
_Proposed = Annotated[_Entries | Annotated[Purpose, Tag("p")], Discriminator(_id_letter)]


class Hold(Frozen):
    """A change that waits for the operator. Its id is `h` and the entry's."""

    id: str
    text: str
    at: AwareDatetime
    by: Author
    reason: str
    evidence: list[Citation] = []
    proposed: _Proposed | None = None
    """What accepting puts into memory. Without it, accepting retires the entry."""
    ruling: Ruling | None = None

    @property
    def entry_id(self) -> str:
        return self.id[1:]


_Others = Annotated[Candidate, Tag("c")] | Annotated[Hold, Tag("h")] | Annotated[Purpose, Tag("p")]
AnyEntry = Annotated[_Entries, Discriminator(_id_letter)]
Item = Annotated[_Entries | _Others, Discriminator(_id_letter)]


class Retirement(BaseModel):
    format: int = FORMAT
    entry: AnyEntry
    at: AwareDatetime
    by: Author
    reason: str
    evidence: list[Citation] = []


class Briefing(BaseModel):
    note: str = ""
    """The creature's parting note."""
    corrections: str = ""
    """The dream's corrections to that note."""
    note_is_newer: bool = False


class Marks(BaseModel):
    """How far each process has come. No undo sets these back."""

    last_ids: dict[str, int] = {}
    dreams: int = 0
    last_dream: AwareDatetime | None = None
    dream_records: int = 0
    dreamed_through: int = 0
    """The last event of the last wake that a dream has consolidated."""
    attempted_through: int = 0
    """The last event of the last wake that a dream has taken on, even if the dream failed."""
    messages_through: int = 0
    open_messages: list[int] = []
    """Messages up to `messages_through` that no dream has closed."""
    last_night: AwareDatetime | None = None
    stirred: AwareDatetime | None = None
    """The time of the first change since the last night pass."""
    last_rechecked: int = 0
    lessons: dict[date, list[str]] = {}
    """Hashes of the lessons of recent days that are staged."""
    last_reflection: AwareDatetime | None = None
    reflected_through: int = 0
    """The number of the newest observation at the time of the last reflection."""
    has_shared: bool = False


class Memory(BaseModel):
    """The fields that are left out of its JSON have files of their own, or are not stored."""

    format: int = FORMAT
    marks: Marks = Marks()
    purpose: Purpose
    briefing: Briefing = Briefing()
    held: dict[str, Hold] = {}
    observations: dict[str, Observation] = Field(default={}, exclude=True)
    rules: dict[str, Rule] = Field(default={}, exclude=True)
    skills: dict[str, Skill] = Field(default={}, exclude=True)
    candidates: dict[str, Candidate] = Field(default={}, exclude=True)

    unread: list[str] = Field(default=[], exclude=True)
    """The lines of observations.md that are no entry."""
    retired: list[Retirement] = Field(default=[], exclude=True)
    """Retired since this memory was read, on their way to the log."""
    remarks: dict[str, tuple[str, list[Citation]]] = Field(default={}, exclude=True)
    """The reason and the evidence for other changes since then, by id."""
    rulings: dict[str, Ruling] = Field(default={}, exclude=True)
    """The referee's rulings on the changes since then, by id."""

    def new_id(self, prefix: str) -> str:
        number = self.marks.last_ids.get(prefix, 0) + 1
        self.marks.last_ids[prefix] = number
        return f"{prefix}{number}"

    def entries(self) -> list[AnyEntry]:
        return [*self.observations.values(), *self.rules.values(), *self.skills.values()]

    def entry(self, entry_id: str) -> AnyEntry | None:
        item = self.item(entry_id)
        return item if isinstance(item, Entry) else None

    def skill(self, name: str) -> Skill | None:
        return next((s for s in self.skills.values() if s.name.lower() == name.lower()), None)

    def items(self) -> dict[str, Item]:
        entries: dict[str, Item] = {**self.observations, **self.rules, **self.skills}
        return {self.purpose.id: self.purpose, **entries, **self.held, **self.candidates}

    def item(self, item_id: str) -> Item | None:
        return (
            self.purpose
            if item_id == self.purpose.id
            else self._items_of_kind(item_id).get(item_id)
        )

    def put(self, item: Item, reason: str = "", evidence: list[Citation] | None = None) -> None:
        if isinstance(item, Purpose):
            self.purpose = item
        else:
            self._items_of_kind(item.id)[item.id] = item
        if reason or evidence:
            self.remarks[item.id] = reason, evidence or []

    def fill(self, items: Sequence[Item]) -> None:
        """Puts in many items of one kind."""
        if items:
            self._items_of_kind(items[0].id).update({item.id: item for item in items})

    def retire(self, retirement: Retirement) -> None:
        del self._items_of_kind(retirement.entry.id)[retirement.entry.id]
        self.remarks.pop(retirement.entry.id, None)
        self.retired.append(retirement)

    def drop(self, item: Candidate | Hold, reason: str) -> None:
        del self._items_of_kind(item.id)[item.id]
        self.remarks[item.id] = reason, []

    def withdraw(self, entry: AnyEntry, reason: str) -> None:
        """Takes an entry out without retiring it, because it is held."""
        del self._items_of_kind(entry.id)[entry.id]
        self.remarks[entry.id] = reason, []

    def _items_of_kind(self, item_id: str) -> dict[str, Any]:
        by_letter: dict[str, dict[str, Any]] = {
            "o": self.observations,
            "r": self.rules,
            "s": self.skills,
            "c": self.candidates,
            "h": self.held,
        }
        return by_letter.get(item_id[:1], {})

    def doubt(self, entry: Observation) -> str:
        """Says why an observation may no longer be true, or gives "" if nothing suggests it."""
        if entry.failed_check:
            return f"its check has failed since {entry.failed_check.at.date()}"
        if lost := [source for source in self.lost_sources(entry) if source not in entry.outlived]:
            return f"it was drawn from {', '.join(lost)}, since retired or rewritten"
        return ""

    def lost_sources(self, entry: Observation) -> list[str]:
        """Gives the ids of an insight's sources that have since been retired or rewritten."""
        lost = []
        for source_id in entry.sources:
            source = self.observations.get(source_id)
            if source is None or source.at > entry.at:
                lost.append(source_id)
        return lost

    def clone(self) -> Self:
        shallow = {name: v.copy() for name, v in vars(self).items() if isinstance(v, dict | list)}
        deep = {"marks": self.marks.model_copy(deep=True), "briefing": self.briefing.model_copy()}
        return self.model_copy(update=shallow | deep)


def number_of(item_id: str) -> int:
    return int(item_id[1:])


_WEAKNESS = {basis: rank for rank, basis in enumerate(Basis)}


def weakest(evidence: list[Citation]) -> Basis:
    bases = (citation.basis for citation in evidence if not citation.context)
    return max(bases, key=_WEAKNESS.__getitem__, default=Basis.CLAIMED)


def cites_operator(evidence: list[Citation]) -> bool:
    return any(c.basis == Basis.OPERATOR and not c.context for c in evidence)


@cached(most=8192)
def comparable_text(text: str) -> str:
    """Gives the form in which texts are compared for equality."""
    return fold(text).casefold().rstrip(".!。 ")


def same_text(one: str, other: str) -> bool:
    """Tells whether two texts are equal apart from case, spacing and final punctuation.

    Nothing looser is safe to merge.
    """
    return comparable_text(one) == comparable_text(other)


def are_twins(one: AnyEntry, other: AnyEntry) -> bool:
    """Tells whether two entries say the same, so that they cannot both be in memory."""
    if isinstance(one, Skill) and isinstance(other, Skill):
        return one.name.lower() == other.name.lower()
    return type(one) is type(other) and same_text(one.text, other.text)
