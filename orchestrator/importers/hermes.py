"""Reads Hermes's two memory files, and its store of facts."""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from orchestrator.importers import markdown, openclaw
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import Item, ParsedAgent, parse_time
from orchestrator.text import decode

_STORE = "memory_store.db"
_LARGEST_MB = 256
_MOST_FACTS = 100_000
_SECONDS = 30


def read(source: FolderReader) -> ParsedAgent:
    agent = ParsedAgent("Hermes")
    for name in filter(None, map(source.find, ("memories/MEMORY.md", "memories/USER.md"))):
        agent.observations += entries(source, name)
        agent.pages += openclaw.whole(source, name)
    if store := source.find(_STORE):
        try:
            agent.candidates += _facts(source, store)
        except sqlite3.Error as error:
            source.leave_out(store, f"It cannot be read: {error}.")
    openclaw.read_workspace(source, agent)
    return agent


def entries(source: FolderReader, name: str) -> Iterator[Item]:
    """Gives the entries between § signs. Each is one thought, however many lines it has."""
    lines: list[str] = []
    for number, line in enumerate([*source.text(name).split("\n"), "§"], 1):
        if line.strip() == "§":
            first_line = number - len(lines)
            yield from markdown.entry("\n".join(lines), source.changed(name), name, first_line)
            lines = []
        elif lines or line.strip():
            lines.append(line)


def _facts(source: FolderReader, store: str) -> Iterator[Item]:
    """Reads the facts from a copy, since SQLite writes beside a database even to read it."""
    with tempfile.TemporaryDirectory() as folder:
        if shared := source.find(f"{store}-shm"):
            source.claim(shared)
        if not _copy(source, store, Path(folder, "store")):
            return
        _copy(source, f"{store}-wal", Path(folder, "store-wal"))
        with closing(sqlite3.connect(Path(folder, "store"))) as db:
            rows = _query_facts(db)
    if len(rows) > _MOST_FACTS:
        source.leave_out(store, f"Only the {_MOST_FACTS:,} most trusted facts are read.")
    for number, content, created, updated in rows[:_MOST_FACTS]:
        line = number if isinstance(number, int) else 0
        text = source.clean(decode(content or b""), store, line)
        at = parse_time(decode(updated or created or b"")) or source.changed(store)
        found = list(markdown.entry(text, at, store, line))
        if not found:
            source.leave_out(store, "The fact is empty.", line)
        yield from found


def _copy(source: FolderReader, name: str, target: Path) -> bool:
    found = source.find(name)
    if not found:
        return False
    with source.opened(found) as file:
        if file and (source.root / found).lstat().st_size > _LARGEST_MB << 20:
            source.leave_out(found, f"It is over {_LARGEST_MB} MB.")
        elif file:
            with target.open("wb") as copy:
                shutil.copyfileobj(file, copy)
    return target.exists()


def _query_facts(
    db: sqlite3.Connection,
) -> list[tuple[object, bytes | None, bytes | None, bytes | None]]:
    """Gives the facts, the most trusted first.

    An agent could write the database, so nothing in its schema may run.
    """
    end = time.monotonic() + _SECONDS
    db.set_progress_handler(lambda: time.monotonic() > end, 10_000)
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1_000_000)
    db.executescript("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
    table = "SELECT 1 FROM sqlite_master WHERE name = 'facts' AND type = 'table' AND rootpage > 0"
    if not db.execute(table).fetchone():
        raise sqlite3.DatabaseError("it has no table of facts")
    columns = db.execute("PRAGMA table_xinfo(facts)")
    stored = {name for _, name, *_, is_generated in columns if not is_generated}
    if "content" not in stored:
        raise sqlite3.DatabaseError("its facts have no content")
    wanted = ("content", "created_at", "updated_at")
    texts = ", ".join(f"CAST({name} AS BLOB)" if name in stored else "NULL" for name in wanted)
    order = "trust_score DESC, " if "trust_score" in stored else ""
    query = f"SELECT rowid, {texts} FROM facts ORDER BY {order} rowid LIMIT {_MOST_FACTS + 1}"
    return db.execute(query).fetchall()
