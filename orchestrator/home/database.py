"""Opens a SQLite file and brings its schema up to date."""

import os
import sqlite3
import struct
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from orchestrator.errors import TorporError
from orchestrator.home.damage import Damaged
from orchestrator.home.disk import lock
from orchestrator.home.disk_space import require_space
from orchestrator.home.migration import prepare_migration
from orchestrator.home.versions import TooNew, require_known_version

_VERSION_AT = 60
"""Where `user_version` stands in a database's first page."""


def stored_version(path: str) -> int:
    """Reads a database's version without SQLite, which may change files even to read one.

    Closing a file drops this process's locks on it, so call this before opening the database.
    """
    found = [0]
    with suppress(OSError, struct.error):
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            header = file.read(100)
            if header.startswith(b"SQLite format 3"):
                found += struct.unpack_from(">i", header, _VERSION_AT)
        # A migration may have got no further than the log: a header, then frames of one page each.
        with open(f"{path}-wal", "rb", buffering=0) as log:  # noqa: PTH123
            page_size, salt = struct.unpack(">8xI4x8s8x", log.read(32))
            while True:
                page, its_salt, version = struct.unpack(f">I4x8s8x{_VERSION_AT}xi", log.read(88))
                if its_salt != salt or page_size < len(header):
                    break
                if page == 1:
                    found.append(version)
                log.seek(page_size - _VERSION_AT - 4, os.SEEK_CUR)
    return max(found)


def is_corruption(error: sqlite3.Error) -> bool:
    """Tells a damaged file from a full disk, a lock or a mistake in a query."""
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "decode to UTF-8" in str(error)


class _Connection(sqlite3.Connection):
    """Names its file when that turns out to be damaged, which SQLite does not."""

    path: Path

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        try:
            return super().execute(sql, parameters)
        except sqlite3.DatabaseError as error:
            if is_corruption(error):
                raise Damaged(self.path, f"is damaged ({error})") from error
            raise


class Database:
    """`user_version` counts the migrations that have run, and is the file's format version."""

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        try:
            with ExitStack() as on_failure:
                self._db = sqlite3.connect(
                    path, timeout=30, isolation_level=None, factory=_Connection
                )
                on_failure.callback(self._db.close)
                self._db.path = path
                self._prepare(path, migrations)
                on_failure.pop_all()
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_IOERR", "SQLITE_FULL")):
                require_space(path.parent)  # SQLite calls a full disk an I/O error.
            raise TorporError(f"Cannot open {path}: {error}.") from error

    def _prepare(self, path: Path, migrations: Sequence[str]) -> None:
        self._db.row_factory = sqlite3.Row
        if self._version() > len(migrations):  # Before the lock, which is a file too.
            raise TooNew(path)
        if self._version() != len(migrations):
            with lock(path.parent / ".locks" / path.name):
                self._migrate(path, migrations)
        # Survives a killed process. `transaction(durable=True)` survives a power cut too.
        self._db.execute("PRAGMA synchronous = NORMAL")

    def require_intact(self) -> None:
        """Reads the whole file, and raises Damaged if SQLite finds a fault in it."""
        verdict = self._db.execute("PRAGMA integrity_check(1)").fetchone()[0]
        if verdict != "ok":
            raise Damaged(self._db.path, f"is damaged ({verdict.splitlines()[-1]})")

    def _version(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def _migrate(self, path: Path, migrations: Sequence[str]) -> None:
        version = self._version()
        require_known_version(path, version, len(migrations))
        if 0 < version < len(migrations):
            prepare_migration(self._db, path, version)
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
