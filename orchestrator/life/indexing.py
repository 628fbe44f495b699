"""Brings a creature's search index up to date, in a process of its own when that takes long.

That process holds no lock that a wake needs, runs at the lowest priority, and ends when it is done.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from orchestrator.clock import Clock
from orchestrator.errors import FAULTS
from orchestrator.home.disk import Busy, is_locked, lock
from orchestrator.home.paths import CreaturePaths, Folder, Home
from orchestrator.host import Records
from orchestrator.memory import search_index
from orchestrator.memory.embedding import ModelUnavailable, embedder
from orchestrator.memory.meaning import Meanings

_BYTES_AT_ONCE = 200_000
_WANTED = "wanted"
"""The file with which a creature asks for the indexer."""
_LOCK = "indexer"


@dataclass(frozen=True)
class Indexed:
    passages: int
    """The sections of pages, retired entries and notes that can be found by their words."""
    model: str
    embedded: int
    """The texts that this run made searchable by meaning."""


def index_now(records: Records, go_on: Callable[[int], bool]) -> Indexed:
    """Does all the work. `go_on` hears how many texts are left to embed, and may stop it."""
    name = records.settings.memory.meaning_model
    with records.search.index() as index:
        index.refresh()
        if not name:
            return Indexed(index.size(), "", 0)
        model = embedder(name, records.creature.home.root, download=True)
        current = records.search.current(records.memory.recorded())
        meanings = Meanings(model, index, records.journal, current)
        missing = len(meanings.missing())
        left = missing
        for left in meanings.catch_up():
            if not go_on(left):
                break
        return Indexed(index.size(), name, missing - left)


def index_after_cycle(records: Records) -> None:
    """Does a little at once, and leaves the rest to the indexer. A cycle never fails for it."""
    with suppress(*FAULTS):
        with records.search.index(patience=0) as index:
            is_done = index.refresh(_BYTES_AT_ONCE)
        if records.settings.memory.meaning_model or not is_done:
            _request(records.creature).touch()
            _start_indexer(records.creature.home)


def _request(creature: CreaturePaths) -> Path:
    return creature.cache / search_index.FOLDER / _WANTED


def _start_indexer(home: Home) -> None:
    if is_locked(Folder(home.root).lock(_LOCK)):
        return
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(home.root)],
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, process.pid, 19)
    threading.Thread(target=process.wait, daemon=True).start()


def serve_requests(home: Home) -> None:
    """Indexes each creature that has asked, until none has. A home has one indexer at a time."""
    with suppress(Busy):
        while _asking(home):  # Also one that asked just as the lock was being given up.
            with lock(Folder(home.root).lock(_LOCK), busy="It is running."):
                for creature in _asking(home):
                    _serve(creature)


def _asking(home: Home) -> list[CreaturePaths]:
    return [each for each in map(home.place_for, home.names()) if _request(each).exists()]


def _serve(creature: CreaturePaths) -> None:
    request = _request(creature)
    request.unlink(missing_ok=True)
    with suppress(*FAULTS), Records(creature, Clock()) as records:
        try:
            # Erasing and destroying take the folder away.
            index_now(records, lambda _: request.parent.is_dir())
        except ModelUnavailable as error:
            cure = f"Run: torpor memory index {creature.name}"
            model = records.settings.memory.meaning_model
            records.alert("recall", model, f"Recall by meaning does not work. {error} {cure}")


if __name__ == "__main__":
    serve_requests(Home(Path(sys.argv[1])))
