"""One creature in full, read from disk so that it works whether or not anything runs."""

from dataclasses import dataclass, field

from orchestrator.creator import edits, probation, proposals
from orchestrator.daemon import process as daemon
from orchestrator.home.addresses import loopback_entries, why_unreachable
from orchestrator.home.app_files import AppStatus
from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.journal import inbox, mail_and_watches
from orchestrator.journal.corrections import correction_of_note
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import (
    EvaluationEnded,
    Forked,
    GenomeChanged,
    HostsRefused,
    WakeStarted,
)
from orchestrator.memory.entries import Memory
from orchestrator.sandbox.backends import network_is_unchecked
from orchestrator.sandbox.squid import covers
from orchestrator.schedule.plan import replan
from orchestrator.settings.sections.kubernetes import UNENFORCED
from orchestrator.text import brief, count
from orchestrator.tools.calls import waiting_calls
from orchestrator.views.memory_quality import Quality, memory_notes, quality
from orchestrator.views.notes import note_about
from orchestrator.views.summary import CreatureSummary, creature_summary
from orchestrator.views.triggers import TriggerRow, trigger_rows


@dataclass(frozen=True)
class Status(CreatureSummary):
    purpose: str
    purpose_author: str
    parting_note: str
    model: str
    sandbox: str | None
    folder: str
    wakes: int
    schedule: str | None
    orchestrator_up: bool
    observations: int
    rules: int
    skills: int
    candidates: int
    group: str | None
    network: str
    allowed_hosts: list[str]
    refused_hosts: list[str]
    probation_wakes_left: int
    forked_from: str | None
    quality: Quality
    messages_waiting: int
    attention: list[str]
    triggers: list[TriggerRow] = field(default_factory=list)
    correction: str = ""
    """What a dream found against the parting note, or an empty string."""
    app: AppStatus | None = None
    """None unless it may keep an app."""


def status(records: Records) -> Status:
    memory = records.memory.read()
    settings = records.settings
    journal = records.journal
    replan(records)
    pending = proposals.waiting(records)
    started = journal.last(WakeStarted)
    forked = journal.last(Forked)
    measures = quality(records, memory)
    attention = _attention(records, memory, len(pending))
    attention += memory_notes(records, memory, measures.fullness)
    app = _app(records)
    if app and app.trouble:
        attention.append(f"{app.trouble} See: torpor app logs {records.name}")
    return Status(
        **vars(creature_summary(records)),
        purpose=memory.purpose.text,
        purpose_author=memory.purpose.author,
        parting_note=memory.briefing.note,
        correction=correction_of_note(journal, memory.briefing.note),
        model=settings.model.of(Phase.WAKE),
        sandbox=settings.sandbox.backend,
        folder=str(records.creature.root),
        wakes=started.wake if started else 0,
        schedule=settings.schedule.cron,
        orchestrator_up=daemon.is_up(records.creature.home),
        observations=len(memory.observations),
        rules=len(memory.rules),
        skills=len(memory.skills),
        candidates=sum(candidate.is_open for candidate in memory.candidates.values()),
        group=settings.group,
        network=settings.network.mode,
        allowed_hosts=settings.network.hosts,
        refused_hosts=_refused_hosts(records),
        probation_wakes_left=probation.wakes_left(records),
        forked_from=forked.text if forked else None,
        quality=measures,
        messages_waiting=len(inbox.undelivered(journal)),
        attention=attention,
        triggers=trigger_rows(records),
        app=app,
    )


def _app(records: Records) -> AppStatus | None:
    if not records.settings.app.enabled:
        return None
    from orchestrator.apps.status import app_status

    return app_status(records)


def _refused_hosts(records: Records) -> list[str]:
    """Gives the hosts that the proxy refused lately, and that have not been allowed since."""
    network = records.settings.network
    if network.mode != "allowlist":
        return []
    events = records.journal.tail(5, HostsRefused)
    hosts = {host for event in events for host in event.data["hosts"]}
    still = (host for host in hosts if not any(covers(entry, host) for entry in network.hosts))
    return sorted(still)


def _attention(records: Records, memory: Memory, pending: int) -> list[str]:
    name = records.name
    notes: list[str] = []
    if records.history.erasure_mark.exists():
        notes.append(
            f"An erasure has not finished, so the text may remain. Run: torpor memory erase {name}"
        )
    if network_is_unchecked(records.settings):
        notes.append(UNENFORCED)
    if question := mail_and_watches.open_question(records.journal):
        words = f'It asks: "{question.text}"'
        notes.append(note_about("question", words, f"\nAnswer with: torpor tell {name} …"))
    if hosts := _refused_hosts(records):
        notes.append(
            f"Refused hosts: {brief(', '.join(hosts), 500)}. To allow one: torpor allow {name} HOST"
        )
    notes += map(why_unreachable, loopback_entries(records.settings.network.hosts))
    if calls := waiting_calls(records.journal):
        words = f"{count(len(calls), 'tool call')} to approve"
        notes.append(note_about("calls", words, f": torpor decisions {name}"))
    if pending:
        words = f"{count(pending, 'proposal')} to review"
        command = f": torpor review {name}"
        if pending >= records.settings.creator.max_waiting:
            notes.append(f"{words}{command} (the Creator is paused until you do)")
        else:
            notes.append(note_about("proposals", words, command))
    if memory.purpose.author != Author.OPERATOR:
        notes.append(f"It rewrote its purpose. Yours: {brief(memory.purpose.operator_text, 200)}")
    if memory.marks.attempted_through > memory.marks.dreamed_through:
        words = "Its last dream failed and will be retried"
        notes.append(note_about("dreams", words, f": torpor dreams {name}"))
    if refused := edits.last_refusal(records):
        notes.append(f"Wakes do not run your edit in genome/. It fails {brief(refused.text, 300)}")
    elif edited := records.genome_edits():
        notes.append(f"Your edit of {min(edited)} goes through the gate before the next wake.")
    change = records.journal.last(GenomeChanged)
    evaluated = records.journal.last(EvaluationEnded)
    if change and change.data["returns_to"] and not (evaluated and evaluated.id > change.id):
        notes.append(f"Its genome was rolled back. {brief(change.data['why'], 300)}")
    return notes
