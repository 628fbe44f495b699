"""Dreams for reading back: a page of them, which are undone, and the one under way."""

from itertools import islice

from orchestrator.dreaming.dream_log import DreamRecord
from orchestrator.host import Records
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.payloads import ToolCalled
from orchestrator.memory import logs
from orchestrator.memory.undo import undone_by


def dreams_before(records: Records, sequence: int | None, limit: int) -> list[DreamRecord]:
    """Gives the dreams before the one with this sequence number, newest first."""

    def too_new(dream: DreamRecord) -> bool:
        return bool(sequence and dream.sequence >= sequence)

    log = logs.records(records.creature.memory, logs.DREAMS, DreamRecord, too_new=too_new)
    return list(islice(log, limit))


def undone(records: Records) -> dict[str, str]:
    """Maps each change of memory that was undone to the change that undid it."""
    return undone_by(records.memory.log('"undoes"'))


def checks_so_far(records: Records) -> list[Event]:
    """Gives the commands of the dream that is under way, if one is."""
    started = records.journal.last(Kind.DREAM_STARTED)
    ended = records.journal.last(Kind.DREAM_ENDED)
    if started is None or (ended and ended.id > started.id):
        return []
    actions = records.journal.since(started.id, ToolCalled)
    return [action for action in actions if action.phase == Phase.DREAM and action.shows_world]
