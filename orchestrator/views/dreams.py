"""Dreams for reading back: a page of them, which are undone, and the one under way."""

from itertools import islice

from orchestrator.dreaming.dream_log import DreamRecord
from orchestrator.host import Records
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.payloads import ToolCalled
from orchestrator.memory import logs
from orchestrator.memory.undo import undone_by


def dreams_before(records: Records, sequence: int | None, limit: int) -> list[DreamRecord]:
    """Newest first."""

    def too_new(dream: DreamRecord) -> bool:
        return bool(sequence and dream.sequence >= sequence)

    log = logs.records(records.creature.memory, logs.DREAMS, DreamRecord, too_new=too_new)
    return list(islice(log, limit))


def undone(records: Records) -> dict[str, str]:
    return undone_by(records.memory.log('"undoes"'))


def checks_so_far(records: Records) -> list[Event]:
    """The commands of a dream that has not ended."""
    started, ended = (records.journal.last(k) for k in (Kind.DREAM_STARTED, Kind.DREAM_ENDED))
    if started is None or (ended and ended.id > started.id):
        return []
    actions = records.journal.since(started.id, ToolCalled)
    return [a for a in actions if a.phase == Phase.DREAM and a.shows_world]
