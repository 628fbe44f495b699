"""A creature's events and dreams: those so far and then, if asked, each as it comes."""

from collections.abc import Iterator

from orchestrator.dreaming.dream_log import DreamRecord, dream_log
from orchestrator.errors import NotFound
from orchestrator.host import Records
from orchestrator.journal.events import Event, Phase, event_number
from orchestrator.journal.store import Journal
from orchestrator.text import brief


def events(records: Records, last: int | None, follow: bool) -> Iterator[Event]:
    seen = 0 if last is None else max(0, latest(records.journal) - last)
    for _ in _each_change(records, follow):
        for event in records.journal.since(seen):
            seen = event.id
            yield event


def dreams(records: Records, last: int | None, follow: bool) -> Iterator[DreamRecord | Event]:
    """Yields finished dreams, and between them the events of the one that is under way."""
    seen = latest(records.journal)
    sequence = 0 if last is None else max(0, records.memory.read().marks.dream_records - last)
    for _ in _each_change(records, follow):
        for event in records.journal.since(seen):
            seen = event.id
            if event.phase == Phase.DREAM:
                yield event
        for record in dream_log(records.creature, after=sequence):
            sequence = record.sequence
            yield record


def latest(journal: Journal) -> int:
    return journal.tail(1)[0].id


def events_after(journal: Journal, after: int | None, limit: int) -> list[Event]:
    """Gives the events that follow `after`, or else the latest. Their numbers have no gaps."""
    if after is None:
        return journal.tail(limit)
    numbers = range(after + 1, min(after + limit, latest(journal)) + 1)
    return [event for event in map(journal.get, numbers) if event]


def find_event(records: Records, label: str) -> Event:
    event = records.journal.get(event_number(label) or 0)
    if event is None:
        raise NotFound(f"{records.name} has no event {brief(label, 30)}.")
    return event


def _each_change(records: Records, follow: bool) -> Iterator[None]:
    """Yields once. With `follow`, it yields again after each change while the creature exists."""
    yield
    if follow:
        from orchestrator.home.file_watcher import FileWatcher

        with FileWatcher(records.creature.root) as watcher:
            while records.creature.settings.exists():
                yield
                watcher.wait()
