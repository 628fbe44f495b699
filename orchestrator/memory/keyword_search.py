"""Finds passages of memory by their words, and measures how much of a query a match holds."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from orchestrator.caches import cached
from orchestrator.journal import bm25
from orchestrator.journal.bm25 import Matches
from orchestrator.journal.tokenizer import asked_words
from orchestrator.memory.passages import Hit
from orchestrator.memory.search_index import SearchIndex, Stored, body

_RETIRED = 0.5
"""What a retired entry's score counts for, so that it follows the entry that replaced it."""


@dataclass(frozen=True)
class Found:
    hit: Hit
    terms: Collection[str]
    """The terms of the query that it holds."""
    score: float
    stored: Stored | None = None


class Rarity:
    """How telling each term of a query is, over several indexes taken together."""

    def __init__(self, query: str, indexes: Sequence[Matches]) -> None:
        self._size = sum(index.size for index in indexes)
        self._counts: Counter[str] = Counter()
        for index in indexes:
            self._counts.update(index.counts)
        searched = self._counts.keys()
        self._words = [terms for terms in asked_words(query).values() if searched & terms]

    def of(self, terms: Iterable[str]) -> float:
        return sum(bm25.rarity(self._counts[term], self._size) for term in terms)

    def share(self, terms: Collection[str]) -> float:
        """Gives how much of the query these terms are, from 0 to 1. Rare words count for more."""
        whole = sum(map(self._of_word, self._words))
        return self._held(terms) / whole if whole else 1

    def rare_words(self, terms: Collection[str]) -> float:
        """Gives how many words that occur only once would be as telling as these terms."""
        return self._held(terms) / bm25.rarity(1, max(self._size, 1))

    def _held(self, terms: Collection[str]) -> float:
        return sum(self._of_word(word) for word in self._words if any(t in terms for t in word))

    def _of_word(self, terms: Sequence[str]) -> float:
        return bm25.rarity(max(self._counts[term] for term in terms), self._size)


def search_memory(
    terms: Sequence[str], index: SearchIndex, current: Sequence[Hit], limit: int
) -> tuple[list[Found], list[Matches]]:
    """Gives the matches, best first, and what each index counted. The past hides no entry."""
    in_index = index.matches(terms, limit)
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(_database(tuple(current)))
        in_current = bm25.matches(db, terms, len(current), prune=False)
    together = Rarity("", [in_index, in_current])

    def found(hit: Hit, row: int, source: Matches, stored: Stored | None = None) -> Found:
        # The scores of two indexes compare once each term has the same rarity in both.
        score = sum(
            part * together.of([term]) / bm25.rarity(source.counts[term], source.size)
            for term, part in source.best[row].items()
        )
        return Found(hit, source.best[row].keys(), score * (_RETIRED if hit.retired else 1), stored)

    older = without_repeats(index.get(in_index.best), current)
    matches = [found(stored.hit, stored.number, in_index, stored) for stored in older]
    matches += [found(current[row - 1], row, in_current) for row in sorted(in_current.best)]
    return sorted(matches, key=lambda match: match.score)[::-1], [in_index, in_current]


def without_repeats(older: Iterable[Stored], current: Sequence[Hit]) -> list[Stored]:
    """Shows an entry that was restored only as live, and one retired twice with its last reason."""
    live = {(hit.id, hit.text) for hit in current}
    last = {(s.hit.id, s.hit.text) if s.hit.retired else s.number: s for s in older}
    return [stored for key, stored in last.items() if key not in live]


@cached(most=4)
def _database(passages: tuple[Hit, ...]) -> bytes:
    """Gives an index of the passages, as bytes so that nothing stays open."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(bm25.TABLE)
        with db:
            db.executemany(bm25.INSERT, enumerate(map(body, passages), 1))
        return db.serialize()
