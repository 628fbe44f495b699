"""One row of the table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    what: str
    unit: str
    figure: float
    beside: str
    """The peer or the floor, with its figure."""
    target: str
    limit: float
    """The target, worked out in the figure's unit."""
    note: str = ""

    @property
    def holds(self) -> bool:
        return self.figure <= self.limit
