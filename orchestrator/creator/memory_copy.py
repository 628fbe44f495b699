"""Lends a creature's memory to a throwaway one, for a trial."""

from collections.abc import Mapping

from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.memory import files, provenance
from orchestrator.memory.entries import Briefing, Marks
from orchestrator.memory.store import FOLDER


def saved_memory(records: Records) -> dict[str, bytes]:
    """Gives the memory's files as of one commit, so that every run of a trial gets the same."""
    records.memory.read()
    return records.history.files(records.history.head(), FOLDER)


def give_memory(throwaway: Records, saved: Mapping[str, bytes]) -> None:
    """It keeps its task as its purpose, and gets no briefing, which would send it to other work."""
    history = throwaway.history
    memory = provenance.read(saved).clone()
    memory.purpose = provenance.read(history.files(history.head(), FOLDER)).purpose
    memory.briefing = Briefing()
    memory.marks = Marks(last_ids=memory.marks.last_ids)  # The rest point into another journal.
    changes = {**saved, **files.to_files(memory, saved), **provenance.write(memory, saved)}
    with history.exclusive():
        in_folder = {f"{FOLDER}/{path}": data for path, data in changes.items()}
        history.commit(in_folder, Author.HOST, "Copy the memory")
