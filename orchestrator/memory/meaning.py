"""Keeps a vector for each piece of the journal and of memory, and finds those nearest a query."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import accumulate

from orchestrator.journal.store import Journal, author_of
from orchestrator.journal.tokenizer import words
from orchestrator.memory.embedding import Embedder
from orchestrator.memory.keyword_search import without_repeats
from orchestrator.memory.passages import PAGE, Hit, of_event, with_context
from orchestrator.memory.ranking import authors_named
from orchestrator.memory.search_index import SearchIndex
from orchestrator.text import fold, short_hash

MOST_EVENTS = 50_000
"""Older events are found by their words alone, which bounds the file and a search's time."""
_PIECE = 400
_OVERLAP = 60
_MOST_PIECES = 8
_CLOSE = 0.2
"""The cosine below which a text is taken to be about something else."""
_CANDIDATES = 60
_SCALE = 127
"""A vector's numbers are stored as bytes."""
_ROWS_AT_ONCE = 2000
TEXTS_IN_A_TRANSACTION = 20


@dataclass(frozen=True)
class Meanings:
    """A key is `e` and an event's number, `p` and a stored passage's, or `m` and a text's hash."""

    model: Embedder
    index: SearchIndex
    journal: Journal
    current: Sequence[Hit]

    def missing(self) -> list[str]:
        """Gives the keys that have no vectors yet: memory first, then events from the newest."""
        done = self._done()
        return [key for key in self._keys() if key not in done]

    def catch_up(self) -> Iterator[int]:
        """Makes the missing vectors, and yields how many texts are left after each few."""
        db = self.index.db
        with self.index.transaction():
            db.execute("DELETE FROM vectors WHERE model != ?", (self.model.id,))
            gone = self._done().difference(self._keys())
            db.executemany("DELETE FROM vectors WHERE key = ?", [(key,) for key in gone])
        missing = self.missing()
        for start in range(0, len(missing), TEXTS_IN_A_TRANSACTION):
            keys = missing[start : start + TEXTS_IN_A_TRANSACTION]
            rows = [(key, self.model.id, self._vectors(self._hit(key))) for key in keys]
            with self.index.transaction():
                db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            yield len(missing) - start - len(keys)

    def nearest(self, query: str, limit: int) -> list[tuple[Hit, str]]:
        """Gives the closest texts, each with its closest piece. A page, or a piece, shows once."""
        hits: dict[str, Hit] = {}
        for _, key, number in self._named_authors_first(query, max(_CANDIDATES, 2 * limit)):
            hit = self._hit(key) if len(hits) < limit else None
            if hit and not (hit.kind == PAGE and any(hit.id == h.id for h in hits.values())):
                pieces = _pieces(hit.text)
                hits.setdefault(pieces[min(number, len(pieces) - 1)], replace(hit, match="meaning"))
        return [(hit, piece) for piece, hit in hits.items()]

    def _named_authors_first(self, query: str, limit: int) -> list[tuple[float, str, int]]:
        """Takes the name in "what did the operator say about X?" as who spoke, not as a topic."""
        close = self._closest(query, limit)
        named = authors_named(query, {self._author(key) for _, key, _ in close})
        if not named:
            return close
        names = "|".join(re.escape(word) for author in named for word in words(author))
        subject = re.sub(rf"(?i)\b({names})('s)?\b", "", query)
        if words(subject):
            close = self._closest(subject, limit)
        return sorted(close, key=lambda found: self._author(found[1]) not in named)

    def _author(self, key: str) -> str:
        event = self.journal.get(int(key[1:])) if key.startswith("e") else None
        return author_of(event) if event else ""

    def _closest(self, query: str, limit: int) -> list[tuple[float, str, int]]:
        """Gives the cosine, the key and the number of the closest piece of each close text."""
        import numpy as np

        wanted = self.model.vector(query) / _SCALE
        width = len(wanted)
        close = []
        rows = self.index.db.execute(
            "SELECT key, pieces FROM vectors WHERE +model = ? AND length(pieces)", (self.model.id,)
        )
        while batch := rows.fetchmany(_ROWS_AT_ONCE):
            matrix = np.frombuffer(b"".join(blob for _, blob in batch), np.int8).reshape(-1, width)
            cosines = np.einsum("ij,j->i", matrix.astype(np.float32), wanted)  # On one thread.
            starts = list(accumulate((len(blob) // width for _, blob in batch), initial=0))
            best = np.maximum.reduceat(cosines, starts[:-1])
            for row in np.argsort(-best)[:limit]:
                if best[row] >= _CLOSE:
                    piece = int(cosines[starts[row] : starts[row + 1]].argmax())
                    close.append((float(best[row]), batch[row][0], piece))
        return nlargest(limit, close)

    def _vectors(self, hit: Hit | None) -> bytes:
        if hit is None:
            return b""
        texts = [with_context(replace(hit, text=piece)) for piece in _pieces(hit.text)]
        return b"".join(
            (self.model.vector(text) * _SCALE).round().astype("int8").tobytes() for text in texts
        )

    def _keys(self) -> list[str]:
        keys = list(dict.fromkeys(map(_key, self.current)))
        keys += [f"p{number}" for number in reversed(self.index.numbers())]
        return keys + [f"e{number}" for number in self.journal.searchable(MOST_EVENTS)]

    def _done(self) -> set[str]:
        query = "SELECT key FROM vectors WHERE model = ?"
        return {key for (key,) in self.index.db.execute(query, (self.model.id,))}

    def _hit(self, key: str) -> Hit | None:
        """Reads the text as it is now, so that a vector can never bring back what is gone."""
        if key.startswith("e"):
            event = self.journal.get(int(key[1:]))
            return of_event(event) if event else None
        if key.startswith("p"):
            stored = without_repeats(self.index.get([int(key[1:])]), self.current)
            return stored[0].hit if stored else None
        return next((hit for hit in self.current if _key(hit) == key), None)


def _key(hit: Hit) -> str:
    return f"m{short_hash(repr((hit.id, hit.text)).encode())}"


def _pieces(text: str) -> list[str]:
    """Cuts a text into pieces that overlap. Of a long one, it keeps the start and the end."""
    text = fold(text)
    starts = list(range(0, max(1, len(text) - _OVERLAP), _PIECE - _OVERLAP))
    if len(starts) > _MOST_PIECES:
        del starts[_MOST_PIECES // 2 : -_MOST_PIECES // 2]
    return [text[start : start + _PIECE] for start in starts]
