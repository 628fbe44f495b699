"""torpor.db: what spans creatures. The ledger of model calls, and a summary of each creature."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from orchestrator.home.database import Database
from orchestrator.home.paths import Home

_MIGRATIONS = [
    """
    CREATE TABLE ledger (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, creature TEXT NOT NULL, phase TEXT NOT NULL,
        model TEXT NOT NULL, usd REAL NOT NULL, settled INTEGER NOT NULL DEFAULT 0,
        input INTEGER NOT NULL DEFAULT 0, output INTEGER NOT NULL DEFAULT 0,
        cache_write INTEGER NOT NULL DEFAULT 0, cache_read INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX ledger_by_creature ON ledger (creature, at, usd);
    CREATE INDEX ledger_by_time ON ledger (at, creature, usd);
    CREATE TABLE creatures (
        name TEXT PRIMARY KEY, state TEXT NOT NULL DEFAULT 'asleep',
        reason TEXT NOT NULL DEFAULT '', next_wake REAL,
        dreams INTEGER NOT NULL DEFAULT 0, proposals INTEGER NOT NULL DEFAULT 0
    )
    """
]


class State(StrEnum):
    ASLEEP = "asleep"
    AWAKE = "awake"
    DREAMING = "dreaming"
    DEEP_SLEEP = "deep_sleep"


@dataclass(frozen=True)
class Summary:
    name: str
    state: State = State.ASLEEP
    reason: str = ""
    next_wake: datetime | None = None
    dreams: int = 0
    proposals: int = 0


class Index(Database):
    def __init__(self, home: Home) -> None:
        super().__init__(home.index, _MIGRATIONS)

    def summaries(self) -> dict[str, Summary]:
        return {found.name: found for found in self._summaries("")}

    def summary(self, name: str) -> Summary:
        return next(iter(self._summaries("WHERE name = ?", name)), Summary(name))

    def _summaries(self, clause: str, *values: object) -> list[Summary]:
        found = []
        for row in self._db.execute(f"SELECT * FROM creatures {clause}", values):
            due = (
                None if row["next_wake"] is None else datetime.fromtimestamp(row["next_wake"], UTC)
            )
            found.append(Summary(**{**dict(row), "state": State(row["state"]), "next_wake": due}))
        return found

    def update(self, name: str, **columns: str | int | datetime | None) -> None:
        values = [v.timestamp() if isinstance(v, datetime) else v for v in columns.values()]
        self._db.execute(
            f"INSERT INTO creatures (name, {', '.join(columns)}) VALUES (?{', ?' * len(columns)}) "
            f"ON CONFLICT DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in columns)}",
            (name, *values),
        )

    def forget(self, name: str) -> None:
        """The money stays spent, but a newborn of the same name does not owe it."""
        with self.transaction():
            self._db.execute("DELETE FROM creatures WHERE name = ?", (name,))
            self._db.execute(
                "UPDATE ledger SET creature = ? WHERE creature = ?", (f"{name} (destroyed)", name)
            )

    def spent(self, name: str, since: datetime) -> float:
        row = self._db.execute(
            "SELECT total(usd) FROM ledger WHERE creature = ? AND at >= ?",
            (name, since.timestamp()),
        ).fetchone()
        return float(row[0])

    def reserve(self, name: str, phase: str, model: str, usd: float, at: datetime) -> int:
        row = self._db.execute(
            "INSERT INTO ledger (at, creature, phase, model, usd) VALUES (?, ?, ?, ?, ?)",
            (at.timestamp(), name, phase, model, usd),
        )
        return int(row.lastrowid or 0)

    def settle(self, reservation: int, usd: float, tokens: Mapping[str, int]) -> None:
        self._db.execute(
            "UPDATE ledger SET settled = 1, usd = :usd, input = :input, output = :output, "
            "cache_write = :cache_write, cache_read = :cache_read WHERE id = :id",
            {**tokens, "usd": usd, "id": reservation},
        )
