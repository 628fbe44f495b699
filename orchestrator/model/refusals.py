"""Puts a refusal on record with the output that drew it, and gives up when refusals recur."""

from collections.abc import Sequence
from datetime import timedelta

from orchestrator.journal.events import Event, Phase, is_a
from orchestrator.journal.payloads import (
    ModelRefused,
    ModelReplied,
    Parked,
    ToolCalled,
    WithheldData,
)
from orchestrator.journal.store import Journal
from orchestrator.model.faults import ModelRejected
from orchestrator.model.meter import Meter
from orchestrator.model.reply import Reply
from orchestrator.model.withheld import Withheld, harmless_lines
from orchestrator.text import brief

_MOST_IN_A_DAY = 3
_LONGEST_RECEIPT = 200
_RECENT_EVENTS = 300


def may_draw_a_refusal(action: Event[ToolCalled]) -> bool:
    """Says whether a result holds more than the host's own receipt for a call."""
    return action.data["ran"] and (action.shows_world or len(action.text) > _LONGEST_RECEIPT)


def unread_outputs(journal: Journal, opening: str) -> list[Event]:
    """Gives the outputs in an opening message that no model has read, as their wake ended first."""
    unread: list[Event] = []
    for event in reversed(journal.tail(_RECENT_EVENTS)):
        if event.phase != Phase.WAKE:
            continue
        if is_a(event, ModelReplied) and event.data.get("stop_reason") != "refusal":
            break
        if is_a(event, ToolCalled) and may_draw_a_refusal(event):
            unread.insert(0, event)
    return [event for event in unread if Withheld([event.text])(opening) != opening]


def record_refusal(meter: Meter, reply: Reply, suspects: Sequence[Event], accepted: str) -> None:
    """Withholds the suspects from now on and tells the operator. Raises if refusals recur.

    `accepted` is the text that the model had read in this conversation before.
    """
    details = reply.stop_details
    reason = brief(": ".join(details.values()), 300) or "it gave no reason"
    text = f"{meter.model.id} refused to go on ({reason})."
    if suspects:
        labels = ", ".join(event.label for event in suspects)
        text += f" The output of {labels} is withheld from all later requests."
    withheld = [
        WithheldData(event=event.id, harmless_lines=harmless_lines(event.text, accepted))
        for event in suspects
    ]
    refusal = meter.journal.append(meter.phase, ModelRefused, text, withheld=withheld)
    if _refusals_today(meter.journal, refusal) >= _MOST_IN_A_DAY:
        raise ModelRejected(
            f"{meter.model.id} has refused {_MOST_IN_A_DAY} times in a day ({reason}). See what "
            "it was given with `torpor logs`, and change the task or the model."
        )
    meter.alert("model refusal", refusal.id, text)


def _refusals_today(journal: Journal, latest: Event) -> int:
    """Counts those of the last 24 hours, from the time that the creature was last parked."""
    parked = journal.last(Parked)
    recent = journal.after_time(latest.at - timedelta(days=1), ModelRefused)
    return sum(not parked or refusal.id > parked.id for refusal in recent)
