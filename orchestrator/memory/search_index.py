"""Keeps the pages and the past of a memory searchable, in a file that can always be made again."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

from orchestrator.home.database import is_corruption
from orchestrator.journal import bm25
from orchestrator.journal.tokenizer import indexed
from orchestrator.memory import passages
from orchestrator.memory.passages import Hit

FOLDER = "search"
"""In a creature's cache."""
FORMAT = 1
"""It is in the file's name. Raise it also when passages are cut or tokenized differently."""
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, stamp TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS passages (
        number INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, id TEXT, kind TEXT,
        date TEXT, text TEXT, retired TEXT, section TEXT, may_come_up INTEGER
    );
    CREATE INDEX IF NOT EXISTS passages_by_file ON passages (file);
    CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, model TEXT, pieces BLOB);
    CREATE INDEX IF NOT EXISTS vectors_by_model ON vectors (model, key);
    {bm25.TABLE.replace("TABLE", "TABLE IF NOT EXISTS")};
"""
_BYTES_IN_A_TRANSACTION = 200_000


@dataclass(frozen=True)
class Stored:
    number: int
    file: str
    hit: Hit
    may_come_up: bool
    """Whether a wake may be shown it without asking."""


class SearchIndex:
    def __init__(self, folder: Path, path: Path | None = None, *, patience: float = 30) -> None:
        """Indexes the memory in `folder`. Without a `path`, the index lasts until it is closed.

        `patience` is how many seconds it waits for another writer.
        """
        self.folder = folder
        self.db = sqlite3.connect(path or ":memory:", timeout=patience, isolation_level=None)
        try:
            self.db.execute("PRAGMA synchronous = OFF")
            if not self.db.execute("PRAGMA user_version").fetchone()[0]:
                self.db.executescript(
                    f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {_SCHEMA} "
                    f"PRAGMA user_version = {FORMAT}; COMMIT"
                )
        except sqlite3.Error:
            self.db.close()
            raise

    def refresh(self, most_bytes: float = math.inf, only: Sequence[str] | None = None) -> bool:
        """Follows the files that have changed, or `only` some. Says whether it got through all."""
        known = self._stamps(only)
        found = passages.stored_files(self.folder, only)
        changed = {name: found.get(name) for name in known.keys() - found.keys()}
        changed |= {name: stamp for name, stamp in found.items() if known.get(name) != str(stamp)}
        waiting = sorted(changed, reverse=True)
        while waiting and most_bytes > 0:
            taken = 0
            with self.transaction():
                while waiting and taken < min(most_bytes, _BYTES_IN_A_TRANSACTION):
                    name = waiting.pop()
                    stamp = changed[name]
                    self._replace(name, stamp)
                    taken += stamp.size if stamp else 0
            most_bytes -= taken
        return not waiting

    def is_current(self, file: str) -> bool:
        stamp = passages.stored_files(self.folder, [file]).get(file)
        return self._stamps([file]).get(file) == str(stamp)

    def matches(self, terms: Sequence[str], limit: int) -> bm25.Matches:
        with self.db:
            self.db.execute("BEGIN")  # The counts must agree, though the indexer may be writing.
            return bm25.matches(self.db, terms, limit, prune=False, size=self.size())

    def size(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM search_docsize").fetchone()[0])

    def get(self, numbers: Iterable[int]) -> list[Stored]:
        """Gives passages by their numbers, in the order of their files and so of time."""
        return self._select("number IN (SELECT value FROM json_each(?))", json.dumps([*numbers]))

    def holding(self, text: str) -> list[Stored]:
        return self._select("instr(text, ?)", text)

    def numbers(self) -> list[int]:
        return [number for (number,) in self.db.execute("SELECT id FROM search_docsize")]

    def _select(self, condition: str, value: str) -> list[Stored]:
        query = f"SELECT * FROM passages WHERE {condition} ORDER BY file, number"
        rows = self.db.execute(query, (value,))
        return [Stored(number, file, Hit(*hit), bool(flag)) for number, file, *hit, flag in rows]

    def _stamps(self, only: Sequence[str] | None) -> Mapping[str, str]:
        if only is None:
            return dict(self.db.execute("SELECT name, stamp FROM files"))
        query = "SELECT name, stamp FROM files WHERE name IN (SELECT value FROM json_each(?))"
        return dict(self.db.execute(query, (json.dumps(only),)))

    def _replace(self, file: str, stamp: passages.Stamp | None) -> None:
        """Leaves a passage that is unchanged as it is, so that it keeps its vectors."""
        wanted = passages.in_file(self.folder, file) if stamp else {}
        for old in self._select("file = ?", file):
            if wanted.get(old.hit) == old.may_come_up:
                del wanted[old.hit]
                continue
            forget = "INSERT INTO search (search, rowid, body) VALUES ('delete', ?, ?)"
            self.db.execute(forget, (old.number, body(old.hit)))
            self.db.execute("DELETE FROM passages WHERE number = ?", (old.number,))
        for hit, may_come_up in wanted.items():
            row = (file, hit.id, hit.kind, hit.date, hit.text, hit.retired, hit.section)
            number = self.db.execute(
                "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, may_come_up)
            ).lastrowid
            self.db.execute(bm25.INSERT, (number, body(hit)))
        if stamp:
            self.db.execute("REPLACE INTO files VALUES (?, ?)", (file, str(stamp)))
        else:
            self.db.execute("DELETE FROM files WHERE name = ?", (file,))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()


@contextmanager
def kept_index(folder: Path, cache: Path, *, patience: float = 30) -> Iterator[SearchIndex]:
    """Opens the index in a creature's cache. One that proves damaged is gone at the next try."""
    path = cache / FOLDER / f"index-{FORMAT}.db"
    cache.mkdir(exist_ok=True)  # Not its parents: the creature may have been destroyed.
    path.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        with SearchIndex(folder, path, patience=patience) as index:
            yield index
    except sqlite3.DatabaseError as error:
        if is_corruption(error):
            for end in ("", "-wal", "-shm"):
                with suppress(OSError):
                    Path(f"{path}{end}").unlink()
        raise


def body(hit: Hit) -> str:
    """Gives what a full-text index holds of a passage."""
    try:
        day = date.fromisoformat(hit.date)
    except ValueError:
        day = None
    return indexed(passages.with_context(hit), day)
