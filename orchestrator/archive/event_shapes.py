"""What each kind of event must hold before the journal's readers may be trusted with it."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    create_model,
    model_validator,
)

from orchestrator.archive.git_history import CommitId
from orchestrator.creator.evaluation_log import Evaluation
from orchestrator.creator.proposals import Case, Trial
from orchestrator.journal.events import Kind, Phase
from orchestrator.waking.protocol import Watch

COMMITS = ("commit", "base", "source", "upstream")
"""The keys whose values reach git."""
EVENTS = ("through", "event", "read_through", "seen_through", "returns_to", "generation")
"""The keys that name an earlier event."""
_Count = Annotated[int, Field(strict=True, ge=0, le=10**12)]
_Amount = Annotated[float, Field(strict=True, ge=0, le=10**12, allow_inf_nan=False)]
_Seconds = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
_ProposalId = Annotated[str, Field(pattern=r"^p[1-9][0-9]{0,8}$")]
_Flag = StrictBool


class _Facts(BaseModel):
    """Keys that are read from events of any kind. Those that nothing reads may be anything."""

    cost_usd: _Amount = 0
    sender: str = Field(default="x", min_length=1)
    target: str = ""


class _Call(BaseModel):
    id: str
    name: str
    input: dict[str, Any]


class _Check(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str
    passed: _Flag
    detail: str


class _Findings(BaseModel):
    fingerprint: str
    files: list[str]
    gate: list[_Check]
    warnings: list[str]


class _Proposed(Case, _Findings):
    """All of it goes into a proposal, so one more key could set that proposal's state."""

    model_config = ConfigDict(extra="forbid")
    title: Literal[None] = None  # type: ignore[assignment]
    id: _ProposalId
    base: CommitId
    commit: CommitId | None
    upstream: CommitId | None = None
    policy: str


class _Heard(_Facts):
    event: _Count

    @model_validator(mode="after")
    def _has_an_origin(self) -> "_Heard":
        if not self.model_fields_set & {"sender", "target"}:
            raise ValueError("must have a sender or a target")
        return self


class _Evaluated(Evaluation):
    title: str
    outcome: Literal["unchanged", "changed", "proposed", "postponed", "failed"]
    diagnosis: Literal[None] = None  # type: ignore[assignment]
    cost_usd: _Amount
    covered: _Count
    seen_through: _Count


def _shape(**fields: Any) -> type[BaseModel]:
    """A pair is a type and its default."""
    return create_model("Facts", __base__=_Facts, **fields)


_Ids = list[str]
_Decision = Literal["failed", "rejected", "stale", "merged", "rolled_back"]
SHAPES: dict[Kind, type[BaseModel]] = {
    Kind.BORN: _shape(commit=CommitId, upstream=CommitId, version=str),
    Kind.MESSAGE: _Facts,
    Kind.DELIVERED: _shape(through=_Count, messages=_Ids),
    Kind.EDIT: _Facts,
    Kind.WAKE_STARTED: _shape(commit=CommitId, genome=str, model=str, messages_waiting=_Count),
    Kind.WAKE_ENDED: _shape(
        outcome=str,
        summary=str,
        idle=_Flag,
        actions=_Count,
        messages=_Count,
        read_through=(_Count, 0),
        asked_seconds=_Seconds,
        seconds=_Amount,
        fruitless=_Count,
        backed_off=_Flag,
        cost_usd=_Amount,
        watch=Watch | None,
    ),
    Kind.NOTICE: _Facts,
    Kind.REPLY: _shape(calls=list[_Call]),
    Kind.ACTION: _shape(call=str, tool=str, input=dict[str, Any], error=_Flag, ran=_Flag),
    Kind.RETRY: _Facts,
    Kind.CONTINUED: _Facts,
    Kind.DREAM_STARTED: _shape(number=_Count),
    Kind.DREAM_ENDED: _shape(number=_Count, sequence=_Count, outcome=str, cost_usd=_Amount),
    Kind.RECHECK: _shape(entry=str, command=str, passed=_Flag),
    Kind.NIGHT_ENDED: _shape(id=str, passed=_Ids, failed=_Ids, unsettled=_Ids),
    Kind.REFLECTION_STARTED: _Facts,
    Kind.REFLECTION_ENDED: _shape(
        outcome=str, id=str | None, proposed=_Count, dropped=_Count, cost_usd=_Amount
    ),
    Kind.EVALUATION_STARTED: _Facts,
    Kind.EVALUATION_ENDED: _Evaluated,
    Kind.PROPOSED: _Proposed,
    Kind.DECIDED: _shape(
        id=_ProposalId, state=_Decision, sent_back=(_Flag, False), generation=(_Count | None, None)
    ),
    Kind.TRIAL: _shape(id=_ProposalId, trial=Trial),
    Kind.GENOME: _shape(
        commit=CommitId,
        version=str,
        author=str,
        source=CommitId,
        returns_to=_Count | None,
        why=str,
        probation_wakes=_Count,
    ),
    Kind.EDIT_REFUSED: _shape(fingerprint=str),
    Kind.FORKED: _shape(waiting=list[_ProposalId]),
    Kind.IMPORTED: _shape(proposals=dict[_ProposalId, _Findings]),
    Kind.MAIL: _shape(sender=Annotated[str, Field(min_length=1)], rouses=_Flag, chain=_Count),
    Kind.SENT: _Facts,
    Kind.CHANGE: _shape(target=str, rouses=_Flag),
    Kind.HEARD: _Heard,
    Kind.QUESTION: _Facts,
    Kind.HOSTS_REFUSED: _shape(hosts=_Ids),
    Kind.ROUSED: _Facts,
    Kind.PAUSED: _Facts,
    Kind.RESUMED: _Facts,
    Kind.PARKED: _Facts,
}


class ArchivedEvent(BaseModel):
    """An event in an archive. Its wake's number follows from the events before it."""

    id: int
    at: AwareDatetime = Field(
        ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC)
    )
    phase: Phase
    kind: Kind
    text: str
    data: dict[str, Any]
