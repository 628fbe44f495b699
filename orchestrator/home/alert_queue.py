"""The alerts in torpor.db. Each occasion gets one, however often it is noticed."""

import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime

from orchestrator.text import storable

WHOLE_HOME = ""
GATHERED = "gathered reports"


@dataclass(frozen=True)
class Alert:
    id: int
    at: datetime
    creature: str
    kind: str
    text: str
    sent_to: list[str]
    """Hashes of the addresses that have it."""
    tries: int


class AlertQueue:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, creature: str, kind: str, occasion: object, text: str, now: datetime) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO alerts (at, next_try, creature, kind, occasion, text) "
            "VALUES (?1, ?1, ?2, ?3, ?4, ?5)",
            (now.timestamp(), creature, kind, str(occasion), storable(text)),
        )

    def gather(
        self, creature: str, occasion: object, line: str, now: datetime, due: datetime
    ) -> datetime:
        """Adds a line to the one alert that waits with a creature's reports, and gives its time."""
        waiting = self._db.execute(
            "UPDATE alerts SET text = text || char(10) || ? WHERE creature = ? AND kind = ? "
            "AND tries = 0 AND next_try > ? RETURNING next_try",
            (storable(line), creature, GATHERED, now.timestamp()),
        ).fetchall()
        if waiting:
            return datetime.fromtimestamp(waiting[0][0], UTC)
        self._db.execute(
            "INSERT OR IGNORE INTO alerts (at, next_try, creature, kind, occasion, text) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            (now.timestamp(), due.timestamp(), creature, GATHERED, str(occasion), storable(line)),
        )
        return due

    def since(self, moment: datetime, creature: str | None = None) -> list[Alert]:
        clause = "at >= ?1 AND (?2 IS NULL OR creature = ?2)"
        return self._select(clause, moment.timestamp(), creature)

    def carrying(self, creature: str, message: int) -> list[Alert]:
        """Gives the alerts that carry one message of a creature's, named by its event."""
        clause = "creature = ? AND kind IN ('report', 'reply', 'question') AND occasion = ?"
        return self._select(clause, creature, str(message))

    def still_gathering(self, now: datetime) -> list[Alert]:
        return self._select("kind = ? AND tries = 0 AND next_try > ?", GATHERED, now.timestamp())

    def to_send(self, now: datetime) -> list[Alert]:
        return self._select("next_try <= ?", now.timestamp())

    def tried(self, alert: Alert, next_try: datetime | None) -> None:
        self._db.execute(
            "UPDATE alerts SET sent_to = ?, tries = ?, next_try = ? WHERE id = ?",
            (" ".join(alert.sent_to), alert.tries + 1, next_try and next_try.timestamp(), alert.id),
        )

    def _select(self, clause: str, *values: object) -> list[Alert]:
        rows = self._db.execute(
            f"SELECT id, at, creature, kind, text, sent_to, tries FROM alerts WHERE {clause}",
            values,
        )
        return [
            Alert(number, datetime.fromtimestamp(at, UTC), name, kind, text, sent.split(), tries)
            for number, at, name, kind, text, sent, tries in sorted(map(tuple, rows))
        ]
