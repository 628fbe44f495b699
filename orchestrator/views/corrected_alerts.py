"""Marks the alerts whose words a dream has since refuted."""

from collections.abc import Iterable
from dataclasses import dataclass

from orchestrator.home.alert_queue import Alert
from orchestrator.host import Records
from orchestrator.journal.payloads import Corrected
from orchestrator.journal.thread import corrections_of_messages


@dataclass(frozen=True, kw_only=True)
class ShownAlert(Alert):
    correction: str
    """What a dream found against it, or an empty string."""


def with_corrections(alerts: list[Alert], corrected: Iterable[Records]) -> list[ShownAlert]:
    """Gives the alerts, each with its correction. `corrected` has the creatures that have any."""
    marks = {}
    for records in corrected:
        recent = records.journal.after_time(min(alert.at for alert in alerts), Corrected)
        if not recent:
            continue
        for message, words in corrections_of_messages(records.journal, recent[0].id - 1).items():
            for alert in records.index.outbox.carrying(records.name, message):
                marks[alert.id] = words
    return [ShownAlert(**vars(alert), correction=marks.get(alert.id, "")) for alert in alerts]
