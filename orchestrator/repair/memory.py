"""Checks that the folders of memory and genome are there, and that memory can be read."""

from contextlib import suppress

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.damage import Damaged
from orchestrator.home.disk import write_folder
from orchestrator.home.git import run_git
from orchestrator.home.history import MAIN, Author, History
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import GENOME
from orchestrator.memory import provenance
from orchestrator.memory.entries import Memory
from orchestrator.memory.pages import RECORD, parse_record
from orchestrator.memory.store import FOLDER as MEMORY
from orchestrator.repair.workshop import Workshop

_RECORD = f"{MEMORY}/{provenance.FOLDER}"


def check_folders(creature: CreaturePaths) -> None:
    for folder in (MEMORY, GENOME):
        if not (creature.root / folder).is_dir():
            raise Damaged(creature.root / folder, "is missing")


def mend_folders(creature: CreaturePaths, workshop: Workshop) -> str:
    history = History(creature, workshop.clock)
    for folder in (MEMORY, GENOME):
        path = creature.root / folder
        if not path.is_dir():
            workshop.put_aside(path)
            write_folder(path, history.files(history.head(), folder))
    return "Any edit there that was not committed yet."


def committed_memory(creature: CreaturePaths, commit: str = "") -> Memory:
    history = History(creature, Clock())
    record = history.files(commit or history.head(), _RECORD.rstrip("/"))
    files = {provenance.FOLDER + name: data for name, data in record.items()}
    parse_record(files.get(RECORD, b"{}"))
    return provenance.read(files)


def check_record(creature: CreaturePaths) -> None:
    try:
        committed_memory(creature)
    except provenance.Damaged as error:
        raise Damaged(creature.root / _RECORD, "was committed in a damaged state") from error


def mend_record(creature: CreaturePaths, workshop: Workshop) -> str:
    history = History(creature, workshop.clock)
    sound = _last_sound_commit(creature)
    with history.exclusive():
        paths = history.changed_paths(sound, history.head(), MEMORY)
        changes = {path: history.file(path, sound) for path in paths}
        history.commit(changes, Author.OPERATOR, f"Put memory back as it was at {sound[:10]}")
    return f"The changes to memory since commit {sound[:10]}. Git still shows them."


def _last_sound_commit(creature: CreaturePaths) -> str:
    for commit in run_git(creature.root, "rev-list", "--first-parent", MAIN).decode().split():
        with suppress(provenance.Damaged):
            committed_memory(creature, commit)
            return commit
    raise TorporError(f"No commit has a sound {_RECORD}, so only a backup can bring memory back.")
