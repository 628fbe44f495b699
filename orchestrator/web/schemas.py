"""The types of those answers of the JSON API that are not one of the Python API's own."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field, GetPydanticSchema, computed_field

from orchestrator.creator.effect import Effect
from orchestrator.creator.proposals import Proposal
from orchestrator.journal.events import Kind, Phase
from orchestrator.journal.thread import Attachment, MessageKind, Question
from orchestrator.memory.entries import Basis, Hold, Observation


class Error(BaseModel):
    """What went wrong, in words for the operator."""

    error: str


@dataclass(frozen=True)
class Fork:
    """A new copy of a creature."""

    name: str
    folder: str
    parent: str


class JournalEvent(BaseModel):
    """One event of the journal. The manual's page on events lists the `data` of each kind."""

    id: str
    at: datetime
    wake: int
    phase: Phase
    kind: Kind
    text: str
    data: dict[str, Any]


class ListedObservation(Observation):
    """An observation with its basis, and the reason for doubting it if there is one."""

    doubt: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def basis(self) -> Basis:
        return super().basis


class ProposalWithDiff(Proposal):
    """A proposal, and its patch as a unified diff."""

    diff: str
    effect: Effect | None


def _shaped_like(model: type[BaseModel]) -> GetPydanticSchema:
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(model))


# The commands print the same dictionaries, so these only describe them.
EventJson = Annotated[dict[str, Any], _shaped_like(JournalEvent)]
ObservationJson = Annotated[dict[str, Any], _shaped_like(ListedObservation)]
HoldJson = Annotated[dict[str, Any], _shaped_like(Hold)]
ReviewJson = Annotated[dict[str, Any], _shaped_like(ProposalWithDiff)]


class ThreadMessage(BaseModel):
    """One turn of the conversation."""

    id: str
    at: datetime
    sender: str = Field(alias="from")
    kind: MessageKind
    text: str
    files: list[Attachment]
    asks: Question | None
    answers: Question | None
    gathered: bool
    correction: str
    place: str


@dataclass(frozen=True)
class StopResult:
    """Whether there was a wake to stop."""

    name: str
    stopped: bool


@dataclass(frozen=True)
class PurposeText:
    """What a creature is for, and who wrote that."""

    name: str
    purpose: str
    author: str


MessageJson = Annotated[dict[str, Any], _shaped_like(ThreadMessage)]
