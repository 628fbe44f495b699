"""Reads the events that are still sound in a damaged journal."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.payload_check import check_imported

_PAGE_BYTES = 4096
_LONGEST_UNEXPECTED_HOLE = 20_000


def copy_for_reading(journal: Path, copy: Path) -> None:
    """Copies the file with its log, because SQLite changes both when it opens them."""
    for suffix in ("", "-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{journal}{suffix}", f"{copy}{suffix}")
    copy.touch()
    size = copy.stat().st_size
    os.truncate(copy, size - size % _PAGE_BYTES)  # SQLite would fill half a page up with zeros.


def sound_events(copy: Path, expected: int) -> Iterator[Event[Any]]:
    """Yields the readable events in order. `expected` is how many there are known to have been."""
    with closing(sqlite3.connect(copy)) as db:
        db.text_factory = bytes
        try:
            db.execute("PRAGMA writable_schema = ON")  # It lets SQLite open a file that was cut.
            db.execute("SELECT * FROM events LIMIT 0")
        except sqlite3.DatabaseError:
            return
        # One id at a time, because a scan ends at the first damaged page.
        number = 0
        last_found = 0
        while number < max(expected, last_found) + _LONGEST_UNEXPECTED_HOLE:
            number += 1
            if event := _read(db, number):
                last_found = number
                yield event


def _read(db: sqlite3.Connection, number: int) -> Event[Any] | None:
    query = "SELECT at, wake, phase, kind, text, data FROM events WHERE id = ?"
    try:
        row = db.execute(query, (number,)).fetchone()
        if row is None:
            return None
        event: Event[Any] = Event(
            id=number,
            at=datetime.fromtimestamp(row[0], UTC),
            wake=int(row[1]),
            phase=Phase(row[2].decode()),
            kind=Kind(row[3].decode()),
            text=row[4].decode(errors="replace"),
            data=json.loads(row[5]),
        )
        check_imported(Kind(event.kind), event.data)
    except (sqlite3.DatabaseError, ValueError, TypeError, AttributeError, OverflowError, OSError):
        return None  # A damaged row can hold anything.
    return event
