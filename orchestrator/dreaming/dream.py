"""The dream: a conversation of its own that checks the last wakes and proposes memory changes."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from orchestrator import bundled
from orchestrator.clock import OutOfTime
from orchestrator.dreaming.corrections import record_corrections
from orchestrator.dreaming.draft import Draft
from orchestrator.dreaming.dream_log import Command, DreamRecord
from orchestrator.dreaming.first_message import candidates_to_show, first_message
from orchestrator.dreaming.messages import citations_in, outcome_of
from orchestrator.dreaming.page_review import PageReview
from orchestrator.dreaming.referee import ask_referee, money_to_keep_back
from orchestrator.dreaming.repetition import RepetitionCheck
from orchestrator.dreaming.scratch_sandbox import ScratchSandbox
from orchestrator.dreaming.tools import dream_tools
from orchestrator.dreaming.transcript import is_for_the_dream
from orchestrator.dreaming.useful_tools import needless_tools
from orchestrator.errors import TorporError
from orchestrator.home.history import Author
from orchestrator.host import Host, Records
from orchestrator.journal import inbox
from orchestrator.journal.events import Event, Phase, event_number
from orchestrator.journal.payloads import DreamEnded, DreamStarted, ToolCalled, WakeEnded
from orchestrator.memory import candidates, logs, notes, tool_inputs
from orchestrator.memory.changes import Action, Refusal, Step
from orchestrator.memory.entries import Memory, Sighting
from orchestrator.memory.files import tidy
from orchestrator.memory.operations import Operations
from orchestrator.memory.store import MemoryChange
from orchestrator.model.budget import BudgetReached
from orchestrator.model.conversation import Conversation, ConversationStart
from orchestrator.model.faults import ModelFailed
from orchestrator.model.meter import Meter
from orchestrator.redaction.credential_shapes import redact
from orchestrator.text import brief, indent, last_lines, span
from orchestrator.waking.features import add_dream_tools

_APPLIED = (Action.KEPT, Action.CONFIRMED, Action.RETIRED)
_NEW_RULE = re.compile(r"Set as rule (r\d+)")
_CHANCES_TO_MEND = 2
_MOST_HANDED_OVER = 40_000
"""The characters of `remember` calls that one dream takes on."""


@dataclass(frozen=True)
class DreamResult:
    record: DreamRecord
    error: TorporError | None = None


def dream(host: Host) -> DreamResult:
    """Dreams every wake not yet dreamed. If it fails, they wait for the next dream.

    An engine that stops is not the dream's failure: that is raised, and the dream stays due.
    """
    records = host.records
    journal = records.journal
    meter = host.meter(Phase.DREAM, kept_back=money_to_keep_back(records))
    memory = records.memory.read()
    events = _as_many_as_fit(_undreamed(records, memory), meter.model.context_window)
    messages = records.open_messages(memory, inbox.delivered_through(journal))
    record = DreamRecord(
        number=memory.marks.dreams + 1,
        at=records.clock.now(),
        wakes=sorted({event.wake for event in events}),
        through=events[-1].label,
        model=meter.model.id,
    )
    started = journal.append(Phase.DREAM, DreamStarted, number=record.number)
    shown = candidates_to_show(memory, events)
    repetition = RepetitionCheck(records, memory, events, shown)
    draft = Draft(
        Operations(
            memory=memory.clone(),
            journal=journal,
            settings=records.settings.memory,
            now=record.at,
            author=Author.DREAM,
            dream=record.number,
            sighted=repetition.context,
            folder=records.memory.folder,
        )
    )
    pages = PageReview(records, meter.model.context_window)
    opening = partial(
        first_message, records, memory, messages, events, shown, record=record, pages=pages.message
    )
    needless = needless_tools(records, memory, messages, events, shown, pages.has_pages)
    error = None
    try:
        failure_in_words = _converse(host, meter, draft, pages, record, messages, opening, needless)
        record.error = failure_in_words or ""
    except OutOfTime:
        record.error = f"It reached the limit of {span(meter.deadline.seconds)}."
    except (ModelFailed, BudgetReached) as failure:
        error = failure
        record.error = str(failure)
    if record.reflection:  # It had finished, and only its chance to mend a refusal came to nothing.
        error = None
        record.error = ""

    record.citations = draft.operations.tally.citations
    record.citations_refused = draft.operations.tally.citations_refused
    _note_actions(record, list(journal.since(started.id, ToolCalled)))
    if not record.error:
        _examine_creatures_rules(draft, events)
        hearing = ask_referee(host, [*draft.items, *pages.items])
        record.rulings = hearing.items
        record.referee_cost_usd = hearing.cost_usd
    record.cost_usd = meter.spent + record.referee_cost_usd
    commit(records, record, draft, repetition, messages, pages)
    journal.append(
        Phase.DREAM,
        DreamEnded,
        record.error or record.reflection,
        number=record.number,
        sequence=record.sequence,
        outcome=record.outcome,
        cost_usd=record.cost_usd,
    )
    return DreamResult(record, error)


def _converse(
    host: Host,
    meter: Meter,
    draft: Draft,
    pages: PageReview,
    record: DreamRecord,
    messages: list[Event],
    opening: Callable[[int], str],
    needless: Collection[str],
) -> str | None:
    """Lets the model work until it finishes the dream. If it never does, says why."""
    records = host.records
    with ScratchSandbox(host, meter.deadline, records.history.head()) as sandbox:
        toolbox = dream_tools(records, sandbox, draft, record, messages)
        add_dream_tools(toolbox, host)
        pages.add_tools(toolbox)
        start = ConversationStart(
            system=lambda: [_instructions(records), records.prompt(draft.operations.memory)],
            tools=[tool for tool in toolbox.definitions if tool["name"] not in needless],
            opening=opening,
            unlisted={*needless, *toolbox.unlisted},
        )
        with (
            host.conversing(meter.deadline),
            Conversation(meter, records.settings, start) as conversation,
        ):
            turns = records.settings.dream.turns
            return toolbox.work_until(
                "finish_dream", conversation, turns, chances_to_mend=_CHANCES_TO_MEND
            )


def _undreamed(records: Records, memory: Memory) -> list[Event]:
    """Gives the events of the wakes that wait, leaving out wakes in which nothing happened."""
    endings = records.journal.since(memory.marks.dreamed_through, WakeEnded)
    wakes = {ended.wake for ended in endings if ended.data["actions"] or ended.data["messages"]}
    waiting = records.journal.since(memory.marks.dreamed_through)
    return [event for event in waiting if event.phase == Phase.WAKE and event.wake in wakes]


def _as_many_as_fit(events: list[Event], context_window: int) -> list[Event]:
    """Leaves the later events to the next dream, if the `remember` calls are too many for one."""
    room = min(_MOST_HANDED_OVER, context_window // 4)
    for position, event in enumerate(events):
        if is_for_the_dream(event):
            if room <= 0:
                return events[:position]
            room -= len(event.request) + len(event.text)
    return events


def _instructions(records: Records) -> str:
    limits = records.settings.memory
    instructions = bundled.prompt(
        "dreaming/prompt.md",
        turns=records.settings.dream.turns,
        new=limits.new_per_dream,
        red=limits.red_per_dream,
    )
    if guidance := records.settings.dream.guidance.strip():
        instructions += f"\n\nThe operator's standing guidance for you:\n{indent(guidance, '> ')}"
    return instructions


def _examine_creatures_rules(draft: Draft, events: list[Event]) -> None:
    """Adds the rules that the creature set in these wakes to what the referee rules on."""
    for event in events:
        if event.tool == "set_rule" and (named := _NEW_RULE.match(event.text)):
            rule = draft.operations.memory.rules.get(named[1])
            if rule and rule.author == Author.CREATURE and not (rule.pinned or rule.ruling):
                request = tool_inputs.ExamineRule(id=rule.id, set_in=event.label)
                draft.tool(Operations.examine_rule)(request)


def _note_actions(record: DreamRecord, actions: list[Event[ToolCalled]]) -> None:
    for action in actions:
        if action.shows_world and (action.data["ran"] or action.data.get("check")):
            command = brief(action.request.removeprefix("$ "), 500)
            failed = action.data["error"]
            output = last_lines(redact(action.text))
            record.commands.append(
                Command(event=action.label, command=command, failed=failed, output=output)
            )
        elif action.data["error"]:
            record.refused.append(Refusal.of(action.tool, action.data["input"], action.text))


def commit(
    records: Records,
    record: DreamRecord,
    draft: Draft,
    echoes: RepetitionCheck,
    messages: list[Event],
    pages: PageReview | None = None,
) -> None:
    """Makes one commit of the changes, their log, and the mark that these events are dreamed."""
    with records.memory.change(Author.DREAM, f"Log the failure of dream {record.number}") as change:
        marks = change.memory.marks
        marks.dream_records += 1
        record.sequence = marks.dream_records
        marks.attempted_through = event_number(record.through) or 0
        if record.error:
            record.dismissed = []
            draft.apply(change.memory.clone(), record.at)  # Only so that its verdicts are logged.
        else:
            if pages:
                rulings = [item.ruling for item in record.rulings[len(draft.items) :]]
                record.refused += pages.apply(change.pages, rulings, records.clock.now())
            _apply(records, change, record, draft, echoes)
            _settle_messages(change, record, messages, draft.unsettled)
            record_corrections(records.journal, record, after=marks.dreamed_through)
            marks.dreams = record.number
            marks.dreamed_through = marks.attempted_through
            marks.last_dream = record.at
        change.refused = record.refused
        change.appends[logs.DREAMS] = record.line()


def _apply(
    records: Records,
    change: MemoryChange,
    record: DreamRecord,
    draft: Draft,
    repetition: RepetitionCheck,
) -> None:
    memory = change.memory
    now = records.clock.now()
    record.refused += draft.apply(memory, now, [item.ruling for item in record.rulings])
    for candidate_id, context in repetition.recalls():
        if candidate := memory.candidates.get(candidate_id):
            candidates.sight(memory, candidate, Sighting(at=now, context=context, recalled=True))
    record.changes = [step.shown() for step in change.steps() if _is_news(step)]
    of_pages = [step.shown() for step in change.pages.steps.values()]
    is_changed = any(step.action in _APPLIED for step in record.changes)
    is_changed = is_changed or any(step.action != Action.HELD for step in of_pages)
    record.changes += of_pages
    record.outcome = "changed" if is_changed else "unchanged"
    change.id = f"dream-{record.number}"
    change.message = f"Dream {record.number}: {record.outcome}"
    _save_briefing(memory, record, draft)
    local_time = records.settings.local(now)
    text = tidy(redact(record.notes or record.reflection))
    section = notes.section(local_time, record.number, record.wakes[-1], text, repetition.is_news)
    change.appends[notes.path(local_time.date())] = section


def _is_news(step: Step) -> bool:
    """Tells whether a step says more than the dream's verdicts and rulings do."""
    is_refuted_claim = step.action == Action.CLOSED and not step.before
    return not is_refuted_claim and step.action != Action.REFEREED


