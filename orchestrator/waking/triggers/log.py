"""Keeps in the journal which triggers stand.

Each event names all the others that stand, so reading them costs the same at any age.
"""

from collections.abc import Iterable
from typing import Literal

from orchestrator.home.disk import lock
from orchestrator.host import Records
from orchestrator.journal.accounts import own_life_began
from orchestrator.journal.events import Event, Phase, is_a
from orchestrator.journal.payloads import TriggerDropped, TriggerSet
from orchestrator.journal.store import Journal
from orchestrator.waking.triggers.trigger import Owner

_PHASES = {"operator": Phase.OPERATOR, "creature": Phase.WAKE, "host": Phase.HOST}


def standing_events(journal: Journal) -> list[Event[TriggerSet]]:
    """Gives the events that set the triggers which stand. None outlasts a fork or an import."""
    changes: list[Event] = [*journal.tail(1, TriggerSet), *journal.tail(1, TriggerDropped)]
    latest = max(changes, key=lambda event: event.id, default=None)
    if latest is None or latest.id < own_life_began(journal):
        return []
    others = latest.payload(TriggerSet if is_a(latest, TriggerSet) else TriggerDropped)["others"]
    events = [*map(journal.get, others), latest]
    return [event for event in events if event and is_a(event, TriggerSet)]


def add(
    records: Records, kind: str, owner: Owner, target: str, text: str, every: float
) -> Event[TriggerSet]:
    """Sets a trigger, unless the very same one stands."""
    journal = records.journal
    with lock(records.creature.lock("triggers")):
        others = standing_events(journal)
        for event in others:
            data = event.data
            found = (data["kind"], data["owner"], data["target"], event.text, data["every"])
            if found == (kind, owner, target, text, every):
                return event
        last = journal.last(TriggerSet)
        number = int(last.data["id"].removeprefix("t")) + 1 if last else 1
        return journal.append(
            _PHASES[owner],
            TriggerSet,
            text,
            id=f"t{number}",
            kind=kind,
            owner=owner,
            target=target,
            every=every,
            others=_numbers(others),
        )


def drop(records: Records, trigger_id: str, *, by: Owner | Literal["host"]) -> None:
    journal = records.journal
    with lock(records.creature.lock("triggers")):
        others = [event for event in standing_events(journal) if event.data["id"] != trigger_id]
        journal.append(_PHASES[by], TriggerDropped, id=trigger_id, others=_numbers(others))


def _numbers(events: Iterable[Event]) -> list[int]:
    return [event.id for event in events]
