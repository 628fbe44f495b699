"""The audit trail: why one item is in memory or left it, and all that memory went through."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from orchestrator.dreaming.dream_log import Command, DreamRecord
from orchestrator.errors import NotFound
from orchestrator.host import Records
from orchestrator.journal import reviewers
from orchestrator.journal.events import Event, Kind, Phase, event_number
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
    Ruling,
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
    """This names who said it, or the command that printed it."""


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
    """This is the number of the dream that added it."""
    reflection: str
    commands: list[Command]
    """These are the commands that that dream ran."""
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
    ruling: Ruling | None = None


def memory_log(records: Records, last: int | None) -> list[Logged]:
    """Gives the changes, oldest first, without those that neither did nor refused anything."""
    records.memory.read()  # Reading puts the operator's hand edits on record.
    eventful = (
        record
        for record in records.memory.log()
        if record.steps or record.pages or record.refused or record.undoes or record.settled
    )
    found = list(islice(eventful, last))
    undone = undone_by(found)
    return [_logged(record, record.shown(), record.refused, undone) for record in reversed(found)]


def page_log(records: Records, typed: str) -> list[Logged]:
    """Gives the changes to one page, oldest first."""
    name = records.memory.pages().name_for(typed)
    mentions = list(records.memory.log(['"undoes"', '"pages":']))
    undone = undone_by(mentions)
    found = []
    for record in reversed(mentions):
        if changes := [step.shown() for step in record.pages if step.name == name]:
            found.append(_logged(record, changes, [], undone))
    if not found:
        raise NotFound(f"{records.name} has never had a page {brief(typed, 80)}.")
    return found


def entry_history(records: Records, typed: str) -> EntryHistory:
    """Gives the evidence and the history of the entry that the operator named by id or by name."""
    memory = records.memory.read()
    item = _named_item(records, memory, typed)
    entry = item if isinstance(item, Entry) else None
    observation = item if isinstance(item, Observation) else None
    origin: Item | None = item
    if observation and observation.candidate:
        origin = _find(records, memory, observation.candidate)
    searched = {_text_in_log(item), _text_in_log(origin or item)}
    mentions = list(records.memory.log(['"undoes"', *searched]))
    related = _related_items(records, memory, item, mentions)
    shown = Step(action=Action.KEPT, after=item).shown()
    dream = _dream(records, entry.dream) if entry and entry.dream else None
    evidence = entry.evidence if entry else []
    confirmations = observation.confirmations if observation else []

    def relatives(ids: list[str]) -> list[Relative]:
        found = [related[key] for key in ids if key in related]
        return [Relative(one.id, one.text, retired=not memory.item(one.id)) for one in found]

    def naming_it_in(field: str) -> list[Relative]:
        ids = [key for key, other in related.items() if item.id in getattr(other, field, ())]
        return relatives(ids)

    return EntryHistory(
        id=item.id,
        text=shown.text,
        tier=shown.tier,
        basis=shown.basis,
        state=_state(records, memory, item),
        pinned=bool(entry and entry.pinned),
        doubt=memory.doubt(observation) if observation else "",
        dream=entry.dream if entry else None,
        reflection=dream.reflection if dream else "",
        commands=dream.commands if dream else [],
        evidence=[quote_of(records, citation) for citation in evidence],
        confirmations=[quote_of(records, citation) for citation in confirmations],
        sightings=origin.sightings if isinstance(origin, Candidate) else [],
        check=_last_check(records, observation) if observation and observation.check else None,
        helped=item.helped if isinstance(item, Rule) else 0,
        broken=item.broken if isinstance(item, Rule) else 0,
        confidence=observation.confidence if observation else None,
        supersedes=relatives(entry.supersedes if entry else []),
        superseded_by=naming_it_in("supersedes"),
        sources=relatives(observation.sources if observation else []),
        source_of=naming_it_in("sources"),
        history=_changes_to({item.id, f"h{item.id}", (origin or item).id}, mentions),
        ruling=item.ruling if isinstance(item, Entry | Candidate) else None,
    )


def _named_item(records: Records, memory: Memory, typed: str) -> Item:
    skill = memory.skill(typed)
    item = _find(records, memory, skill.id if skill else as_id(typed))
    if item is None or isinstance(item, Hold):
        raise NotFound(
            f"{records.name} has never had an entry {brief(typed, 40)}. Ids look like o12, r3, s1 "
            f"or c5, and `torpor memory list {records.name}` shows them."
        )
    return item


def _text_in_log(item: Item) -> str:
    """Gives a text that is in every line of the log that names the item or its hold."""
    return '"operator_text"' if isinstance(item, Purpose) else f'{item.id}"'


def _related_items(
    records: Records, memory: Memory, item: Item, mentions: list[ChangeRecord]
) -> dict[str, Item]:
    """Gives the items that this one names or that ever named it, oldest first."""

    def named_by(one: Item) -> list[str]:
        return [*getattr(one, "supersedes", ()), *getattr(one, "sources", ())]

    steps = (step for record in reversed(mentions) for step in record.steps)
    naming_it = [step.item.id for step in steps if item.id in named_by(step.item)]
    related = {}
    for key in dict.fromkeys([*named_by(item), *naming_it]):
        found = _find(records, memory, key)
        if found:
            related[key] = found
    return related


def _changes_to(ids: set[str], mentions: list[ChangeRecord]) -> list[Logged]:
    undone = undone_by(mentions)
    changes = []
    for record in reversed(mentions):
        steps = [step.shown() for step in record.steps if step.item.id in ids]
        if steps:
            changes.append(_logged(record, steps, [], undone))
    return changes


def _logged(
    record: ChangeRecord, changes: list[Changed], refused: list[Refusal], undone: dict[str, str]
) -> Logged:
    return Logged(
        id=record.id,
        at=record.at,
        author=record.author,
        title=record.title,
        changes=changes,
        refused=refused,
        undoes=record.undoes,
        undone_by=undone.get(record.id),
    )


def _find(records: Records, memory: Memory, item_id: str) -> Item | None:
    """Gives an item as it is now, or as it last was if it has left the memory."""
    present = memory.item(item_id)
    if present:
        return present
    for record in records.memory.log(f'"{item_id}"'):
        for step in record.steps:
            # An addition that is held, or was declined, exists only inside its hold.
            item = step.item.proposed if isinstance(step.item, Hold) else step.item
            if item and item.id == item_id:
                return item.but(ruling=step.ruling) if step.ruling and item != step.item else item
    return None


def _state(records: Records, memory: Memory, item: Item) -> str:
    if memory.item(item.id) is None:
        if f"h{item.id}" in memory.held:
            return "held for you"
        return "no longer a candidate" if isinstance(item, Candidate) else "retired"
    if isinstance(item, Candidate):
        return item.stage
    _, left_out = fit(memory, records.settings.memory.observation_characters)
    return "left out of the prompt" if item in left_out else "in the prompt"


def _dream(records: Records, number: int) -> DreamRecord | None:
    dreams = logs.records(records.creature.memory, logs.DREAMS, DreamRecord, f'"number":{number},')
    return next((dream for dream in dreams if dream.number == number), None)


def quote_of(records: Records, citation: Citation) -> QuoteInContext:
    """Adds to a citation when its event happened, and who or what it quotes."""
    event = records.journal.get(event_number(citation.event) or 0)
    at = event.at if event else None
    return QuoteInContext(citation.event, citation.quote, citation.basis, at, _source(event))


def _source(event: Event | None) -> str:
    if event is None:
        return "not in the journal"
    if event.kind == Kind.MESSAGE:
        return "your message"
    if event.kind == Kind.REVIEW:
        return f"the reviewer {reviewers.account_of(event)}, {reviewers.place_of(event)}"
    if event.kind == Kind.EDIT:
        return "your edit"
    where = f"wake {event.wake}" if event.phase == Phase.WAKE else f"run by the {event.phase}"
    return f"{where}: {brief(event.request, 300) or 'its words'}"


def _last_check(records: Records, entry: Observation) -> LastCheck:
    assert entry.check
    for night in reversed(records.journal.tail(_NIGHTS_SEARCHED, NightEnded)):
        for outcome in ("passed", "failed", "unsettled"):
            if entry.id in night.data[outcome]:
                return LastCheck(entry.check, night.at, outcome)
    return LastCheck(entry.check, None, "passed when it was stored")
