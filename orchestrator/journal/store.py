"""The host's append-only record of everything that happened to one creature."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, cast

from orchestrator.clock import Clock
from orchestrator.home.damage import Damaged
from orchestrator.home.database import Database, is_corruption
from orchestrator.home.paths import is_a_creature
from orchestrator.journal import stand_ins
from orchestrator.journal.bm25 import INSERT, TABLE, Matches, matches
from orchestrator.journal.events import Event, Kind, Payload, Phase, is_a, kind_of
from orchestrator.journal.numbering import Numbering, read_numbering, write_numbering
from orchestrator.journal.payload_check import check_new
from orchestrator.journal.payloads import AnyPayload, Born, Forked, ModelReplied, Proposed
from orchestrator.journal.tokenizer import indexed, quoted, trigrams
from orchestrator.journal.typed_words import TypedWords
from orchestrator.redaction.registered_secrets import Redactor
from orchestrator.text import storable, storable_json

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
        id INTEGER PRIMARY KEY, event INTEGER NOT NULL, lasts INTEGER NOT NULL,
        writes_file INTEGER NOT NULL, words TEXT NOT NULL
    );
    CREATE VIRTUAL TABLE typed_phrases USING fts5 (
        words, content = '', columnsize = 0, tokenize = "ascii tokenchars '_./-'"
    );
    CREATE VIRTUAL TABLE output_trigrams USING fts5 (
        output, content = '', columnsize = 0, detail = none, tokenize = 'trigram case_sensitive 1'
    );
    CREATE TABLE places (
        place INTEGER PRIMARY KEY, event INTEGER NOT NULL, wake INTEGER NOT NULL,
        author TEXT NOT NULL, length INTEGER NOT NULL
    );
    {TABLE}
    """
]
FORMAT = len(_MIGRATIONS)
_PAGE = 500
_SMALLEST_BYTES = 512
"""No SQLite file is shorter than its smallest page."""
_NO_END = 1 << 62
_REPEATING = ("recall", "read_event", "read_page", "write_page")
_Keys = ParamSpec("_Keys")


class SearchRow(NamedTuple):
    """A searchable event. Places are numbered without gaps, so neighbours differ by one."""

    event: int
    wake: int
    author: str
    length: int
    """In bytes, which are closer than characters to saying the same in every script."""


