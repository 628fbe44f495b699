"""One creature's searches, with its index, its model of meaning and its group's board."""

import sqlite3
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace

from orchestrator.home.paths import CreaturePaths
from orchestrator.journal.store import Journal
from orchestrator.memory.board import Board
from orchestrator.memory.embedding import Embedder, ModelUnavailable, embedder
from orchestrator.memory.entries import Memory
from orchestrator.memory.passages import PAGE, Hit, day, present
from orchestrator.memory.recall import Reach, recall
from orchestrator.memory.reminders import reminders
from orchestrator.memory.search_index import SearchIndex, kept_index
from orchestrator.memory.store import MemoryStore
from orchestrator.settings.schema import MemorySettings


@dataclass(frozen=True)
class Search:
    creature: CreaturePaths
    store: MemoryStore
    journal: Journal
    board: Board
    settings: MemorySettings

    def recall(
        self, query: str, limit: int, *, full: bool = False, beyond_limit: int = 0
    ) -> list[Hit]:
        """Works without the kept index if that is damaged or cannot be written."""
        memory = self.store.read()
        folder = self.creature.memory
        reach = Reach(model=self._model(), shared=self._shared(), beyond_limit=beyond_limit)
        try:
            with self.index() as index:
                kept = replace(reach, index=index)
                hits = recall(query, memory, folder, self.journal, limit, kept, full=full)
        except (OSError, sqlite3.Error):
            hits = recall(query, memory, folder, self.journal, limit, reach, full=full)
        listed = self.store.pages(as_last_read=True).listed
        return [
            replace(hit, date=day(listed[hit.id][2]))
            if hit.kind == PAGE and hit.id in listed
            else hit
            for hit in hits
        ]

    def reminders(self, reason: str, memory: Memory) -> list[str]:
        """Gives none rather than keep a wake waiting."""
        if reason.strip() and self.settings.reminder_characters:
            pages = self.store.pages(as_last_read=True)
            with suppress(OSError, sqlite3.Error), self.index(patience=0) as index:
                return reminders(reason, memory, pages, index, self.settings)
        return []

    def index(self, *, patience: float = 30) -> AbstractContextManager[SearchIndex]:
        return kept_index(self.creature.memory, self.creature.cache, patience=patience)

    def current(self, memory: Memory) -> list[Hit]:
        """Gives the passages that the index does not store."""
        return [*self._shared(), *present(memory, self.creature.memory)]

    def _shared(self) -> list[Hit]:
        """Gives only descriptions, so that no creature keeps a copy of another's page."""
        listings = self.board.listings().items()
        return [Hit(name, PAGE, day(at), description) for name, (description, _, at, _) in listings]

    def _model(self) -> Embedder | None:
        """Downloads nothing. The indexer does, and raises an alert if the model cannot be had."""
        with suppress(ModelUnavailable):
            if self.settings.meaning_model:
                return embedder(self.settings.meaning_model, self.creature.home.root)
        return None
