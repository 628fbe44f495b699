"""A creature's events and dreams: those so far and then, if asked, each as it comes."""

from collections.abc import Iterator

from orchestrator.dreaming.record import DreamRecord, dream_log
from orchestrator.home.events import Event, Phase
from orchestrator.host import Records


def events(records: Records, last: int | None, follow: bool) -> Iterator[Event]:
    seen = 0 if last is None else max(0, _latest(records) - last)
    for _ in _looks(records, follow):
        for event in records.journal.since(seen):
            seen = event.id
            yield event


def dreams(records: Records, last: int | None, follow: bool) -> Iterator[DreamRecord | Event]:
    """Finished dreams, and between them the events of the one that is under way."""
    seen = _latest(records)
    sequence = 0 if last is None else max(0, records.memory.read().marks.dream_records - last)
    for _ in _looks(records, follow):
        for event in records.journal.since(seen):
            seen = event.id
            if event.phase == Phase.DREAM:
                yield event
        for record in dream_log(records.creature, after=sequence):
            sequence = record.sequence
            yield record


def _latest(records: Records) -> int:
    return records.journal.tail(1)[0].id


def _looks(records: Records, follow: bool) -> Iterator[None]:
    """Once, and when following again after each change, for as long as the creature exists."""
    yield
    if follow:
        from orchestrator.home.watch import Watch

        with Watch(records.creature.root) as watch:
            while records.creature.settings.exists():
                yield
                watch.wait()