class Journal(Database):
    def __init__(self, path: Path, clock: Clock) -> None:
        """Makes a missing file, unless it is a living creature's and so has been lost."""
        self._path = path
        self._is_a_creatures = is_a_creature(path.parent)
        self._has_written = False
        self._first_typed: dict[tuple[str, int, bool], int | None] = {}
        if self._is_a_creatures and not path.exists():
            raise Damaged(path, "is missing")
        if self._is_a_creatures and path.stat().st_size < _SMALLEST_BYTES:
            raise Damaged(path, "is empty or cut short")
        super().__init__(path, _MIGRATIONS)
        if self._is_a_creatures:
            self._require_birth()
        self._clock = clock
        self.redact = Redactor({})
        """Whatever is appended goes through it."""
        self.listener: Callable[[Event], None] | None = None

    def _require_birth(self) -> None:
        try:
            self.birth()
        except Damaged:
            self.close()
            raise

    def append(
        self,
        phase: Phase,
        kind: Callable[_Keys, Payload],
        text: str = "",
        /,
        *_: _Keys.args,
        **data: _Keys.kwargs,
    ) -> Event[Payload]:
        """Stores an event. `kind` is its payload type, and `data` is checked against that."""
        # Programs from before there were payload types pass a Kind, and may leave keys out.
        check_new(kind_of(kind), data, complete=not isinstance(kind, str))
        at = self._clock.now()
        with self._writing(durable=phase == Phase.OPERATOR):
            event = self._insert(at, phase, kind_of(kind), text, data)
        if self.listener:
            self.listener(event)
        return event

    def extend(
        self, events: Iterable[tuple[datetime, Phase, Kind, str, Mapping[str, object]]]
    ) -> None:
        """Loads a history in one transaction. The listener hears none of it."""
        with self._writing():
            for event in events:
                self._insert(*event)

    @contextmanager
    def _writing(self, *, durable: bool = False) -> Iterator[None]:
        """Gives a transaction in which no id is given twice, even if this file is an older copy."""
        if self._is_a_creatures and not self._has_written:
            self.skip_to(read_numbering(self._path.parent))
        with self.transaction(durable=durable):
            yield
        self._has_written = True

    def numbering(self) -> Numbering:
        """Gives the highest numbers in this journal."""
        proposed = self.last(Proposed)
        event, wake = self._last_event_and_wake()
        return Numbering(event, wake, int(proposed.data["id"][1:]) if proposed else 0)

    def skip_to(self, had: Numbering) -> None:
        """If the journal ends before these numbers, fills it up to them and reports the loss."""
        if had.event <= self._last_event_and_wake()[0]:
            return
        with self.transaction(durable=True):
            has = self.numbering()
            if had.event <= has.event:  # Another process was quicker.
                return
            started = self._last_before(Kind.WAKE_STARTED, _NO_END)
            is_awake = started > self._last_before(Kind.WAKE_ENDED, _NO_END)
            commit = self.birth().data["commit"]
            now = self._clock.now()
            for row in stand_ins.lost_ending(has, had, now, is_awake=is_awake, commit=commit):
                report = self._insert(*row)
        self._has_written = True
        if self.listener:
            self.listener(report)

    def close(self) -> None:
        if self._has_written and is_a_creature(self._path.parent):
            # The events are stored. Without this note, memory still tells how far they went.
            with suppress(OSError, sqlite3.Error, Damaged):
                write_numbering(self._path.parent, self.numbering())
        self._has_written = False
        super().close()

    def _last_event_and_wake(self) -> tuple[int, int]:
        last = self._db.execute("SELECT id, wake FROM events ORDER BY id DESC LIMIT 1").fetchone()
        return (last["id"], last["wake"]) if last else (0, 0)

    def _insert(
        self, at: datetime, phase: Phase, kind: Kind, text: str, data: Mapping[str, object]
    ) -> Event[Any]:
        text = self.redact(storable(text))
        data = self.redact.json(storable_json(data))
        number, wake = self._last_event_and_wake()
        wake = max(wake, stand_ins.last_wake(kind, data))
        if kind == Kind.WAKE_STARTED:
            wake += 1
        event = Event(number + 1, at, wake, phase, kind, text, cast(AnyPayload, data))
        encoded = json.dumps(data, ensure_ascii=False)
        self._db.execute(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)",
            (event.id, at.timestamp(), wake, phase, kind, encoded, text),
        )
        self._index(event)
        return event

    def _index(self, event: Event) -> None:
        if body := searchable_text(event):
            place = self._db.execute(
                "INSERT INTO places VALUES (NULL, ?, ?, ?, ?)",
                SearchRow(event.id, event.wake, author_of(event), len(body.encode())),
            ).lastrowid
            self._db.execute(INSERT, (place, indexed(body, event.at.date())))
        if event.kind == Kind.ACTION:
            self._db.execute(
                "INSERT INTO output_trigrams (rowid, output) VALUES (?, ?)", (event.id, event.text)
            )
        if is_a(event, ModelReplied):
            self._index_typed_words(event)

    def _index_typed_words(self, event: Event[ModelReplied]) -> None:
        for call in event.data["calls"]:
            typed = TypedWords.into(call["name"], call["input"])
            lasts = event.phase == Phase.WAKE or "text" in call["input"]  # A copy is thrown away.
            row = self._db.execute(
                "INSERT INTO typed VALUES (NULL, ?, ?, ?, ?)",
                (event.id, lasts, typed.writes_file, typed.words),
            ).lastrowid
            self._db.execute(
                "INSERT INTO typed_phrases (rowid, words) VALUES (?, ?)", (row, typed.words)
            )

    def get(self, number: int) -> Event | None:
        return next(iter(self._select("WHERE id = ?", number)), None)

    def birth(self) -> Event[Born]:
        born = self.last(Born)
        if born is None:
            raise Damaged(self._path, "has lost its events")
        return born

    def last(self, kind: type[Payload] | Kind) -> Event[Payload] | None:
        return next(iter(self.tail(1, kind)), None)

    def inherited_through(self) -> int:
        """Gives the event at which a fork's own life began, or 0 for a creature that is no fork."""
        forked = self.last(Forked)
        return forked.id if forked else 0

    def last_own(self, kind: type[Payload] | Kind) -> Event[Payload] | None:
        """Gives the latest event of a kind, unless a fork inherited it from its parent."""
        event = self.last(kind)
        return event if event and event.id > self.inherited_through() else None

    def tail(
        self, limit: int, kind: type[Payload] | Kind | None = None, before: int | None = None
    ) -> list[Event[Payload]]:
        """Gives the latest events, oldest first."""
        clause, values = _only(kind)
        query = f"WHERE {clause} id < ? ORDER BY id DESC LIMIT ?"
        return self._select(query, *values, before or _NO_END, limit)[::-1]

    def since(
        self, after: int, kind: type[Payload] | Kind | None = None
    ) -> Iterator[Event[Payload]]:
        """Gives the events that follow `after`, oldest first, read a page at a time."""
        clause, values = _only(kind)
        query = f"WHERE {clause} id > ? ORDER BY id LIMIT {_PAGE}"
        while page := self._select(query, *values, after):
            yield from page
            after = page[-1].id

    def after_time(self, moment: datetime, kind: type[Payload] | Kind) -> list[Event[Payload]]:
        """Gives a kind's events since a time. It reads from the end, so age costs nothing."""
        query = "SELECT * FROM events WHERE kind = ? ORDER BY id DESC"
        rows = self._db.execute(query, (kind_of(kind),))
        with closing(rows):
            return list(takewhile(lambda event: event.at >= moment, map(_event, rows)))[::-1]

    def search(self, match: str, limit: int) -> list[Event]:
        """Gives the best events for an FTS5 expression."""
        ranked = self._db.execute(
            "SELECT event FROM (SELECT rowid, rank FROM search(?) ORDER BY rank LIMIT ?) AS found "
            "JOIN places ON place = found.rowid ORDER BY rank",
            (match, limit),
        )
        found = [self.get(number) for (number,) in ranked.fetchall()]
        return [event for event in found if event]

    def matches(self, terms: Sequence[str], limit: int, *, prune: bool = True) -> Matches:
        """Gives the rows that match best, at least `limit` of them if there are as many."""
        return matches(self._db, terms, limit, prune=prune)

    def places(self, numbers: Iterable[int]) -> dict[int, SearchRow]:
        query = "SELECT places.* FROM json_each(?) JOIN places ON place = value"
        rows = self._db.execute(query, (json.dumps(sorted(numbers)),))
        return {number: SearchRow(*rest) for number, *rest in rows}

    def searchable(self, limit: int) -> list[int]:
        """Gives the numbers of the latest searchable events, newest first."""
        rows = self._db.execute("SELECT event FROM places ORDER BY place DESC LIMIT ?", (limit,))
        return [number for (number,) in rows]

    def holding(self, text: str, limit: int) -> list[Event]:
        """Gives the newest searchable events with this exact text in them. No index helps."""
        rows = self._db.execute(
            "SELECT events.* FROM places CROSS JOIN events ON id = event WHERE instr(text, ?1) OR "
            "instr(coalesce(json_extract(data, '$.input.command'), json_extract(data, '$.input')),"
            " ?1) ORDER BY place DESC LIMIT ?2",
            (text, limit),
        )
        return list(map(_event, rows))

    def first_typed(self, phrase: str, output: Event, *, by_any_call: bool) -> int | None:
        """The first reply in which a model typed these words where they could reach this output.

        Without `by_any_call`, that is only the output's own turn, or a command that wrote a file.
        """
        # A quote is judged several times, and what came before its event cannot change.
        question = phrase, output.id, by_any_call
        if question not in self._first_typed:
            self._first_typed[question] = self._find_first_typed(phrase, output, by_any_call)
        return self._first_typed[question]

    def _find_first_typed(self, phrase: str, output: Event, by_any_call: bool) -> int | None:
        start = Kind.DREAM_STARTED if output.phase == Phase.DREAM else Kind.EVALUATION_STARTED
        turn = self._last_before(Kind.REPLY, output.id)
        phase = turn if output.phase == Phase.WAKE else self._last_before(start, output.id)
        rows = "typed"
        order = "id"
        if any(map(str.isalnum, phrase)):  # The index narrows the search, and `instr` decides.
            rows = "typed_phrases(:match) AS found CROSS JOIN typed ON id = found.rowid"
            order = "found.rowid"
        row = self._db.execute(
            f"SELECT event FROM {rows} WHERE event < :output AND (lasts OR event >= :phase) "
            "AND (:any OR writes_file OR event >= :turn) AND instr(typed.words, :words) "
            f"ORDER BY {order} LIMIT 1",
            {
                "match": quoted(phrase),
                "words": f" {phrase} ",
                "output": output.id,
                "phase": phase,
                "turn": turn,
                "any": by_any_call,
            },
        ).fetchone()
        return int(row[0]) if row else None

    def _last_before(self, kind: Kind, number: int) -> int:
        query = "SELECT max(id) FROM events WHERE kind = ? AND id < ?"
        return int(self._db.execute(query, (kind, number)).fetchone()[0] or 0)

    def outputs_holding(self, text: str, before: int, also: Sequence[str] = ()) -> Iterator[Event]:
        """The actions before an event whose output has this text and all of `also`, newest first.

        The rarer the texts are together, the less is read.
        """
        query = "SELECT id FROM events WHERE kind = ? AND id < ? ORDER BY id DESC LIMIT ?"
        if match := trigrams([text, *also]):
            query = (
                "SELECT rowid FROM output_trigrams(?) WHERE rowid < ? ORDER BY rowid DESC LIMIT ?"
            )
        size = 20
        while page := self._db.execute(query, (match or Kind.ACTION, before, size)).fetchall():
            for (number,) in page:
                for event in self._select("WHERE id = ? AND instr(text, ?)", number, text):
                    if all(part in event.text for part in also):
                        yield event
            before = page[-1][0]
            size *= 4  # Starting a search costs more than going on.

    def _select(self, clause: str, *values: object) -> list[Event[Any]]:
        try:
            return list(map(_event, self._db.execute(f"SELECT * FROM events {clause}", values)))
        except json.JSONDecodeError as error:
            raise Damaged(self._path, "has an event that cannot be read") from error
        except sqlite3.DatabaseError as error:
            if is_corruption(error):
                raise Damaged(self._path, "has an event that cannot be read") from error
            raise


def _only(kind: object) -> tuple[str, list[str]]:
    """Gives the SQL condition that selects a kind, and its values."""
    return ("kind = ? AND", [kind_of(kind)]) if kind else ("", [])


def searchable_text(event: Event) -> str:
    """Gives what recall may find. What only repeats memory or the journal is left out."""
    if event.kind == Kind.ACTION:
        wanted = event.tool not in _REPEATING if event.phase == Phase.WAKE else event.shows_world
        return f"{event.request}\n{event.text}" if wanted else ""
    spoken = event.kind == Kind.REPLY and event.phase == Phase.WAKE
    told = event.kind in (Kind.MESSAGE, Kind.HEARD, Kind.DREAM_ENDED, Kind.EVALUATION_ENDED)
    return event.text if spoken or told or event.kind == Kind.REVIEW else ""


def author_of(event: Event) -> str:
    usual = "operator" if event.kind == Kind.MESSAGE else "creature"
    return str(event.data.get("author") or event.data.get("account") or usual)


def _event(row: sqlite3.Row) -> Event[Any]:
    at = datetime.fromtimestamp(row["at"], UTC)
    data = json.loads(row["data"])
    return Event(row["id"], at, row["wake"], row["phase"], row["kind"], row["text"], data)
