"""Marks the alerts whose words a dream has since refuted."""

from collections.abc import Iterable
from dataclasses import dataclass

from orchestrator.home.alert_queue import Alert
from orchestrator.host import Records
from orchestrator.journal.corrections import as_sentence, reported_words
from orchestrator.journal.payloads import Corrected
from orchestrator.text import fold


@dataclass(frozen=True, kw_only=True)
class ShownAlert(Alert):
    correction: str
    """What a dream found against it, or an empty string."""


def with_corrections(alerts: list[Alert], corrected: Iterable[Records]) -> list[ShownAlert]:
    """Gives the alerts, each with its correction. `corrected` has the creatures that have any."""
    marks: dict[int, list[str]] = {}
    for records in corrected:
        own = [alert for alert in alerts if alert.creature == records.name]
        for correction in records.journal.after_time(min(a.at for a in own), Corrected):
            report = records.journal.get(correction.data["event"])
            if report is None or not report.tool:
                continue
            # An alert names no event, but it is queued just before its call is recorded.
            words = fold(reported_words(report))
            sent = [a for a in own if a.at <= report.at and fold(a.text) == words]
            if sent:
                marks.setdefault(sent[-1].id, []).append(as_sentence(correction))
    return [
        ShownAlert(**vars(alert), correction=" ".join(marks.get(alert.id, []))) for alert in alerts
    ]