def _save_briefing(memory: Memory, record: DreamRecord, draft: Draft) -> None:
    """Stores the dream's corrections, unless the operator has edited the old ones meanwhile."""
    if memory.briefing.corrections == draft.operations.memory.briefing.corrections:
        memory.briefing.corrections = tidy(redact(record.briefing))
        memory.briefing.note_is_newer = False
    elif record.briefing:
        reason = "The briefing was edited while the dream ran. The operator's version stands."
        record.refused.append(Refusal.of("briefing", {"text": record.briefing}, reason))
        record.briefing = ""


def _settle_messages(
    change: MemoryChange, record: DreamRecord, messages: list[Event], unsettled: set[str]
) -> None:
    """Closes the operator's messages that are dealt with in full. The rest stay open."""
    memory = change.memory
    marks = memory.marks
    cited = citations_in(memory)
    held = {citation.event for hold in memory.held.values() for citation in hold.evidence}
    reasons = {dismissal.event: dismissal.reason for dismissal in record.dismissed}
    for message in messages:
        outcome = outcome_of(message, cited, reasons.get(message.label, ""), unsettled | held)
        record.messages.append(outcome)
        if outcome.closed:
            change.settled.append(message.id)
    closed = {outcome.event for outcome in record.messages if outcome.closed}
    record.dismissed = [dismissal for dismissal in record.dismissed if dismissal.event in closed]
    waiting = {*marks.open_messages, *(message.id for message in messages)}
    marks.open_messages = sorted(waiting - set(change.settled))
    marks.messages_through = max([marks.messages_through, *(m.id for m in messages)])
