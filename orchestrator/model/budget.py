"""Enforces the spending caps. A call's worst cost is reserved before it, and settled after."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Literal

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal.events import Phase, main_phase
from orchestrator.model.prices import Model, UnknownPrice, Usage, find_model
from orchestrator.settings.schema import Settings
from orchestrator.text import dollars

DREAM_SHARE = 0.2
"""The least part of a day's cap that only dreams may spend, so that no wake goes undreamed."""
LEAST_SHARE_USD = 0.5
"""A smaller share of the home's cap would buy no wake at all, so then the first come are served."""
SHORTEST_REPLY = 2000
_SMALLEST_PROMPT = 9000
Scope = Literal["day", "share", "home", "life", "trial"]
_CAPS: dict[Scope, tuple[str, str]] = {
    "day": ("its daily cap", "Wait for tomorrow, or raise budget.daily_usd"),
    "share": ("its share of the home's cap", "Wait for tomorrow, or raise budget.home_daily_usd"),
    "home": ("the home's daily cap", "Wait for tomorrow, or raise budget.home_daily_usd"),
    "life": ("its lifetime cap", "Raise budget.lifetime_usd"),
    "trial": ("this trial's budget", "Raise trial.budget_usd"),
}


@dataclass(frozen=True)
class Cap:
    scope: Scope
    usd: float
    spent: float
    kept_for_dreams: float

    def left(self, phase: Phase) -> float:
        kept = 0.0 if main_phase(phase) == Phase.DREAM else self.kept_for_dreams
        return max(0.0, self.usd - self.spent - kept)


class BudgetReached(TorporError):
    def __init__(self, name: str, cap: Cap) -> None:
        what, cure = _CAPS[cap.scope]
        kept = "is kept for dreams or " if cap.kept_for_dreams else ""
        super().__init__(
            f"{name} has reached {what} of {dollars(cap.usd)}: {dollars(cap.spent)} is spent, and "
            f"the rest {kept}would not cover a call. {cure} with `torpor config`."
        )
        self.scope = cap.scope


def day_start(now: datetime, settings: Settings, days_on: int = 0) -> datetime:
    """Gives local midnight by the calendar, so that a day of 23 or 25 hours is still one day."""
    day = settings.local(now).date() + timedelta(days=days_on)
    return datetime.combine(day, time(), settings.zone).astimezone(now.tzinfo)


def fair_level(demands: Iterable[float], supply: float) -> float:
    """Gives the most that anyone gets when small demands are met and the rest split evenly."""
    ordered = sorted(demands)
    for met, demand in enumerate(ordered):
        level = supply / (len(ordered) - met)
        if demand > level:
            return level
        supply -= demand
    return float("inf")


class Budget:
    def __init__(self, index: TorporDb, name: str, settings: Settings, clock: Clock) -> None:
        self._index = index
        self._name = name
        self._settings = settings
        self._clock = clock

    def spent_today(self) -> float:
        return self._index.ledger.spent(self._name, day_start(self._clock.now(), self._settings))

    def resets_at(self) -> datetime:
        return day_start(self._clock.now(), self._settings, days_on=1)

    def left(self, phase: Phase) -> float:
        return self.tightest(phase).left(phase)

    def allowance(self, phase: Phase) -> float:
        """Gives what the phase could spend on a day on which nothing was spent yet."""
        return min(Cap(c.scope, c.usd, 0, c.kept_for_dreams).left(phase) for c in self._caps())

    def tightest(self, phase: Phase) -> Cap:
        return min(self._caps(), key=lambda cap: cap.left(phase))

    def require(self, phase: Phase, usd: float) -> None:
        cap = self.tightest(phase)
        if usd > cap.left(phase):
            raise BudgetReached(self._name, cap)

    def require_a_wake(self, model: Model) -> None:
        """Raises BudgetReached unless the budget covers at least the first call of a wake."""
        self.require(Phase.WAKE, model.worst_case(_SMALLEST_PROMPT, SHORTEST_REPLY))

    def reserve(self, phase: Phase, model: str, usd: float) -> int:
        """Sets money aside. If it is never settled, as after a crash, it counts in full."""
        with self._index.transaction(durable=True):
            self.require(phase, usd)
            return self._index.ledger.reserve(self._name, phase, model, usd, self._clock.now())

    def settle(self, reservation: int, usd: float, usage: Usage) -> None:
        self._index.ledger.settle(reservation, usd, asdict(usage))

    def _caps(self) -> list[Cap]:
        """Lists the caps that apply now. Of two that are equally tight, the first is reported."""
        limits = self._settings.budget
        ledger = self._index.ledger
        spent = ledger.spent_by_each(day_start(self._clock.now(), self._settings))
        # A creature that will not wake again today asks for no more than it has had.
        demands = spent | self._index.caps(self.resets_at()) | {self._name: limits.daily_usd}
        home = limits.home_daily_usd
        share = max(fair_level(demands.values(), home), LEAST_SHARE_USD)
        own = min(limits.daily_usd, share)
        scope: Scope = "day" if own == limits.daily_usd else "share"

        caps = []
        if limits.lifetime_usd is not None:
            kept = self._kept_for_dreams(min(own, limits.lifetime_usd))
            caps.append(Cap("life", limits.lifetime_usd, ledger.spent(self._name), kept))
        if own < home or scope == "day":
            caps.append(Cap(scope, own, spent.get(self._name, 0), self._kept_for_dreams(own)))
        caps.append(Cap("home", home, sum(spent.values()), self._kept_for_dreams(home)))
        return caps

    def _kept_for_dreams(self, cap: float) -> float:
        return max(cap * DREAM_SHARE, min(self._short_dream_usd, cap / 2))

    @cached_property
    def _short_dream_usd(self) -> float:
        try:
            model = find_model(self._settings.model.of(Phase.DREAM), self._settings)
        except UnknownPrice:
            return 0.0
        return 3 * model.worst_case(20_000, 2000)


class TrialBudget(Budget):
    """The budget for the wakes of one trial, which the creature pays for within one more cap."""

    def __init__(
        self, index: TorporDb, name: str, settings: Settings, clock: Clock, usd: float
    ) -> None:
        super().__init__(index, name, settings, clock)
        self._usd = usd
        self.spent = 0.0

    def reserve(self, phase: Phase, model: str, usd: float) -> int:
        return super().reserve(Phase.TRIAL, model, usd)

    def settle(self, reservation: int, usd: float, usage: Usage) -> None:
        super().settle(reservation, usd, usage)
        self.spent += usd

    def _caps(self) -> list[Cap]:
        return [Cap("trial", self._usd, self.spent, 0), *super()._caps()]
