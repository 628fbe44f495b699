"""Checks and mends the files of phones, triggers, waiting calls and repositories."""

from pydantic import ValidationError

from orchestrator.clock import Clock
from orchestrator.errors import Refused, TorporError
from orchestrator.home import calls_folder
from orchestrator.home.damage import Damaged
from orchestrator.home.disk import is_locked
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.versions import TooNew
from orchestrator.host import Records
from orchestrator.journal.store import Journal
from orchestrator.messengers.connection import ConnectionFile
from orchestrator.repair.workshop import Workshop
from orchestrator.repository.mirror import ROLE, Mirror
from orchestrator.tools import pending
from orchestrator.tools.calls import AskedCall, waiting_calls
from orchestrator.waking.triggers.state import StatesFile

_ASK_AGAIN = "The host lost the file that was to go with it. Ask again if it is still needed."


def check_connection(service: str, home: Home) -> None:
    file = ConnectionFile(home, service)
    try:
        file.read()
    except TooNew:
        raise
    except TorporError as error:
        raise Damaged(file.path, "is damaged") from error


def mend_connection(service: str, home: Home, workshop: Workshop) -> str:
    workshop.put_aside(ConnectionFile(home, service).path)
    return f"The pairing with your phone. Run `torpor connect {service}`."


def check_trigger_states(creature: CreaturePaths) -> None:
    try:
        StatesFile.model_validate_json(creature.watch.read_bytes())
    except FileNotFoundError:
        return
    except ValidationError as error:
        raise Damaged(creature.watch, "is damaged") from error


def mend_trigger_states(creature: CreaturePaths, workshop: Workshop) -> str:
    workshop.put_aside(creature.watch)
    return "What its watches last saw, and when its timed triggers last fired."


def check_calls(creature: CreaturePaths) -> None:
    with Journal(creature.journal, Clock()) as journal:
        waiting = waiting_calls(journal)
    folder = creature.root / calls_folder.FOLDER
    for call in waiting:
        if _has_lost_its_file(creature, call):
            raise Damaged(folder, f"has lost the file that goes with the call {call.label}")
    if waiting and not (creature.root / calls_folder.WAITING_MARK).exists():
        raise Damaged(folder, "has lost the mark of a waiting call")


def mend_calls(creature: CreaturePaths, workshop: Workshop) -> str:
    """Refuses the calls that can no longer be made as they were shown."""
    with Records(creature, workshop.clock) as records:
        lost = [c for c in waiting_calls(records.journal) if _has_lost_its_file(creature, c)]
        for call in lost:
            pending.decide(records, call, approved=False, reason=_ASK_AGAIN)
        pending.follow_journal(records)
    return " ".join(f"The call {call.name}, for which it may ask again." for call in lost)


def _has_lost_its_file(creature: CreaturePaths, call: AskedCall) -> bool:
    try:
        pending.pin_of(creature, call)
    except Refused:
        return True
    return False


def check_mirror(creature: CreaturePaths) -> None:
    mirror = Mirror(creature)
    # A fetch that is under way has lock files of its own.
    if is_locked(creature.lock(ROLE)):
        return
    if mirror.is_damaged() and not is_locked(creature.lock(ROLE)):
        raise Damaged(mirror.path, "is damaged")


def mend_mirror(creature: CreaturePaths, workshop: Workshop) -> str:
    """Loses nothing, because all that the mirror held is upstream or in the workspace."""
    mirror = Mirror(creature)
    with mirror.exclusive():
        workshop.put_aside(mirror.path)
    return ""
