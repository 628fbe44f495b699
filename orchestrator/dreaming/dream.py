"""The dream: a conversation of its own that checks the last wakes and proposes memory changes."""

from dataclasses import dataclass

from orchestrator import bundled
from orchestrator.clock import OutOfTime
from orchestrator.dreaming.draft import Draft, subject
from orchestrator.dreaming.record import Command, DreamRecord, Refusal, changes_between
from orchestrator.dreaming.tools import dream_tools
from orchestrator.dreaming.transcript import show, transcript
from orchestrator.dreaming.workshop import Workshop
from orchestrator.errors import TorporError
from orchestrator.home import inbox
from orchestrator.home.events import Event, Kind, Phase
from orchestrator.home.history import Author
from orchestrator.host import Host, Records
from orchestrator.memory import logs
from orchestrator.memory.entries import Memory
from orchestrator.memory.files import tidy
from orchestrator.memory.operations import Operations
from orchestrator.memory.render import render
from orchestrator.memory.secrets import redact
from orchestrator.model.budget import BudgetReached
from orchestrator.model.conversation import Brief, Conversation
from orchestrator.model.faults import ModelFailed
from orchestrator.text import brief, span

_OPENING_LIMIT = 120_000
_CANDIDATES_SHOWN = 10


@dataclass(frozen=True)
class Dreamt:
    record: DreamRecord
    error: TorporError | None = None


def dream(host: Host) -> Dreamt:
    """Dreams every wake not yet dreamed. If it fails, they wait for the next dream.

    An engine that stops is not the dream's failure: that is raised, and the dream stays owed.
    """
    records, journal, settings = host.records, host.records.journal, host.records.settings
    meter, memory = host.meter(Phase.DREAM), records.memory.read()
    events = _undreamed(records, memory)
    messages = records.open_messages(memory, inbox.delivered_through(journal))
    record = DreamRecord(
        number=memory.marks.dreams + 1,
        at=records.clock.now(),
        wakes=sorted({event.wake for event in events}),
        through=events[-1].label,
        model=meter.model.id,
    )
    started = journal.append(Phase.DREAM, Kind.DREAM_STARTED, number=record.number)
    copy = memory.model_copy(deep=True)
    draft = Draft(
        Operations(
            copy, journal, settings.memory, record.at, Author.DREAM, record.number, started.wake
        )
    )
    error = None
    try:
        with Workshop(host, meter.deadline, records.history.head()) as workshop:
            toolbox = dream_tools(records, workshop, draft, record, messages)
            opening = Brief(
                system=lambda: [_instructions(records), render(copy, settings.memory)],
                tools=toolbox.definitions,
                opening=lambda room: _opening(records, memory, messages, events, room),
            )
            with Conversation(meter, settings, opening) as conversation:
                trouble = toolbox.work_until("finish_dream", conversation, settings.dream.turns)
        record.error = trouble or ""
    except OutOfTime:
        record.error = f"It reached the limit of {span(meter.deadline.seconds)}."
    except (ModelFailed, BudgetReached) as failure:
        error, record.error = failure, str(failure)

    record.cost_usd = meter.spent
    _note_actions(record, list(journal.since(started.id, Kind.ACTION)))
    _commit(records, record, draft, events[-1].id, messages)
    text = record.error or record.reflection
    facts = record.model_dump(include={"number", "sequence", "outcome", "cost_usd"})
    journal.append(Phase.DREAM, Kind.DREAM_ENDED, text, **facts)
    return Dreamt(record, error)


def _undreamed(records: Records, memory: Memory) -> list[Event]:
    """The events of the wakes that wait, leaving out those in which nothing happened."""
    endings = records.journal.since(memory.marks.dreamed_through, Kind.WAKE_ENDED)
    wakes = {ended.wake for ended in endings if ended.data["actions"] or ended.data["messages"]}
    waiting = records.journal.since(memory.marks.dreamed_through)
    return [event for event in waiting if event.phase == Phase.WAKE and event.wake in wakes]


