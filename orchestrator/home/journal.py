"""The host's append-only record of everything that happened to one creature."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from orchestrator.clock import Clock
from orchestrator.home.database import Database
from orchestrator.home.events import Event, Kind, Phase, strings_in, words
from orchestrator.text import storable, storable_json

TOKENIZER = "porter unicode61 remove_diacritics 2"

_MIGRATIONS = [
    f"""
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, wake INTEGER NOT NULL, phase TEXT NOT NULL,
        kind TEXT NOT NULL, data TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE INDEX events_by_kind ON events (kind, id);
    CREATE TRIGGER no_update BEFORE UPDATE ON events
        BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
    CREATE TRIGGER no_delete BEFORE DELETE ON events
        BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
    CREATE TABLE written (event INTEGER NOT NULL, tool TEXT NOT NULL, words TEXT NOT NULL);
    CREATE VIRTUAL TABLE search USING fts5 (body, content = '', tokenize = '{TOKENIZER}')
    """
]
_PAGE = 500


class Journal(Database):
    def __init__(self, path: Path, clock: Clock) -> None:
        super().__init__(path, _MIGRATIONS)
        self._clock = clock
        self.listener: Callable[[Event], None] | None = None

    def append(self, phase: Phase, kind: Kind, text: str = "", /, **data: Any) -> Event:
        text, data, at = storable(text), storable_json(data), self._clock.now()
        with self.transaction(durable=phase == Phase.OPERATOR):
            last = self._db.execute("SELECT id, wake FROM events ORDER BY id DESC LIMIT 1")
            number, wake = last.fetchone() or (0, 0)
            wake += kind == Kind.WAKE_STARTED
            event = Event(number + 1, at, wake, phase, kind, text, data)
            encoded = json.dumps(data, ensure_ascii=False)
            self._db.execute(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)",
                (event.id, at.timestamp(), wake, phase, kind, encoded, text),
            )
            self._index(event)
        if self.listener:
            self.listener(event)
        return event

    def _index(self, event: Event) -> None:
        if body := searchable_text(event):
            self._db.execute("INSERT INTO search (rowid, body) VALUES (?, ?)", (event.id, body))
        for call in event.data["calls"] if event.kind == Kind.REPLY else ():
            written = words(" ".join(strings_in(call["input"])))
            self._db.execute(
                "INSERT INTO written VALUES (?, ?, ?)", (event.id, call["name"], f" {written} ")
            )

    def get(self, number: int) -> Event | None:
        return next(iter(self._select("WHERE id = ?", number)), None)

    def last(self, kind: Kind) -> Event | None:
        return next(iter(self.tail(1, kind)), None)

    def tail(self, limit: int, kind: Kind | None = None) -> list[Event]:
        if kind:
            return self._select("WHERE kind = ? ORDER BY id DESC LIMIT ?", kind, limit)[::-1]
        return self._select("ORDER BY id DESC LIMIT ?", limit)[::-1]

    def since(self, after: int, kind: Kind | None = None) -> Iterator[Event]:
        """The events that follow `after`, oldest first, read a page at a time."""
        clause, values = ("kind = ? AND", [kind]) if kind else ("", [])
        query = f"WHERE {clause} id > ? ORDER BY id LIMIT {_PAGE}"
        while page := self._select(query, *values, after):
            yield from page
            after = page[-1].id

    def search(self, match: str, limit: int) -> list[Event]:
        """The best events for an FTS5 expression."""
        ranked = self._db.execute(
            "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rank LIMIT ?", (match, limit)
        )
        return [event for (number,) in ranked.fetchall() if (event := self.get(number))]

    def holding(self, text: str, limit: int) -> list[Event]:
        """The newest events with this exact text in them, for scripts that have no word breaks."""
        return self._select(
            "WHERE instr(text, ?1) OR instr(data, ?1) ORDER BY id DESC LIMIT ?2", text, limit
        )

    def first_written(self, phrase: str, before: int, tools: Sequence[str] = ()) -> int | None:
        """The first reply in which a model put these `words` into the input of a tool."""
        only = f"AND tool IN ({', '.join('?' * len(tools))})" if tools else ""
        row = self._db.execute(
            f"SELECT event FROM written WHERE instr(words, ?) AND event < ? {only} LIMIT 1",
            (phrase, before, *tools),
        ).fetchone()
        return int(row[0]) if row else None

    def outputs_holding(self, text: str, before: int) -> Iterator[Event]:
        """The actions before an event that have this text in their output, newest first."""
        query = "WHERE kind = ? AND id < ? AND instr(text, ?) ORDER BY id DESC LIMIT 20"
        while page := self._select(query, Kind.ACTION, before, text):
            yield from page
            before = page[-1].id

    def _select(self, clause: str, *values: object) -> list[Event]:
        return [_event(row) for row in self._db.execute(f"SELECT * FROM events {clause}", values)]


def searchable_text(event: Event) -> str:
    """What recall may find. Recall's own results are left out, or it would find itself."""
    if event.kind == Kind.ACTION:
        wanted = event.tool != "recall" if event.phase == Phase.WAKE else event.tool == "bash"
        return f"{event.request}\n{event.text}" if wanted else ""
    spoken = event.kind == Kind.REPLY and event.phase == Phase.WAKE
    told = event.kind in (Kind.MESSAGE, Kind.DREAM_ENDED, Kind.EVALUATION_ENDED)
    return event.text if spoken or told else ""


def _event(row: sqlite3.Row) -> Event:
    at = datetime.fromtimestamp(row["at"], UTC)
    data = json.loads(row["data"])
    return Event(row["id"], at, row["wake"], row["phase"], row["kind"], row["text"], data)
