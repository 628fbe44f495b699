"""Differences between two arms, each with its 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from statistics import fmean, stdev

_Z = 1.96
_STUDENT = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)
"""The 97.5% points of Student's t, from one degree of freedom on."""


@dataclass(frozen=True)
class Estimate:
    """A measured difference. It has no interval if it rests on a single episode."""

    value: float
    low: float | None
    high: float | None

    @property
    def is_clear(self) -> bool:
        """Says whether the interval leaves out zero."""
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


def difference_of_shares(first: int, second: int, out_of: int) -> Estimate:
    """Uses Newcombe's interval, with the continuity correction that few episodes need."""
    one = first / out_of
    other = second / out_of
    one_low, one_high = _wilson(one, out_of)
    other_low, other_high = _wilson(other, out_of)
    difference = one - other
    return Estimate(
        difference,
        difference - hypot(one - one_low, other_high - other),
        difference + hypot(one_high - one, other - other_low),
    )


def mean_difference(differences: Sequence[float], *, grain: float = 0) -> Estimate | None:
    """Uses Student's interval for pairs.

    Counts that happen to differ by the same amount every time would give an interval of no width,
    so the spread is taken to be at least that of rounding both to a `grain`.
    """
    if not differences:
        return None
    mean = fmean(differences)
    freedom = len(differences) - 1
    if not freedom:
        return Estimate(mean, None, None)
    spread = max(stdev(differences), grain / sqrt(6))
    # Past the table, this is within 0.01 of the true value.
    factor = _STUDENT[freedom - 1] if freedom <= len(_STUDENT) else _Z + 2.6 / freedom
    margin = factor * spread / sqrt(len(differences))
    return Estimate(mean, mean - margin, mean + margin)


def _wilson(share: float, out_of: int) -> tuple[float, float]:
    """Gives Wilson's interval for one share, with half an episode added on either side."""
    weight = _Z**2 / out_of

    def bound(moved: float, side: int) -> float:
        margin = sqrt(weight * moved * (1 - moved) + weight**2 / 4)
        return (moved + weight / 2 + side * margin) / (1 + weight)

    half = 0.5 / out_of
    return bound(max(share - half, 0), -1), bound(min(share + half, 1), 1)
