"""Records a correction for each report to the operator that a dream has refuted."""

from collections.abc import Sequence
from itertools import takewhile

from orchestrator.dreaming.dream_log import DreamRecord, Verdict
from orchestrator.journal.corrections import reported_words
from orchestrator.journal.events import Event, Kind, Phase, event_number
from orchestrator.journal.payloads import Corrected, WakeEnded
from orchestrator.journal.store import Journal
from orchestrator.journal.tokenizer import STOP_WORDS, words
from orchestrator.memory.entries import Basis
from orchestrator.redaction.credential_shapes import redact
from orchestrator.text import brief

_SHARED_WORDS = 0.6
"""A report that has this share of a claim's words is taken to make that claim."""
_STEM = 4
_QUOTES_SHOWN = 2


def record_corrections(journal: Journal, dream: DreamRecord, after: int) -> None:
    """Corrects the reports that follow the event `after`, and any that a verdict names.

    It runs before the dream's commit, so a crash can only repeat it, and a repeat adds nothing.
    """
    refuted = [verdict for verdict in dream.verdicts if verdict.verdict == "refuted"]
    if not refuted:
        return
    through = event_number(dream.through) or 0
    dreamed = takewhile(lambda event: event.id <= through, journal.since(after))
    reports = [event for event in dreamed if reported_words(event)]
    for verdict in refuted:
        claim = redact(verdict.claim)
        for report in _reports_of(journal, verdict, reports):
            earlier = journal.since(report.id, Corrected)
            if any((e.data["event"], e.data["claim"]) == (report.id, claim) for e in earlier):
                continue
            journal.append(
                Phase.DREAM,
                Corrected,
                redact(_finding(verdict)),
                event=report.id,
                claim=claim,
                dream=dream.number,
                evidence=[citation.as_data() for citation in verdict.evidence],
            )


def _reports_of(journal: Journal, verdict: Verdict, reports: Sequence[Event]) -> list[Event]:
    """Gives the reports that made a claim: the one that the dream named, and those with its words.

    If neither finds any, the dream has reworded it. Then the last word that the operator got stands
    for it, because a needless correction does less harm than a missing one.
    """
    named = _named_event(journal, verdict.said_in)
    found = [report for report in reports if _has_the_words(report, verdict.claim)]
    if named:  # In another wake, the same words may have been true.
        found = [report for report in found if report.wake == named.wake]
    if named and reported_words(named) and named not in found:
        found.insert(0, named)
    if found or named or verdict.candidate:
        return found
    sent = [report for report in reports if report.kind != Kind.WAKE_ENDED]
    parting_notes = [report for report in reports if report.kind == Kind.WAKE_ENDED]
    return sent[-1:] + parting_notes[-1:]


def _named_event(journal: Journal, label: str) -> Event | None:
    event = journal.get(event_number(label) or 0)
    if event and event.tool == "sleep":  # A dream reads a parting note in the call that left it.
        return next(journal.since(event.id, WakeEnded), None)
    return event


def _has_the_words(report: Event, claim: str) -> bool:
    claimed = _stems(claim)
    shared = claimed & _stems(reported_words(report))
    return bool(shared) and len(shared) >= _SHARED_WORDS * len(claimed)


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in words(text) if word not in STOP_WORDS}


def _finding(verdict: Verdict) -> str:
    showing = [c for c in verdict.evidence if not c.context and c.basis != Basis.CLAIMED]
    quotes = [f'{c.event} shows: "{brief(c.quote, 200)}"' for c in showing[:_QUOTES_SHOWN]]
    return " ".join([verdict.note, *quotes]).strip()
