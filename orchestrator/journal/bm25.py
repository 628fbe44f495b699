"""Scores the rows of a full-text table with BM25, term by term, at a bounded cost."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest

from orchestrator.journal.tokenizer import TOKENIZER

TABLE = f"""CREATE VIRTUAL TABLE search USING fts5 (body, content = '', tokenize = "{TOKENIZER}")"""
INSERT = "INSERT INTO search (rowid, body) VALUES (?, ?)"
"""Rows are to be numbered from 1 up, without gaps, unless `matches` is told their number."""

_BUDGET = 12_000
"""How many rows a query's rarest terms may select. The other terms only add to their scores."""
_POOL = 300

Scores = Mapping[str, float]
"""What each term of the query adds to a row's score."""


@dataclass(frozen=True)
class Matches:
    size: int
    """The rows in the table."""
    counts: Mapping[str, int]
    """The rows that hold each term."""
    best: Mapping[int, Scores]
    """The best rows, best first."""


def rarity(count: int, size: int) -> float:
    """BM25's inverse document frequency, in the form that stays positive in a small table."""
    return math.log(1 + _odds(count, size))


def count_rows(db: sqlite3.Connection, terms: Iterable[str]) -> dict[str, int]:
    counting = "SELECT count(*) FROM search(?)"
    return {term: db.execute(counting, (term,)).fetchone()[0] for term in terms}


def matches(
    db: sqlite3.Connection,
    terms: Sequence[str],
    limit: int,
    *,
    prune: bool,
    keep: Iterable[int] = (),
    size: int | None = None,
) -> Matches:
    """The best rows, at least `limit` if as many match, and then those of `keep` that match."""
    cursor = db.cursor()
    cursor.row_factory = None
    if size is None:
        size = int(cursor.execute("SELECT coalesce(max(id), 0) FROM search_docsize").fetchone()[0])
    counts = count_rows(db, terms)
    scores: dict[str, dict[int, float]] = {}
    totals: dict[int, float] = defaultdict(float)
    spent = 0
    for term in sorted(filter(counts.get, terms), key=counts.__getitem__):
        spent += counts[term]
        among = totals if prune and spent > _BUDGET and len(totals) >= limit else None
        scores[term] = _score(cursor, term, counts[term], size, among)
        for row, score in scores[term].items():
            totals[row] += score
    best = nlargest(max(limit, _POOL), totals, key=lambda row: (totals[row], row))
    by_row = {
        row: {term: found[row] for term, found in scores.items() if row in found}
        for row in [*best, *filter(totals.__contains__, keep)]
    }
    return Matches(size, counts, by_row)


def _score(
    cursor: sqlite3.Cursor, term: str, count: int, size: int, among: Iterable[int] | None
) -> dict[int, float]:
    # FTS5's own rarity drops to 1e-6 for a term in half the rows, so it is exchanged for ours.
    theirs = math.log(_odds(count, size))
    scale = -rarity(count, size) / (theirs if theirs > 0 else 1e-6)
    query = "SELECT rowid, ? * bm25(search) FROM search(?)"
    if among is None:
        return dict(cursor.execute(query, (scale, term)))
    # Without the plus, FTS5 starts a search for each row, and counts the term again each time.
    query += " WHERE +rowid IN (SELECT value FROM json_each(?))"
    return dict(cursor.execute(query, (scale, term, json.dumps(sorted(among)))))


def _odds(count: int, size: int) -> float:
    return (size - count + 0.5) / (count + 0.5)
