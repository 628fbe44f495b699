"""The host's append-only record of everything that happened to one creature."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

from orchestrator.clock import Clock
from orchestrator.home.database import Database
from orchestrator.home.events import Event, Kind, Phase
from orchestrator.home.typed import Typed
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
    CREATE TABLE typed (
        event INTEGER NOT NULL, lasts INTEGER NOT NULL, writes_file INTEGER NOT NULL,
        words TEXT NOT NULL
    );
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
            typed = Typed.into(call["name"], call["input"])
            lasts = event.phase == Phase.WAKE or "text" in call["input"]  # A copy is thrown away.
            self._db.execute(
                "INSERT INTO typed VALUES (?, ?, ?, ?)",
                (event.id, lasts, typed.writes_file, typed.words),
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

    def after_time(self, moment: datetime, kind: Kind) -> list[Event]:
        """Read from the end, so that the cost does not grow with the journal."""
        rows = self._db.execute("SELECT * FROM events WHERE kind = ? ORDER BY id DESC", (kind,))
        with closing(rows):
            return list(takewhile(lambda event: event.at >= moment, map(_event, rows)))[::-1]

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

    def first_typed(self, phrase: str, output: Event, *, by_any_call: bool) -> int | None:
        """The first reply in which a model typed these words where they could reach this output.

        Without `by_any_call`, that is only the output's own turn, or a command that wrote a file.
        """
        start = Kind.DREAM_STARTED if output.phase == Phase.DREAM else Kind.EVALUATION_STARTED
        turn = self._last_before(Kind.REPLY, output.id)
        phase = turn if output.phase == Phase.WAKE else self._last_before(start, output.id)
        row = self._db.execute(
            "SELECT event FROM typed WHERE event < ? AND (lasts OR event >= ?) "
            "AND (? OR writes_file OR event >= ?) AND instr(words, ?) LIMIT 1",
            (output.id, phase, by_any_call, turn, f" {phrase} "),
        ).fetchone()
        return int(row[0]) if row else None

    def _last_before(self, kind: Kind, number: int) -> int:
        query = "SELECT max(id) FROM events WHERE kind = ? AND id < ?"
        return int(self._db.execute(query, (kind, number)).fetchone()[0] or 0)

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
