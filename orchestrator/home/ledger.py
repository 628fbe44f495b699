"""The ledger in torpor.db: one row for every model call."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

_NO_TOKENS = {"input": 0, "output": 0, "cache_write": 0, "cache_read": 0}


@dataclass(frozen=True)
class Charge:
    """Money that has been spent, as a journal records it."""

    at: datetime
    phase: str
    model: str
    usd: float
    tokens: Mapping[str, int]


class Ledger:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def spent(self, name: str, since: datetime | None = None) -> float:
        row = self._db.execute(
            "SELECT total(usd) FROM ledger WHERE creature = ? AND at >= ?",
            (name, since.timestamp() if since else 0),
        ).fetchone()
        return float(row[0])

    def spent_by_each(self, since: datetime) -> dict[str, float]:
        rows = self._db.execute(
            "SELECT creature, total(usd) FROM ledger INDEXED BY ledger_by_time WHERE at >= ? "
            "GROUP BY creature",
            (since.timestamp(),),
        )
        return dict(rows.fetchall())

    def totals(self, since: datetime, until: datetime) -> list[dict[str, Any]]:
        """By creature and phase."""
        rows = self._db.execute(
            "SELECT creature, phase, count(*) AS calls, total(usd) AS usd, "
            "total(usd * NOT settled) AS unsettled_usd, sum(input) AS input, "
            "sum(output) AS output, sum(cache_write) AS cache_write, sum(cache_read) AS cache_read "
            "FROM ledger WHERE at >= ? AND at < ? GROUP BY creature, phase",
            (since.timestamp(), until.timestamp()),
        )
        return [dict(row) for row in rows]

    def by_phase(self, since: datetime, until: datetime, name: str | None) -> dict[str, float]:
        whose, values = ("creature = ? AND", [name]) if name else ("", [])
        rows = self._db.execute(
            f"SELECT phase, total(usd) FROM ledger WHERE {whose} at >= ? AND at < ? GROUP BY phase",
            (*values, since.timestamp(), until.timestamp()),
        )
        return dict(rows.fetchall())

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

    def book(self, name: str, charge: Charge) -> None:
        row = self.reserve(name, charge.phase, charge.model, charge.usd, charge.at)
        self.settle(row, charge.usd, {**_NO_TOKENS, **charge.tokens})

    def holds(self, name: str, usd: float) -> bool:
        """Tells whether it was charged for a call of exactly this cost. A recent one is quick."""
        query = "SELECT 1 FROM ledger WHERE creature = ? AND usd = ? ORDER BY at DESC LIMIT 1"
        return self._db.execute(query, (name, usd)).fetchone() is not None

    def charged(self, usd: float) -> set[str]:
        """Gives all who were charged for a call of exactly this cost."""
        rows = self._db.execute("SELECT DISTINCT creature FROM ledger WHERE usd = ?", (usd,))
        return {name for (name,) in rows}
