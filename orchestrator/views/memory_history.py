"""The audit trail: why one item is in memory or left it, and all that memory went through."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from orchestrator.dreaming.dream_log import Command, DreamRecord
from orchestrator.errors import NotFound
from orchestrator.host import Records
from orchestrator.journal.events import Kind, event_number
from orchestrator.journal.payloads import NightEnded
from orchestrator.memory import logs
from orchestrator.memory.changes import Action, Changed, ChangeRecord, Refusal, Step
from orchestrator.memory.entries import (
    Candidate,
    Citation,
    Entry,
    Hold,
    Item,
    Memory,
    Observation,
    Purpose,
    Rule,
    Sighting,
)
from orchestrator.memory.operator_edits import as_id
from orchestrator.memory.render import fit
from orchestrator.memory.undo import undone_by
from orchestrator.text import brief

_NIGHTS_SEARCHED = 100


@dataclass(frozen=True)
class Logged:
    id: str
    at: datetime
    author: str
    title: str
    changes: list[Changed]
    refused: list[Refusal]
    undoes: str | None
    undone_by: str | None


@dataclass(frozen=True)
class QuoteInContext:
    event: str
    quote: str
    basis: str
    at: datetime | None
    source: str
    """Who said it, or the command that printed it."""


@dataclass(frozen=True)
class Relative:
    id: str
    text: str
    retired: bool


@dataclass(frozen=True)
class LastCheck:
    command: str
    at: datetime | None
    outcome: str


@dataclass(frozen=True)
class EntryHistory:
    id: str
    text: str
    tier: str
    basis: str
    state: str
    pinned: bool
    doubt: str
    dream: int | None
    """The one that added it."""
    reflection: str
    commands: list[Command]
    """Those of that dream."""
    evidence: list[QuoteInContext]
    confirmations: list[QuoteInContext]
    sightings: list[Sighting]
    check: LastCheck | None
    helped: int
    broken: int
    confidence: float | None
    supersedes: list[Relative]
    superseded_by: list[Relative]
    sources: list[Relative]
    source_of: list[Relative]
    history: list[Logged]


def memory_log(records: Records, last: int | None) -> list[Logged]:
    """Oldest first, without the changes that neither did nor refused anything."""
    records.memory.read()
    eventful = (r for r in records.memory.log() if r.steps or r.refused or r.undoes or r.settled)
    found = list(islice(eventful, last))
    undone = undone_by(found)
    return [_logged(record, record.steps, record.refused, undone) for record in reversed(found)]


def entry_history(records: Records, typed: str) -> EntryHistory:
    memory = records.memory.read()
    item_id = skill.id if (skill := memory.skill(typed)) else as_id(typed)
    if (item := _find(records, memory, item_id)) is None or isinstance(item, Hold):
        raise NotFound(
            f"{records.name} has never had an entry {brief(typed, 40)}. Ids look like o12, r3, s1 "
            f"or c5, and `torpor memory list {records.name}` shows them."
        )
    entry = item if isinstance(item, Entry) else None
    seen = item if isinstance(item, Observation) else None
    former = _find(records, memory, seen.candidate) if seen and seen.candidate else item
    ids = {item.id, f"h{item.id}", former.id if former else item.id}
    mentions = list(records.memory.log(['"undoes"', *{_mark(item), _mark(former or item)}]))
    undone, shown = undone_by(mentions), Step(action=Action.KEPT, after=item).shown()
    everything = _kin(records, memory, item, mentions)
    dream = _dream(records, entry.dream if entry else None)

    def relatives(wanted: list[str]) -> list[Relative]:
        found = map(everything.get, wanted)
        return [Relative(one.id, one.text, not memory.item(one.id)) for one in found if one]

    def naming(field: str) -> list[Relative]:
        return relatives(
            [k for k, other in everything.items() if item_id in getattr(other, field, ())]
        )

    return EntryHistory(
        id=item.id,
        text=shown.text,
        tier=shown.tier,
        basis=shown.basis,
        state=_state(records, memory, item),
        pinned=bool(entry and entry.pinned),
        doubt=memory.doubt(seen) if seen else "",
        dream=entry.dream if entry else None,
        reflection=dream.reflection if dream else "",
        commands=dream.commands if dream else [],
        evidence=[quote_of(records, citation) for citation in (entry.evidence if entry else ())],
        confirmations=[quote_of(records, c) for c in (seen.confirmations if seen else ())],
        sightings=former.sightings if isinstance(former, Candidate) else [],
        check=_last_check(records, seen) if seen and seen.check else None,
        helped=item.helped if isinstance(item, Rule) else 0,
        broken=item.broken if isinstance(item, Rule) else 0,
        confidence=seen.confidence if seen else None,
        supersedes=relatives(entry.supersedes if entry else []),
        superseded_by=naming("supersedes"),
        sources=relatives(seen.sources if seen else []),
        source_of=naming("sources"),
        history=[
            _logged(record, steps, [], undone)
            for record in reversed(mentions)
            if (steps := [step for step in record.steps if step.item.id in ids])
        ],
    )


def _mark(item: Item) -> str:
    """What each line of the log holds that names the item or its hold."""
    return '"operator_text"' if isinstance(item, Purpose) else f'{item.id}"'


def _kin(
    records: Records, memory: Memory, item: Item, mentions: list[ChangeRecord]
) -> dict[str, Item]:
    """Those that it names or that ever named it, each as it is or last was, oldest first."""

    def named(one: Item) -> list[str]:
        return [*getattr(one, "supersedes", ()), *getattr(one, "sources", ())]

    steps = (step for record in reversed(mentions) for step in record.steps)
    keys = [*named(item), *(step.item.id for step in steps if item.id in named(step.item))]
    return {key: found for key in dict.fromkeys(keys) if (found := _find(records, memory, key))}


def _logged(
    record: ChangeRecord, steps: list[Step], refused: list[Refusal], undone: dict[str, str]
) -> Logged:
    changes = [step.shown() for step in steps]
    about = record.id, record.at, record.author, record.title
    return Logged(*about, changes, refused, record.undoes, undone.get(record.id))


def _find(records: Records, memory: Memory, item_id: str) -> Item | None:
    """As it is, or as it last was."""
    steps = (step for record in records.memory.log(f'"{item_id}"') for step in record.steps)
    return memory.item(item_id) or next((s.item for s in steps if s.item.id == item_id), None)


def _state(records: Records, memory: Memory, item: Item) -> str:
    if memory.item(item.id) is None:
        return "no longer a candidate" if isinstance(item, Candidate) else "retired"
    if isinstance(item, Candidate):
        return item.stage
    _, left_out = fit(memory, records.settings.memory.observation_characters)
    return "left out of the prompt" if item in left_out else "in the prompt"


def _dream(records: Records, number: int | None) -> DreamRecord | None:
    dreams = logs.records(records.creature.memory, logs.DREAMS, DreamRecord, f'"number":{number},')
    return next((dream for dream in dreams if dream.number == number), None) if number else None


def quote_of(records: Records, citation: Citation) -> QuoteInContext:
    event = records.journal.get(event_number(citation.event) or 0)
    said = {Kind.MESSAGE: "your message", Kind.EDIT: "your edit"}
    if event is None:
        source = "not in the journal"
    else:
        where = f"wake {event.wake}" if event.phase == "wake" else f"run by the {event.phase}"
        source = (
            said.get(Kind(event.kind)) or f"{where}: {brief(event.request, 300) or 'its words'}"
        )
    return QuoteInContext(
        citation.event, citation.quote, citation.basis, event.at if event else None, source
    )


def _last_check(records: Records, entry: Observation) -> LastCheck:
    assert entry.check
    for night in reversed(records.journal.tail(_NIGHTS_SEARCHED, NightEnded)):
        for outcome in ("passed", "failed", "unsettled"):
            if entry.id in night.data[outcome]:
                return LastCheck(entry.check, night.at, outcome)
    return LastCheck(entry.check, None, "passed when it was stored")
