"""Reading the alerts that were raised."""

from dataclasses import dataclass
from datetime import datetime

from orchestrator.alerts import title_of
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb


@dataclass(frozen=True)
class RaisedAlert:
    """Something that the operator should hear of."""

    id: int
    at: datetime
    creature: str
    """It is empty for an alert about the whole home."""
    kind: str
    title: str
    text: str
    """It may hold a creature's words."""


def alerts_since(home: Home, moment: datetime, now: datetime) -> list[RaisedAlert]:
    """Leaves out an alert that still gathers reports, since it is not raised until it is due."""
    if not home.index.exists():
        return []
    with TorporDb(home) as index:
        gathering = {alert.id for alert in index.outbox.still_gathering(now)}
        return [
            RaisedAlert(alert.id, alert.at, alert.creature, alert.kind, title_of(alert), alert.text)
            for alert in index.outbox.since(moment)
            if alert.id not in gathering
        ]
