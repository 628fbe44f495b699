"""Erases a text from a journal and from torpor.db, down to their free pages and their logs."""

import json
import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from orchestrator.erasing.eraser import Eraser
from orchestrator.errors import TorporError
from orchestrator.journal.events import Event
from orchestrator.journal.store import Journal
from orchestrator.text import map_strings

_HASH = re.compile(r'"([0-9a-f]{40})"')


class ErasableJournal(Journal):
    """The only way in which an event ever changes."""

    def events_holding(self, eraser: Eraser) -> list[Event]:
        return [
            event
            for event in self.since(0)
            if eraser.text(event.text) != event.text or eraser.json(event.data) != event.data
        ]

    def hashes(self) -> set[str]:
        """Gives every value of a payload that could be a commit's id."""
        rows = self._db.execute("SELECT data FROM events")
        return {found for (data,) in rows for found in _HASH.findall(data)}

    def erase(self, eraser: Eraser, new_hashes: Mapping[str, str]) -> None:
        """Rewrites the events and builds their indexes anew, all in one transaction."""
        self._db.execute("PRAGMA secure_delete = ON")
        with self.transaction(durable=True):
            query = "SELECT sql FROM sqlite_master WHERE name = 'no_update'"
            (append_only,) = self._db.execute(query).fetchone()
            self._db.execute("DROP TRIGGER no_update")
            self._empty_indexes()
            for event in self.since(0):
                text = eraser.text(event.text)
                data = map_strings(lambda old: new_hashes.get(old) or eraser.value(old), event.data)
                if (text, data) != (event.text, event.data):
                    self._db.execute(
                        "UPDATE events SET text = ?, data = ? WHERE id = ?",
                        (text, json.dumps(data, ensure_ascii=False), event.id),
                    )
            for event in self.since(0):
                self._index(event)
            self._db.execute(append_only)

    def _empty_indexes(self) -> None:
        for table in ("search", "typed_phrases", "output_trigrams"):
            self._db.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")
        for table in ("places", "typed"):
            self._db.execute(f"DELETE FROM {table}")


def rows_holding(index: Path, creature: str, eraser: Eraser) -> int:
    """Counts a creature's alerts and other rows of torpor.db that hold the text."""
    if not index.exists():
        return 0
    with closing(_connect(index)) as db:
        return len({(table, row) for table, _, row, _ in _changed_cells(db, creature, eraser)})


def erase_rows(index: Path, creature: str, eraser: Eraser) -> None:
    with closing(_connect(index)) as db, db:
        db.execute("BEGIN IMMEDIATE")
        for table, column, row, erased in list(_changed_cells(db, creature, eraser)):
            query = f'UPDATE OR REPLACE "{table}" SET "{column}" = ? WHERE rowid = ?'
            db.execute(query, (erased, row))


def drop_old_pages(path: Path) -> None:
    """Writes a database afresh and empties its log, since both keep what was overwritten."""
    with closing(_connect(path)) as db:
        db.execute("VACUUM")
        is_busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise TorporError(
            f"Another program is reading {path}, so old pages remain. End it, and erase again."
        )


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=30, isolation_level=None)


def _changed_cells(
    db: sqlite3.Connection, creature: str, eraser: Eraser
) -> Iterator[tuple[str, str, int, str]]:
    """Yields the table, column, row and erased value of each cell of a creature's with the text."""
    for table, owner in (("alerts", "creature"), ("creatures", "name")):
        rows = db.execute(f"SELECT rowid, * FROM {table} WHERE {owner} = ?", (creature,))
        columns = [description[0] for description in rows.description[1:]]
        for row, *values in rows:
            for column, value in zip(columns, values, strict=True):
                if column != owner and isinstance(value, str) and eraser.value(value) != value:
                    yield table, column, row, eraser.value(value)
