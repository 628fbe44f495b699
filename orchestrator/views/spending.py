"""What was spent, by creature, day and phase."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from orchestrator.clock import Clock
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal.reconcile import reconcile
from orchestrator.model.budget import day_start
from orchestrator.settings.files import home_settings
from orchestrator.settings.schema import Settings
from orchestrator.text import dollars

Row = dict[str, Any]
_ALL_SETTLED = timedelta(days=1)
"""No call is still under way after this long."""


@dataclass(frozen=True)
class Total:
    usd: float
    calls: int
    cache_share: float
    """This share of the prompt tokens was read from the cache."""


@dataclass(frozen=True)
class Spending:
    total_usd: float
    unsettled_usd: float
    """This part is counted at its worst case, for calls under way or cut off by a crash."""
    cache_share: float
    home_daily_cap_usd: float
    by_creature: dict[str, Total]
    by_day: dict[str, Total]
    by_phase: dict[str, Total]
    rows: list[Row]


def spending(home: Home, clock: Clock, days: int, name: str | None) -> Spending:
    settings = home_settings(home)
    rows: list[Row] = []
    if home.index.exists() or home.names():
        with TorporDb(home) as index:
            reconcile(home, index, clock, name)
            for day, start, end in _days(settings, clock, days):
                totals = index.ledger.totals(start, end)
                rows += [{"day": day} | row for row in totals if name in (None, row["creature"])]

    def by(key: str) -> dict[str, Total]:
        groups: dict[str, list[Row]] = {}
        for row in rows:
            groups.setdefault(row[key], []).append(row)
        return {value: _total(group) for value, group in sorted(groups.items())}

    whole = _total(rows)
    return Spending(
        total_usd=whole.usd,
        unsettled_usd=sum(row["unsettled_usd"] for row in rows),
        cache_share=whole.cache_share,
        home_daily_cap_usd=settings.budget.home_daily_usd,
        by_creature=by("creature"),
        by_day=by("day"),
        by_phase=by("phase"),
        rows=rows,
    )


def by_day_and_phase(
    home: Home, clock: Clock, days: int, name: str | None = None
) -> dict[str, dict[str, float]]:
    """Gives the dollars of each phase on each day, also on days that cost nothing."""
    found = {}
    settled = clock.now() - _ALL_SETTLED
    with TorporDb(home) as index:
        for day, start, end in _days(home_settings(home), clock, days):
            if name is None and end < settled:
                found[day] = _past_day(home, start, end)
            else:
                found[day] = index.ledger.by_phase(start, end, name)
    return found


@lru_cache(maxsize=512)
def _past_day(home: Home, start: datetime, end: datetime) -> dict[str, float]:
    """Caches only the home's totals, since a creature's share changes when it is destroyed."""
    with TorporDb(home) as index:
        return index.ledger.by_phase(start, end, None)


def _days(settings: Settings, clock: Clock, days: int) -> Iterator[tuple[str, datetime, datetime]]:
    now = clock.now()
    for offset in range(1 - days, 1):
        start = day_start(now, settings, offset)
        end = day_start(now, settings, offset + 1)
        yield settings.local(start).date().isoformat(), start, end


def _total(rows: Sequence[Row]) -> Total:
    prompt = sum(row["input"] + row["cache_write"] + row["cache_read"] for row in rows)
    cached = sum(row["cache_read"] for row in rows)
    usd = sum(row["usd"] for row in rows)
    calls = sum(row["calls"] for row in rows)
    return Total(round(usd, 8), calls, cached / prompt if prompt else 0.0)


def overcommitment(home: Home) -> str:
    """Warns if the creatures' caps add up to more than the home's, and is otherwise empty."""
    if not home.index.exists():
        return ""
    with TorporDb(home) as index:
        wanted = sum(index.caps().values())
    cap = home_settings(home).budget.home_daily_usd
    if wanted <= cap:
        return ""
    return (
        f"The creatures' daily caps add up to {dollars(wanted)} and the home's is {dollars(cap)}, "
        "so they share that evenly. budget.home_daily_usd sets it."
    )
