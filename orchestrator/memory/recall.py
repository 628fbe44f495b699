"""Search over the journal and all of memory. Any text is a valid query."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from orchestrator.home.events import Event, Kind, Phase
from orchestrator.home.journal import TOKENIZER, Journal, searchable_text
from orchestrator.memory import logs
from orchestrator.memory.entries import Memory, Observation, Retirement, Rule
from orchestrator.text import fold, storable

_EXCERPT = 400
_MAX_TERMS = 32
_STOP_WORDS = re.compile(
    "a|an|and|are|at|be|by|did|do|does|for|from|how|i|in|is|it|my|of|on|or|that|the|this|to|was"
    "|were|what|when|where|which|who|why|with"
)
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")


@dataclass(frozen=True)
class Hit:
    id: str
    kind: str
    date: str
    text: str
    retired: str | None = None
    """Why, if it was."""


def recall(query: str, memory: Memory, folder: Path, journal: Journal, limit: int) -> list[Hit]:
    """Entries first, since they are the distilled part, and then events."""
    terms = _terms(query)
    if not terms:
        return []
    match = " OR ".join('"{}"'.format(term.replace('"', '""')) for term in terms)
    # The index knows words. Symbols, and scripts without spaces, are looked for as they are.
    literal = [term for term in terms if _UNSPACED.search(term) or not re.search(r"\w", term)]
    entries = _search(list(_entries(memory, folder)), match, literal)
    found = [event for term in literal for event in journal.holding(term, limit)]
    events = {e.id: e for e in [*found, *journal.search(match, limit)] if searchable_text(e)}
    hits = entries[: max(limit // 2, limit - len(events))] + list(map(_hit, events.values()))
    return [replace(hit, text=_excerpt(hit.text, terms)) for hit in hits[:limit]]


def as_text(hits: Sequence[Hit]) -> str:
    lines = [
        f"[{hit.id}] {hit.date}, {hit.kind}"
        f"{f', RETIRED ({hit.retired})' if hit.retired else ''}: {hit.text}"
        for hit in hits
    ]
    return "\n".join(lines) or "Nothing found. Try other words."


def _terms(query: str) -> list[str]:
    pieces = storable(query).split()
    terms = [term for piece in pieces if (term := piece.strip(".,;:!?\"'()[]{}*"))] or pieces
    telling = [term for term in terms if not _STOP_WORDS.fullmatch(term.lower())]
    return list(dict.fromkeys(telling or terms))[:_MAX_TERMS]


def _entries(memory: Memory, folder: Path) -> Iterator[Hit]:
    yield Hit("purpose", "purpose", _day(memory.purpose.at), memory.purpose.text)
    for entry in memory.entries():
        yield _entry_hit(entry)
    for waiting in memory.candidates.values():
        yield Hit(waiting.id, "unverified claim", _day(waiting.sightings[-1].at), waiting.text)
    for retirement in logs.records(folder, logs.RETIRED, Retirement):
        yield replace(_entry_hit(retirement.entry), retired=retirement.reason)
    for diary in logs.newest_first(folder, logs.DIARY):
        for part in filter(str.strip, re.split(r"(?m)^## (?=\d{4}-\d\d-\d\d)", diary)):
            dated = re.match(r"(\d{4}-\d\d-\d\d).*\n", part)
            yield Hit(
                "diary", "diary", dated[1] if dated else "", part[dated.end() if dated else 0 :]
            )


def _entry_hit(entry: Observation | Rule) -> Hit:
    kind = f"{entry.tier} observation" if isinstance(entry, Observation) else "rule"
    return Hit(entry.id, kind, _day(entry.at), entry.text)


def _search(entries: list[Hit], match: str, literal: list[str]) -> list[Hit]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE t USING fts5 (body, tokenize = '{TOKENIZER}')")
        db.executemany(
            "INSERT INTO t (rowid, body) VALUES (?, ?)", enumerate(e.text for e in entries)
        )
        rows = db.execute("SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank", (match,))
        ranked = [entries[position] for (position,) in rows]
    exact = [entry for entry in entries if any(term in entry.text for term in literal)]
    return list(dict.fromkeys(exact + ranked))


def _hit(event: Event) -> Hit:
    kinds: dict[str, str] = {
        Kind.MESSAGE: "operator's message",
        Kind.REPLY: "creature's words",
        Kind.ACTION: "action" if event.phase == Phase.WAKE else f"{event.phase}'s command",
        Kind.DREAM_ENDED: "dream",
        Kind.EVALUATION_ENDED: "evaluation",
    }
    return Hit(event.label, kinds[event.kind], _day(event.at), searchable_text(event))


def _day(moment: datetime) -> str:
    return moment.date().isoformat()


def _excerpt(text: str, terms: list[str]) -> str:
    """The stretch that holds the most of the terms."""
    text = fold(text)
    if len(text) <= _EXCERPT:
        return text
    stems = [term.lower()[: max(4, len(term) - 3)] for term in terms]
    starts = range(0, len(text), _EXCERPT // 2)
    start = max(starts, key=lambda at: sum(s in text[at : at + _EXCERPT].lower() for s in stems))
    end = start + _EXCERPT
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"
