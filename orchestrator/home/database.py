"""Opens a SQLite file and brings its schema up to date."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from orchestrator.errors import TorporError
from orchestrator.home.disk import lock
from orchestrator.home.space import require_space


class Database:
    """`user_version` counts the migrations that have run, and is the file's format version."""

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        try:
            self._db = sqlite3.connect(path, timeout=30, isolation_level=None)
            self._db.row_factory = sqlite3.Row
            if self._version() != len(migrations):
                with lock(path.parent / ".locks" / path.name):
                    self._migrate(path, migrations)
            # Survives a killed process. `transaction(durable=True)` survives a power cut too.
            self._db.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_IOERR", "SQLITE_FULL")):
                require_space(path.parent)  # SQLite calls a full disk an I/O error.
            raise TorporError(f"Cannot open {path}: {error}.") from error

    def _version(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def _migrate(self, path: Path, migrations: Sequence[str]) -> None:
        version = self._version()
        if version > len(migrations):
            raise TorporError(f"{path} was written by a newer Torpor. Upgrade Torpor to open it.")
        self._db.execute("PRAGMA journal_mode = WAL")
        for number, script in enumerate(migrations[version:], version + 1):
            self._db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        if durable:
            self._db.execute("PRAGMA synchronous = FULL")
        try:
            self._db.execute("BEGIN IMMEDIATE")
            yield
            self._db.execute("COMMIT")
        finally:
            self._db.rollback()
            if durable:
                self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
