"""Search over the journal and all of memory. Any text is a valid query."""

import sqlite3
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date
from functools import lru_cache
from pathlib import Path

from orchestrator.journal import bm25
from orchestrator.journal.bm25 import Matches
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.store import Journal, searchable_text
from orchestrator.journal.tokenizer import STOP_WORDS, indexed, query_terms, words
from orchestrator.memory import ranking
from orchestrator.memory.entries import Memory
from orchestrator.memory.passages import Hit, day, past, past_version, present
from orchestrator.text import fold, storable

__all__ = ["Hit", "as_text", "best_events", "recall"]

_LONGEST_QUERY = 2000
_EXCERPT = 400
_STRONG = 0.7
"""A passage leads if it holds this much of the query, compared with the best event."""
_RETIRED = 0.5
"""What a retired entry's score counts for, so that it follows the entry that replaced it."""


def recall(query: str, memory: Memory, folder: Path, journal: Journal, limit: int) -> list[Hit]:
    """Gives the strong matches in memory, then events, then the weak matches in memory.

    Memory leads because it is the distilled part.
    """
    query = storable(query).strip()[:_LONGEST_QUERY]
    if not query or limit < 1:
        return []
    older, index = _index(folder, past_version(folder))
    current = present(memory, folder)
    if terms := query_terms(query):
        in_journal = journal.matches(terms, limit)
        in_memory = _match(index, len(older), tuple(current), terms, limit)
        events = best_events(query, in_journal, journal, limit)
        strong, weak = _split_by_strength([*older, *current], in_memory, in_journal)
    else:  # Punctuation alone, which no index holds.
        events = journal.holding(query, limit)
        strong = [hit for hit in reversed([*older, *current]) if query in hit.text]
        weak = []
    strong = _unless_restored(strong, current)
    weak = _unless_restored(weak, current)
    lead = max((limit + 1) // 2, limit - len(events))
    hits = [*strong[:lead], *map(_hit, events), *weak][:limit]
    sought = {query, *query.split(), *words(query)} - STOP_WORDS
    return [replace(hit, text=_excerpt(hit.text, sought)) for hit in hits]


def best_events(query: str, found: Matches, journal: Journal, limit: int) -> list[Event]:
    places = journal.places(ranking.surroundings(found.best))
    ranked = ranking.rank(query, found.best, places)[:limit]
    return [event for number in ranked if (event := journal.get(places[number].event))]


def as_text(hits: Sequence[Hit]) -> str:
    lines = []
    for hit in hits:
        retired = f", RETIRED ({hit.retired})" if hit.retired else ""
        lines.append(f"[{hit.id}] {hit.date}, {hit.kind}{retired}: {hit.text}")
    return "\n".join(lines) or "Nothing found. Try other words."


@lru_cache(maxsize=4)
def _index(folder: Path, _version: Hashable) -> tuple[Sequence[Hit], bytes]:
    """Gives the past's passages and a database of them, as bytes so that nothing stays open."""
    passages = past(folder)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(bm25.TABLE)
        _insert(db, passages, 1)
        return passages, db.serialize()


@lru_cache(maxsize=2)
def _with_present(index: bytes, size: int, current: tuple[Hit, ...]) -> bytes:
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(index)
        _insert(db, current, size + 1)
        return db.serialize()


def _match(
    index: bytes, size: int, current: tuple[Hit, ...], terms: Sequence[str], limit: int
) -> Matches:
    """Searches a copy of the past's index with the present added, which the past never hides."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(_with_present(index, size, current))
        rows = range(size + 1, size + 1 + len(current))
        return bm25.matches(db, terms, limit + len(current), prune=False, keep=rows)


def _insert(db: sqlite3.Connection, passages: Sequence[Hit], first_row: int) -> None:
    bodies = (indexed(hit.text, _date(hit.date)) for hit in passages)
    with db:
        db.executemany(bm25.INSERT, enumerate(bodies, first_row))


def _date(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


def _split_by_strength(
    passages: Sequence[Hit], in_memory: Matches, in_journal: Matches
) -> tuple[list[Hit], list[Hit]]:
    """Splits the matching passages into the strong and the weak.

    The scores of two indexes do not compare, so it goes by how much of the query a passage holds.
    """
    size = in_memory.size + in_journal.size
    weights = {
        term: bm25.rarity(count + in_journal.counts[term], size)
        for term, count in in_memory.counts.items()
    }

    def held(terms: Iterable[str]) -> float:
        return sum(weights[term] for term in terms)

    def score(row: int) -> float:
        return sum(in_memory.best[row].values()) * (_RETIRED if passages[row - 1].retired else 1)

    threshold = _STRONG * max(map(held, in_journal.best.values()), default=0)
    strong: list[Hit] = []
    weak: list[Hit] = []
    for row in sorted(in_memory.best, key=lambda row: (score(row), row), reverse=True):
        if held(in_memory.best[row]) >= threshold:
            strong.append(passages[row - 1])
        else:
            weak.append(passages[row - 1])
    return strong, weak


def _unless_restored(hits: Sequence[Hit], current: Sequence[Hit]) -> list[Hit]:
    live = {(hit.id, hit.text) for hit in current}
    return [hit for hit in hits if not (hit.retired and (hit.id, hit.text) in live)]


def _hit(event: Event) -> Hit:
    if event.phase == Phase.ELSEWHERE:
        return Hit(event.label, f"imported {event.data.get('what')}", day(event.at), event.text)
    sender = event.data.get("sender")
    kinds: dict[str, str] = {
        Kind.MESSAGE: "operator's message",
        Kind.REVIEW: f"review by {event.data.get('account')}",
        Kind.REPLY: "creature's words",
        Kind.ACTION: "action" if event.phase == Phase.WAKE else f"{event.phase}'s command",
        Kind.HEARD: f"mail from {sender}" if sender else "watch",
        Kind.DREAM_ENDED: "dream",
        Kind.EVALUATION_ENDED: "evaluation",
    }
    return Hit(event.label, kinds[event.kind], day(event.at), searchable_text(event))


def _excerpt(text: str, terms: Collection[str]) -> str:
    """Gives the stretch of the text that holds the most of the terms."""
    text = fold(text)
    if len(text) <= _EXCERPT:
        return text
    stems = {term.casefold()[: max(4, len(term) - 3)] for term in terms}
    stems |= {term.casefold() for term in terms}

    def held(at: int) -> int:
        return sum(map(text[at : at + _EXCERPT].casefold().__contains__, stems))

    start = max(range(0, len(text) - _EXCERPT // 2, _EXCERPT // 2), key=held)
    end = start + _EXCERPT
    before = "…" if start > 0 else ""
    after = "…" if end < len(text) else ""
    return f"{before}{text[start:end]}{after}"
