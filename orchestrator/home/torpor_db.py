"""torpor.db, which holds what spans creatures: the schedule, the ledger and the alerts."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from orchestrator.home.alert_queue import WHOLE_HOME, AlertQueue
from orchestrator.home.database import Database
from orchestrator.home.future_dates import SLACK
from orchestrator.home.ledger import Ledger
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
        reason TEXT NOT NULL DEFAULT '', next_wake REAL, due REAL,
        paused INTEGER NOT NULL DEFAULT 0, parked TEXT NOT NULL DEFAULT '',
        held_until REAL, held_why TEXT NOT NULL DEFAULT '', setbacks INTEGER NOT NULL DEFAULT 0,
        dreams INTEGER NOT NULL DEFAULT 0, last_dream REAL, last_event REAL,
        proposals INTEGER NOT NULL DEFAULT 0, daily_cap REAL NOT NULL DEFAULT 0,
        settings_seen TEXT NOT NULL DEFAULT '', question TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX creatures_by_due ON creatures (due);
    CREATE TABLE alerts (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, creature TEXT NOT NULL, kind TEXT NOT NULL,
        occasion TEXT NOT NULL, text TEXT NOT NULL, sent_to TEXT NOT NULL DEFAULT '',
        tries INTEGER NOT NULL DEFAULT 0, next_try REAL, UNIQUE (creature, kind, occasion)
    );
    CREATE INDEX alerts_to_send ON alerts (next_try) WHERE next_try IS NOT NULL
    """
]
FORMAT = len(_MIGRATIONS)
_TIMES = ("next_wake", "due", "held_until", "last_dream", "last_event")
_OUTDATED = "outdated"
"""Put before a creature's `settings_seen`, it brings a new plan and ends any hold."""
_CLOCK_IS_SET = datetime(2020, 1, 1, tzinfo=UTC)
"""A clock that shows an earlier time has lost its battery, and is not believed."""


class State(StrEnum):
    ASLEEP = "asleep"
    AWAKE = "awake"
    DREAMING = "dreaming"
    NIGHT_PASS = "night_pass"
    REFLECTING = "reflecting"
    DEEP_SLEEP = "deep_sleep"


@dataclass(frozen=True)
class ScheduleRow:
    name: str
    state: str = State.ASLEEP
    reason: str = ""
    """Why it sleeps."""
    next_wake: datetime | None = None
    due: datetime | None = None
    """When the orchestrator next has anything to do for it, be it only a dream."""
    paused: bool = False
    parked: str = ""
    """What the operator must mend before it goes on."""
    held_until: datetime | None = None
    held_why: str = ""
    """What it waits out: a cap, or an outage."""
    setbacks: int = 0
    dreams: int = 0
    last_dream: datetime | None = None
    last_event: datetime | None = None
    proposals: int = 0
    daily_cap: float = 0
    settings_seen: str = ""
    question: str = ""


