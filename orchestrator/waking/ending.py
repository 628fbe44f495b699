"""How a wake ended, and putting that on record."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from orchestrator.errors import TorporError
from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.journal import inbox
from orchestrator.journal.events import Event, Kind, Phase, is_a
from orchestrator.journal.payloads import (
    CallData,
    CallRetried,
    Heard,
    MessagesDelivered,
    ModelReplied,
    ToolCalled,
    WakeEnded,
    WatchData,
)
from orchestrator.journal.tool_calls import record_action
from orchestrator.memory.credential_shapes import redact
from orchestrator.memory.entries import BRIEFING_LIMIT
from orchestrator.memory.files import tidy
from orchestrator.settings.schema import SleepSettings
from orchestrator.text import clip
from orchestrator.waking.protocol import Watch

NO_RESULT = "[no result: the wake ended first]"


class Outcome(StrEnum):
    SLEPT = "slept"
    FORCED = "forced"
    """The genome put the creature to sleep."""
    LIMIT = "limit"
    """The host did."""
    LOOP = "loop"
    BUDGET = "budget"
    CRASHED = "crashed"
    """The genome died or broke the protocol."""
    MODEL = "model"
    SANDBOX = "sandbox"
    INTERRUPTED = "interrupted"


_NOT_ITS_FAULT = (Outcome.BUDGET, Outcome.MODEL, Outcome.SANDBOX, Outcome.INTERRUPTED)


def backoff(fruitless: int, bounds: SleepSettings) -> float:
    """The least sleep after so many fruitless wakes in a row: none, 30 s, 60 s, and so on."""
    return min(15 << min(fruitless - 1, 30), bounds.max_backoff_seconds) if fruitless > 1 else 0


@dataclass(frozen=True)
class Ending:
    outcome: Outcome
    detail: str = ""
    seconds: float | None = None
    """The sleep that was asked for."""
    summary: str = ""
    idle: bool = False
    error: TorporError | None = None
    """What keeps further wakes from working, if anything does."""
    watch: Watch | None = None


@dataclass
class _Totals:
    actions: int = 0
    messages: int = 0
    cost_usd: float = 0.0
    unanswered: dict[str, CallData] = field(default_factory=dict)


def _add_up(events: Iterable[Event]) -> _Totals:
    totals = _Totals()
    for event in events:
        if is_a(event, ModelReplied):
            totals.cost_usd += event.data.get("cost_usd", 0)
            totals.unanswered |= {call["id"]: call for call in event.data["calls"]}
        elif is_a(event, CallRetried):
            totals.cost_usd += event.data["cost_usd"]
        elif is_a(event, ToolCalled):
            totals.unanswered.pop(event.data["call"], None)
            if event.data["ran"] and event.tool != "sleep":
                totals.actions += 1
        elif is_a(event, MessagesDelivered) or (is_a(event, Heard) and "sender" in event.data):
            totals.messages += 1
    return totals


def record_ending(records: Records, started: Event, ending: Ending) -> Event[WakeEnded]:
    """Counts from the journal, so that it serves for a wake that a dead host left open too."""
    journal = records.journal
    bounds = records.settings.sleep
    totals = _add_up(journal.since(started.id))
    slept = ending.outcome in (Outcome.SLEPT, Outcome.FORCED)
    if totals.unanswered and not slept:
        totals.actions += 1  # It may have run, and may be what ended the wake.
    for call in totals.unanswered.values():
        text = "[not run: the creature went to sleep]" if slept else NO_RESULT
        record_action(journal, Phase.WAKE, call, text, error=True, ran=False)

    summary = tidy(redact(clip(journal.redact(ending.summary), BRIEFING_LIMIT - 50)))
    if summary:
        with records.memory.change(Author.CREATURE, "Leave a parting note") as change:
            if change.memory.briefing.note != summary:
                change.memory.briefing.note, change.memory.briefing.note_is_newer = summary, True
    asked = bounds.short_seconds if ending.seconds is None else ending.seconds
    previous = journal.last(WakeEnded)
    fruitless = previous.data["fruitless"] if previous else 0
    if ending.outcome == Outcome.LOOP or not (totals.actions or totals.messages):
        fruitless += ending.outcome not in _NOT_ITS_FAULT
    else:
        fruitless = 0
    wait = backoff(fruitless, bounds) if ending.outcome not in _NOT_ITS_FAULT else 0
    seconds = min(max(asked, wait, bounds.min_seconds), bounds.max_seconds)
    watch = None
    if given := ending.watch:
        watch = WatchData(every=given.every, command=given.command, url=given.url)
    if ending.outcome != Outcome.SLEPT and (own := journal.last_own(WakeEnded)):
        watch = own.data["watch"]  # It had no chance to name it again.
    return journal.append(
        Phase.WAKE,
        WakeEnded,
        ending.detail,
        outcome=ending.outcome,
        summary=summary,
        idle=ending.idle,
        actions=totals.actions,
        messages=totals.messages,
        read_through=inbox.delivered_through(journal),
        asked_seconds=asked,
        seconds=seconds,
        fruitless=fruitless,
        backed_off=wait > asked,
        cost_usd=totals.cost_usd,
        watch=watch,
    )


def close_interrupted_wake(records: Records) -> None:
    started, ended = (records.journal.last(k) for k in (Kind.WAKE_STARTED, Kind.WAKE_ENDED))
    if started and (ended is None or ended.id < started.id):
        detail = "The host stopped without warning."
        record_ending(records, started, Ending(Outcome.INTERRUPTED, detail, seconds=0))