def _instructions(records: Records) -> str:
    limits = records.settings.memory
    return bundled.prompt(
        "dreaming/prompt.md",
        turns=records.settings.dream.turns,
        new=limits.new_per_dream,
        red=limits.red_per_dream,
        green_hours=f"{limits.green_hours:g}",
    )


def _opening(
    records: Records, memory: Memory, messages: list[Event], events: list[Event], room: int
) -> str:
    parts = [
        f"You are the dream of {records.name}. It is {records.clock.now():%Y-%m-%d %H:%M} UTC."
    ]
    if messages:
        parts += ["# Open messages from the operator", *(show(m, 0) for m in messages)]
    if candidates := list(memory.candidates.values())[-_CANDIDATES_SHOWN:]:
        lines = [f"- {candidate.id}: {brief(candidate.text, 150)}" for candidate in candidates]
        advice = (
            "`observe` one again if you now have evidence. `retire` one that is false or covered."
        )
        parts += ["# Candidates: earlier claims that lack evidence", advice, "\n".join(lines)]
    if checks := [e for e in memory.observations.values() if e.check][-_CANDIDATES_SHOWN:]:
        lines = [f"- {entry.id}: {brief(entry.check or '', 200)}" for entry in checks]
        advice = "Each passed when it was stored. Run those that this wake may have made false."
        parts += ["# Checks of observations", advice, "\n".join(lines)]
    room = min(room, _OPENING_LIMIT) - sum(map(len, parts))
    parts += ["# What happened", transcript(events, room)]
    parts.append("Check the claims, keep what matters, and end with finish_dream.")
    return "\n\n".join(parts)


def _note_actions(record: DreamRecord, actions: list[Event]) -> None:
    for action in actions:
        if action.tool == "bash" and (action.data["ran"] or action.data.get("check")):
            command, output = brief(action.data["input"]["command"], 500), redact(action.text)
            last_lines = "\n".join(output.splitlines()[-3:])[-400:]
            failed = action.data["error"]
            record.commands.append(
                Command(event=action.label, command=command, failed=failed, output=last_lines)
            )
        elif action.data["error"]:
            text, reason = subject(action.data["input"]), brief(action.text, 400)
            record.refused.append(Refusal(tool=action.tool, text=text, reason=reason))


def _commit(
    records: Records, record: DreamRecord, draft: Draft, through: int, messages: list[Event]
) -> None:
    """One commit holds the changes, their log, and the mark that these events are dreamed."""
    with records.memory.change(Author.DREAM, f"Log the failure of dream {record.number}") as change:
        memory, marks = change.memory, change.memory.marks
        record.sequence = marks.dream_records = marks.dream_records + 1
        marks.attempted_through = through
        if record.error:
            record.dismissed = []
        else:
            before = memory.model_copy(deep=True)
            record.refused += draft.apply(memory, records.clock.now())
            record.changes = list(changes_between(before, memory))
            applied = [c for c in record.changes if c.action in ("kept", "confirmed", "retired")]
            record.outcome = "changed" if applied else "unchanged"
            settled = {citation.event for changed in applied for citation in changed.evidence}
            settled |= {dismissal.event for dismissal in record.dismissed}
            marks.open_messages = [m.id for m in messages if m.label not in settled]
            marks.messages_through = max([marks.messages_through, *(m.id for m in messages)])
            marks.dreams, marks.dreamed_through = record.number, through
            marks.last_dream = record.at
            memory.briefing.corrections = tidy(redact(record.briefing))
            memory.briefing.note_is_newer = False
            lines = [f"{c.action} {c.id}: {brief(c.text, 80)}" for c in record.changes]
            change.message = "\n".join([f"Dream {record.number}: {record.outcome}", "", *lines])
        change.appends[logs.DREAMS] = record.line()
