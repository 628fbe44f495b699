"""Notices a journal that ends before the events that memory cites, and lets life go on."""

import re

from orchestrator.dreaming.dream_log import dream_log
from orchestrator.home.git import run_git
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import Records
from orchestrator.journal import stand_ins
from orchestrator.journal.events import Event, event_number
from orchestrator.journal.numbering import Numbering, read_numbering
from orchestrator.journal.payloads import NoticeGiven, WakeStarted
from orchestrator.memory.entries import Memory


def catch_up(records: Records) -> Event | None:
    """Moves the journal's numbers past all that were ever given, and alerts the operator.

    Gives the event that reports a loss, until the next wake begins.
    """
    journal = records.journal
    memory = records.memory.recorded()
    noted = read_numbering(records.creature.root).event
    if max(noted, last_cited(memory)) > journal.numbering().event:
        journal.skip_to(numbers_given(records.creature, memory))
    started = journal.last(WakeStarted)
    notices = journal.since(started.id if started else 0, NoticeGiven)
    reports = [notice for notice in notices if stand_ins.reports_a_loss(notice)]
    for report in reports:
        records.index.outbox.add(
            records.name, "events were lost", report.id, report.text, report.at
        )
    return reports[-1] if reports else None


def last_cited(memory: Memory) -> int:
    """Gives the highest event that memory names."""
    marks = memory.marks
    citations = [citation for entry in memory.entries() for citation in entry.evidence]
    for observation in memory.observations.values():
        citations += observation.confirmations
    for candidate in memory.candidates.values():
        citations += [citation for seen in candidate.sightings for citation in seen.evidence]
    cited = [event_number(citation.event) or 0 for citation in citations]
    return max(marks.attempted_through, marks.dreamed_through, marks.messages_through, *cited)


def numbers_given(creature: CreaturePaths, memory: Memory) -> Numbering:
    """Gives the highest numbers of which anything outside the journal knows."""
    events = [last_cited(memory)]
    wakes = [0]
    for dream in dream_log(creature, limit=1):
        labels = [command.event for command in dream.commands]
        labels += [citation.event for verdict in dream.verdicts for citation in verdict.evidence]
        events += [event_number(label) or 0 for label in labels]
        wakes += dream.wakes
    branches = run_git(creature.root, "for-each-ref", "--format=%(refname)", "refs/heads/proposal")
    proposals = map(int, re.findall(rb"(?m)/p([0-9]{1,6})$", branches))
    known = Numbering(max(events), max(wakes), max(proposals, default=0))
    return known.at_least(read_numbering(creature.root))
