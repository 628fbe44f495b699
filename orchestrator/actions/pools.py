"""The insights that the creatures of a group share."""

from orchestrator.clock import Clock
from orchestrator.home.paths import Home
from orchestrator.memory.pool import Pools, Shared


class PoolActions:
    """`home.pools`: one pool of insights for each group."""

    def __init__(self, home: Home, clock: Clock) -> None:
        self._pools = Pools(home, clock)

    def groups(self) -> list[str]:
        """Names the groups that have a pool."""
        return self._pools.groups()

    def read(self, group: str) -> list[Shared]:
        """Gives a group's insights, oldest first."""
        return self._pools.read(group)

    def remove(self, group: str, number: int) -> Shared:
        """Takes out an insight by its place in the list, counted from 1. Its creature keeps it."""
        return self._pools.take_out(group, number)
