"""An exam's money: its own cap, within the home's daily one."""

from orchestrator.clock import Clock
from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal.events import Phase
from orchestrator.model.budget import Budget, Cap
from orchestrator.model.prices import Usage, find_model
from orchestrator.settings.schema import Settings

_TYPICAL = {
    Phase.WAKE: Usage(output=3000, cache_write=14_000, cache_read=80_000),
    Phase.DREAM: Usage(output=2500, cache_write=12_000, cache_read=30_000),
    Phase.REFEREE: Usage(input=4000, output=800),
}


def estimate(settings: Settings, wakes: int, dreams: int) -> float:
    costs = {
        phase: find_model(settings.model.of(phase), settings).cost(usage)
        for phase, usage in _TYPICAL.items()
    }
    return wakes * costs[Phase.WAKE] + dreams * (costs[Phase.DREAM] + costs[Phase.REFEREE])


class ExamBudget(Budget):
    """Pays for one episode. All of an exam's share one cap, through the home's ledger."""

    def __init__(
        self, index: TorporDb, payer: str, settings: Settings, clock: Clock, usd: float
    ) -> None:
        super().__init__(index, payer, settings, clock)
        self._usd = usd
        self.spent = 0.0

    def settle(self, reservation: int, usd: float, usage: Usage) -> None:
        super().settle(reservation, usd, usage)
        self.spent += usd

    def _caps(self) -> list[Cap]:
        own = Cap("trial", self._usd, self._index.ledger.spent(self._name), 0)
        return [own, *(cap for cap in super()._caps() if cap.scope == "home")]
