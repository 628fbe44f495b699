"""Reads that only the dashboard's pages need."""

from orchestrator.actions.creature import Creature
from orchestrator.views import memory_lists, spending
from orchestrator.views.memory_lists import MemoryOverview


def memory_overview(creature: Creature) -> MemoryOverview:
    """Gives all that the memory page shows, from one reading of the memory."""
    with creature._target.reading() as records:
        return memory_lists.overview(records)


def cost_by_day(creature: Creature, days: int) -> dict[str, dict[str, float]]:
    """Gives what a creature spent in each phase on each day."""
    clock = creature._target.clock
    return spending.by_day_and_phase(creature.paths.home, clock, days, creature.name)
