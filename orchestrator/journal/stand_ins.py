"""The events that take the place of lost ones.

Readers count on ids without gaps, and memory goes on citing the lost ids, so no new event may get
one.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime

from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.numbering import Numbering, is_a_number
from orchestrator.journal.payloads import CheckData, Proposed, WakeEnded

Row = tuple[datetime, Phase, Kind, str, Mapping[str, object]]
LOST = "This event was lost from the journal."


def stand_in(at: datetime, wake: int) -> Row:
    return at, Phase.HOST, Kind.NOTICE, LOST, {"lost": True, "last_wake": wake}


def is_stand_in(event: Event) -> bool:
    return event.kind == Kind.NOTICE and event.data.get("lost") is True


def reports_a_loss(event: Event) -> bool:
    return event.kind == Kind.NOTICE and "last_wake" in event.data and not is_stand_in(event)


def last_wake(kind: Kind, data: Mapping[str, object]) -> int:
    """Gives the wake number to which an event moves the count on, or 0."""
    number = data.get("last_wake") if kind == Kind.NOTICE else 0
    return number if isinstance(number, int) and is_a_number(number) else 0


def lost_ending(
    has: Numbering, had: Numbering, at: datetime, *, is_awake: bool, commit: str
) -> Iterator[Row]:
    """Gives the events that bring a journal from the numbers that it has to those that it had.

    `commit` is any commit of the creature's. The last event reports the loss.
    """
    for _ in range(has.event, had.event):
        yield stand_in(at, has.wake)
    if is_awake and had.wake > has.wake:
        yield at, Phase.WAKE, Kind.WAKE_ENDED, "The end of this wake was lost.", _lost_wake_end()
    for number in range(has.proposal + 1, had.proposal + 1):
        proposal = _lost_proposal(f"p{number}", commit)
        yield at, Phase.HOST, Kind.PROPOSED, "Lost from the journal", proposal
    text = (
        f"The journal had lost its events e{has.event + 1} to e{had.event}, as happens when an "
        "older copy is restored. Their numbers are not used again, and memory is as it was."
    )
    yield at, Phase.HOST, Kind.NOTICE, text, {"last_wake": had.wake}


def _lost_wake_end() -> WakeEnded:
    return WakeEnded(
        outcome="interrupted",
        summary="",
        idle=False,
        actions=0,
        messages=0,
        asked_seconds=0,
        seconds=0,
        fruitless=0,
        backed_off=False,
        cost_usd=0,
        watch=None,
    )


def _lost_proposal(proposal_id: str, base: str) -> Proposed:
    detail = f"Its record is lost. Git may still have its patch, as proposal/{proposal_id}."
    return Proposed(
        id=proposal_id,
        diagnosis=detail,
        author="Torpor",
        evidence=[],
        base=base,
        commit=None,
        upstream=None,
        bundled=False,
        revises=None,
        policy="review",
        fingerprint="",
        files=[],
        gate=[CheckData(name="record", passed=False, detail=detail)],
        warnings=[],
    )
