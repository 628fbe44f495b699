"""What a creature's journal says that it has spent, and whether it was paused or parked."""

from collections.abc import Iterator
from typing import Any

from orchestrator.home.ledger import Charge
from orchestrator.journal.events import Event, Kind, Phase, is_a
from orchestrator.journal.payloads import ModelReplied, TrialEnded, WakeEnded
from orchestrator.journal.store import Journal

_WAKES_THAT_WORKED = ("slept", "forced", "limit", "loop")


def own_life_began(journal: Journal) -> int:
    """Gives the event of its birth, fork or import. Others paid for what came before that."""
    return max(1, _latest(journal, Kind.FORKED), _latest(journal, Kind.IMPORTED))


def charges(journal: Journal) -> Iterator[Charge]:
    """Gives each model call and each trial, oldest first, and none of the phases' totals."""
    for event in journal.since(own_life_began(journal)):
        data: Any = event.data
        if is_a(event, TrialEnded):  # Its calls were in journals that have been thrown away.
            trial = event.data["trial"]
            yield Charge(event.at, Phase.TRIAL, trial["model"], trial["cost_usd"], {})
        elif "usage" in data and "cost_usd" in data:
            model = data.get("model", "")
            yield Charge(event.at, event.phase, model, data["cost_usd"], data["usage"])


def last_paid_reply(journal: Journal) -> Event[ModelReplied] | None:
    """Gives the model's latest reply, unless that was free or belongs to an earlier life."""
    reply = journal.last(ModelReplied)
    if reply and reply.data.get("cost_usd") and reply.id > own_life_began(journal):
        return reply
    return None


def is_paused(journal: Journal) -> bool:
    """Tells whether it was paused or imported, and has not been resumed since."""
    paused = max(_latest(journal, Kind.PAUSED), _latest(journal, Kind.IMPORTED))
    return paused > max(_latest(journal, Kind.RESUMED), journal.inherited_through())


def why_parked(journal: Journal) -> str:
    """Gives the reason for which it is parked, unless it was resumed or has run well since."""
    parked = journal.last(Kind.PARKED)
    if not parked or parked.id < max(_latest(journal, Kind.RESUMED), own_life_began(journal)):
        return ""
    later = journal.since(parked.id, WakeEnded)
    if any(ended.data["outcome"] in _WAKES_THAT_WORKED for ended in later):
        return ""
    return parked.text


def _latest(journal: Journal, kind: Kind) -> int:
    event = journal.last(kind)
    return event.id if event else 0
