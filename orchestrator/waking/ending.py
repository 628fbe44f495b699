"""How a wake ended, and putting that on record."""

from dataclasses import dataclass
from enum import StrEnum

from orchestrator.errors import TorporError
from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.journal import inbox
from orchestrator.journal.events import Event, Kind, Phase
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


def record_ending(records: Records, started: Event, ending: Ending) -> Event:
    """Counts from the journal, so that it serves for a wake that a dead host left open too."""
    journal, bounds = records.journal, records.settings.sleep
    waiting: dict[str, dict[str, object]] = {}
    actions = messages = 0
    cost = 0.0
    for event in journal.since(started.id):
        cost += event.data.get("cost_usd", 0)
        messages += event.kind == Kind.DELIVERED or (
            event.kind == Kind.HEARD and "sender" in event.data
        )
        if event.kind == Kind.REPLY:
            waiting |= {call["id"]: call for call in event.data["calls"]}
        elif event.kind == Kind.ACTION:
            waiting.pop(event.data["call"], None)
            actions += event.data["ran"] and event.tool != "sleep"
    slept = ending.outcome in (Outcome.SLEPT, Outcome.FORCED)
    actions += bool(waiting) and not slept  # It may have run, and may be what ended the wake.
    for call_id, call in waiting.items():
        text = "[not run: the creature went to sleep]" if slept else NO_RESULT
        facts = {"call": call_id, "tool": call["name"], "input": call["input"]}
        journal.append(Phase.WAKE, Kind.ACTION, text, **facts, error=True, ran=False)

    summary = tidy(redact(clip(journal.redact(ending.summary), BRIEFING_LIMIT - 50)))
    if summary:
        with records.memory.change(Author.CREATURE, "Leave a parting note") as change:
            if change.memory.briefing.note != summary:
                change.memory.briefing.note, change.memory.briefing.note_is_newer = summary, True
    asked = bounds.short_seconds if ending.seconds is None else ending.seconds
    previous = journal.last(Kind.WAKE_ENDED)
    fruitless = previous.data["fruitless"] if previous else 0
    if ending.outcome == Outcome.LOOP or not (actions or messages):
        fruitless += ending.outcome not in _NOT_ITS_FAULT
    else:
        fruitless = 0
    wait = backoff(fruitless, bounds) if ending.outcome not in _NOT_ITS_FAULT else 0
    seconds = min(max(asked, wait, bounds.min_seconds), bounds.max_seconds)
    watch, forked = ending.watch and ending.watch.model_dump(), journal.last(Kind.FORKED)
    if ending.outcome != Outcome.SLEPT and previous and not (forked and forked.id > previous.id):
        watch = previous.data["watch"]  # It had no chance to name it again.
    return journal.append(
        Phase.WAKE,
        Kind.WAKE_ENDED,
        ending.detail,
        outcome=ending.outcome,
        summary=summary,
        idle=ending.idle,
        actions=actions,
        messages=messages,
        read_through=inbox.delivered_through(journal),
        asked_seconds=asked,
        seconds=seconds,
        fruitless=fruitless,
        backed_off=wait > asked,
        cost_usd=cost,
        watch=watch,
    )


def close_interrupted_wake(records: Records) -> None:
    started, ended = (records.journal.last(k) for k in (Kind.WAKE_STARTED, Kind.WAKE_ENDED))
    if started and (ended is None or ended.id < started.id):
        detail = "The host stopped without warning."
        record_ending(records, started, Ending(Outcome.INTERRUPTED, detail, seconds=0))