class TorporDb(Database):
    def __init__(self, home: Home) -> None:
        super().__init__(home.index, _MIGRATIONS)
        self.ledger = Ledger(self._db)
        self.outbox = AlertQueue(self._db)

    def summaries(self) -> dict[str, ScheduleRow]:
        return {found.name: found for found in self._summaries("")}

    def summary(self, name: str) -> ScheduleRow:
        return next(iter(self._summaries("WHERE name = ?", name)), ScheduleRow(name))

    def queue(self, until: datetime, limit: int) -> list[ScheduleRow]:
        """Gives those that are due, the longest waiting first."""
        # All that a cap held back fall due at its reset. Those that went without come first.
        clause = "WHERE due <= ? ORDER BY due, next_wake LIMIT ?"
        return self._summaries(clause, until.timestamp(), limit)

    def settings_seen(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT name, settings_seen FROM creatures").fetchall())

    def caps(self, waking_before: datetime | None = None) -> dict[str, float]:
        """Gives the daily caps of those that are neither paused nor parked."""
        rows = self._db.execute(
            "SELECT name, daily_cap FROM creatures WHERE state != 'asleep' OR "
            "(NOT paused AND parked = '' AND (?1 IS NULL OR next_wake < ?1))",
            (waking_before and waking_before.timestamp(),),
        )
        return dict(rows.fetchall())

    def _summaries(self, clause: str, *values: object) -> list[ScheduleRow]:
        found = []
        for row in map(dict, self._db.execute(f"SELECT * FROM creatures {clause}", values)):
            row |= {key: datetime.fromtimestamp(row[key], UTC) for key in _TIMES if row[key]}
            row["paused"] = bool(row["paused"])
            found.append(ScheduleRow(**row))
        return found

    def update(self, name: str, /, **columns: str | float | datetime | None) -> None:
        values = [v.timestamp() if isinstance(v, datetime) else v for v in columns.values()]
        self._db.execute(
            f"INSERT INTO creatures (name, {', '.join(columns)}) VALUES (?{', ?' * len(columns)}) "
            f"ON CONFLICT DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in columns)}",
            (name, *values),
        )

    def bring_forward(self, name: str, now: datetime, /, **columns: str | datetime) -> bool:
        """Makes it due, unless it is paused or parked. Planning takes it from there."""
        with self.transaction():
            summary = self.summary(name)
            may_run = not (summary.paused or summary.parked)
            if may_run:
                self.update(name, due=min(summary.due or now, now), **columns)
        return may_run

    def forget(self, name: str) -> None:
        """The money stays spent, but a newborn of the same name does not owe it."""
        with self.transaction():
            self._forget(name)

    def _forget(self, name: str) -> None:
        self._db.execute("DELETE FROM creatures WHERE name = ?", (name,))
        self._db.execute("DELETE FROM alerts WHERE creature = ?", (name,))
        self._move(name, f"{name} (destroyed)")

    def rename(self, new_names: Mapping[str, str]) -> None:
        """Moves all that is kept under each name to its new one. Two names may be swapped."""
        for old, new in new_names.items():
            self._move(old, f"{new} (moving)")
        for new in new_names.values():
            self._forget(new)
            self._move(f"{new} (moving)", new)
            self.outdate(new)

    def _move(self, old: str, new: str) -> None:
        self._db.execute("UPDATE creatures SET name = ? WHERE name = ?", (new, old))
        self._db.execute("UPDATE alerts SET creature = ? WHERE creature = ?", (new, old))
        self._db.execute("UPDATE ledger SET creature = ? WHERE creature = ?", (new, old))

    def outdate(self, name: str | None = None) -> None:
        """Has one creature, or else each of them, planned afresh."""
        self._db.execute(
            "UPDATE creatures SET settings_seen = ?1 || settings_seen "
            "WHERE (?2 IS NULL OR name = ?2) AND NOT instr(settings_seen, ?1)",
            (_OUTDATED, name),
        )

    def set_aside(self, name: str) -> None:
        """Takes a creature whose folder has gone off the schedule, and keeps its records."""
        self._db.execute(
            "UPDATE creatures SET due = NULL, next_wake = NULL, daily_cap = 0 "
            "WHERE name = ? AND (coalesce(due, next_wake) IS NOT NULL OR daily_cap)",
            (name,),
        )
        self.outdate(name)

    def pull_back_future(self, now: datetime) -> None:
        """Dates to the present what was stored while the clock ran ahead.

        That money then counts against today's caps, and against no later day's.
        """
        if now < _CLOCK_IS_SET:
            return
        limit = (now + SLACK).timestamp()
        found = self._db.execute(
            "SELECT 1 FROM ledger WHERE at > ?1 UNION ALL SELECT 1 FROM alerts WHERE at > ?1 "
            "UNION ALL SELECT 1 FROM creatures WHERE last_event > ?1 LIMIT 1",
            (limit,),
        ).fetchall()
        if not found:
            return
        times = (now.timestamp(), limit)
        with self.transaction():
            self._db.execute("UPDATE ledger SET at = ? WHERE at > ?", times)
            self._db.execute("UPDATE alerts SET at = ? WHERE at > ?", times)
            self._db.execute("UPDATE alerts SET next_try = ? WHERE next_try > ?", times)
            self._db.execute("UPDATE creatures SET last_event = ? WHERE last_event > ?", times)
            self.outdate()
            text = (
                "The clock was set back. Spending that was dated in the future now counts as "
                "today's, and sleeps that began in the future are over."
            )
            self.outbox.add(WHOLE_HOME, "clock", now.date(), text, now)
