"""The daily cap. A call's worst case is set aside before it, and settled after."""

from dataclasses import asdict
from datetime import datetime, time, timedelta

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.events import Phase
from orchestrator.home.index import Index
from orchestrator.home.settings import Settings
from orchestrator.model.prices import Usage
from orchestrator.text import dollars

DREAM_SHARE = 0.2
"""The part of a day's cap that only dreams may spend, so that no wake goes undreamed."""


class BudgetReached(TorporError):
    pass


def day_start(now: datetime, settings: Settings, days_on: int = 0) -> datetime:
    """Local midnight, by the calendar, so a day of 23 or 25 hours is still one day."""
    day = settings.local(now).date() + timedelta(days=days_on)
    return datetime.combine(day, time(), settings.zone).astimezone(now.tzinfo)


class Budget:
    def __init__(self, index: Index, name: str, settings: Settings, clock: Clock) -> None:
        self._index = index
        self._name = name
        self._settings = settings
        self._clock = clock

    def spent_today(self) -> float:
        return self._index.spent(self._name, day_start(self._clock.now(), self._settings))

    def left(self, phase: Phase) -> float:
        share = 1 if phase == Phase.DREAM else 1 - DREAM_SHARE
        return max(0.0, self._settings.budget.daily_usd * share - self.spent_today())

    def reserve(self, phase: Phase, model: str, usd: float) -> int:
        """A reservation that is never settled, as after a crash, counts in full."""
        with self._index.transaction():
            if usd > self.left(phase):
                raise BudgetReached(
                    f"{self._name} has spent {dollars(self.spent_today())} of its daily cap of "
                    f"{dollars(self._settings.budget.daily_usd)}, and its next call could cost "
                    f"{dollars(usd)}. Wait for tomorrow, or raise budget.daily_usd in "
                    "its creature.toml."
                )
            return self._index.reserve(self._name, phase, model, usd, self._clock.now())

    def settle(self, reservation: int, usd: float, usage: Usage) -> None:
        self._index.settle(reservation, usd, asdict(usage))
