"""Describes how a wake ended, and records that in the journal."""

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
from orchestrator.journal.reconcile import reconcile
from orchestrator.journal.store import Journal
from orchestrator.journal.tool_calls import record_action
from orchestrator.memory.entries import BRIEFING_LIMIT
from orchestrator.memory.files import tidy
from orchestrator.redaction.credential_shapes import redact
from orchestrator.settings.schema import SleepSettings
from orchestrator.text import clip
from orchestrator.waking.loop_detector import found_nothing_new
from orchestrator.waking.protocol import Watch

NO_RESULT = "[no result: the wake ended first]"
_RUT = 12
_UNSEEN_WORK = 5
"""A wake that does not call itself idle may do work that its output does not show, so often."""


class Outcome(StrEnum):
    SLEPT = "slept"
    FORCED = "forced"
    """The genome put the creature to sleep."""
    LIMIT = "limit"
    """The host put the creature to sleep."""
    LOOP = "loop"
    BUDGET = "budget"
    CRASHED = "crashed"
    """The genome died or broke the protocol."""
    MODEL = "model"
    SANDBOX = "sandbox"
    INTERRUPTED = "interrupted"


_NOT_ITS_FAULT = (Outcome.BUDGET, Outcome.MODEL, Outcome.SANDBOX, Outcome.INTERRUPTED)


def backoff(fruitless: int, bounds: SleepSettings) -> float:
    """Gives the least sleep after so many fruitless wakes in a row: none, 30 s, 60 s, and so on."""
    if fruitless <= 1:
        return 0
    doublings = min(fruitless - 1, 30)
    return min(15 << doublings, bounds.max_backoff_seconds)


def repeated_itself(ended: Event[WakeEnded]) -> bool:
    """Tells whether a wake did something, but only what earlier ones had done."""
    data = ended.data
    return bool(data["fruitless"] and data["actions"]) and data["outcome"] != Outcome.LOOP


def is_in_a_rut(ended: Event[WakeEnded]) -> bool:
    """Tells whether it has long been fruitless, and still asks for less sleep than it gets."""
    return ended.data["fruitless"] >= _RUT and ended.data["backed_off"]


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
    saw_a_change: bool = False
    was_cut_off: bool = False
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
        elif is_a(event, Heard):
            totals.saw_a_change = True
    return totals


def record_ending(records: Records, started: Event, ending: Ending) -> Event[WakeEnded]:
    """Closes a wake in the journal, and decides how long the creature sleeps.

    It counts from the journal, so that it also serves for a wake that a dead host left open.
    """
    journal = records.journal
    bounds = records.settings.sleep
    totals = _add_up(journal.since(started.id))
    slept = ending.outcome in (Outcome.SLEPT, Outcome.FORCED)
    if totals.unanswered and not slept:
        totals.actions += 1  # It may have run, and may be what ended the wake.
        totals.was_cut_off = True
    for call in totals.unanswered.values():
        text = "[not run: the creature went to sleep]" if slept else NO_RESULT
        record_action(journal, Phase.WAKE, call, text, error=True, ran=False)

    summary = _leave_parting_note(records, ending.summary)
    asked = bounds.short_seconds if ending.seconds is None else ending.seconds
    fruitless = _fruitless_in_a_row(journal, ending.outcome, totals)
    wait = _least_sleep(ending, totals, fruitless, bounds)
    seconds = min(max(asked, wait, bounds.min_seconds), bounds.max_seconds)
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
        watch=_watch_to_keep(journal, ending),
    )


def _leave_parting_note(records: Records, text: str) -> str:
    """Puts the creature's summary into its briefing, and gives it as it was stored."""
    shortened = clip(records.journal.redact(text), BRIEFING_LIMIT - 50)
    note = tidy(redact(shortened))
    if note:
        with records.memory.change(Author.CREATURE, "Leave a parting note") as change:
            briefing = change.memory.briefing
            if briefing.note != note:
                briefing.note = note
                briefing.note_is_newer = True
    return note


def _fruitless_in_a_row(journal: Journal, outcome: Outcome, totals: _Totals) -> int:
    """Counts the wakes, up to this one, that did nothing new or went round in circles."""
    if outcome != Outcome.LOOP and _bore_fruit(journal, totals):
        return 0
    previous = journal.last(WakeEnded)
    before = previous.data["fruitless"] if previous else 0
    return before if outcome in _NOT_ITS_FAULT else before + 1


def _bore_fruit(journal: Journal, totals: _Totals) -> bool:
    if totals.messages:
        return True
    if not totals.actions:
        return False
    return totals.saw_a_change or totals.was_cut_off or not found_nothing_new(journal)


def _least_sleep(ending: Ending, totals: _Totals, fruitless: int, bounds: SleepSettings) -> float:
    if ending.outcome in _NOT_ITS_FAULT:
        return 0
    if ending.outcome == Outcome.LOOP or not totals.actions:
        return backoff(fruitless, bounds)
    repeats = fruitless if ending.idle else fruitless - _UNSEEN_WORK
    return min(backoff(repeats, bounds), bounds.max_repeat_backoff_seconds)


def _watch_to_keep(journal: Journal, ending: Ending) -> WatchData | None:
    """Gives the watch for this sleep. A wake that was cut short keeps the one that it had."""
    if ending.outcome != Outcome.SLEPT:  # It had no chance to name its watch again.
        previous = journal.last_own(WakeEnded)
        if previous:
            return previous.data["watch"]
    if ending.watch is None:
        return None
    return WatchData(every=ending.watch.every, command=ending.watch.command, url=ending.watch.url)


def close_interrupted_wake(records: Records) -> None:
    """Records the end of a wake that a dead host left open, and mends torpor.db if need be."""
    reconcile(records.creature.home, records.index, records.clock, records.name)
    started = records.journal.last(Kind.WAKE_STARTED)
    ended = records.journal.last(Kind.WAKE_ENDED)
    if started and (ended is None or ended.id < started.id):
        detail = "The host stopped without warning."
        record_ending(records, started, Ending(Outcome.INTERRUPTED, detail, seconds=0))
