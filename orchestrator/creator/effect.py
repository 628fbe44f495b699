"""The figures that a patch can aim at, and how they stood before and after it."""

from dataclasses import dataclass
from typing import Literal

from orchestrator.text import count

Figure = Literal[
    "failed_commands",
    "repeated_commands",
    "forced_sleeps",
    "crashes",
    "claims_refuted",
    "rules_broken",
    "actions",
    "cost_usd",
]
FEWEST_WAKES = 3


@dataclass(frozen=True)
class Movement:
    figure: Figure
    before: float
    after: float
    """Both are averages for one wake."""

    def __str__(self) -> str:
        if self.figure == "cost_usd":
            return f"cost: ${self.before:.4f} → ${self.after:.4f} a wake"
        return f"{figure_name(self.figure)}: {self.before:.2f} → {self.after:.2f} a wake"


@dataclass(frozen=True)
class Effect:
    """It shows what changed, and not why: the work and the memory change too."""

    aims: list[Figure]
    wakes_before: int
    wakes_after: int
    movements: list[Movement]
    """Of the aims, or of every figure if there are none. Empty while there are too few wakes."""

    def lines(self) -> list[str]:
        if not self.wakes_before:
            return ["There is no earlier wake to compare its figures with."]
        if not self.movements:
            return [f"It has had {self.wakes_after} of the {FEWEST_WAKES} wakes that figures take."]
        what = "What it aimed at" if self.aims else "It named no aim. What moved"
        heading = f"{what}, over {count(self.wakes_before, 'wake')} before and "
        moved = [str(each) for each in self.movements if self.aims or each.before != each.after]
        return [f"{heading}{self.wakes_after} after:", *(moved or ["nothing"])]


def figure_name(figure: Figure) -> str:
    return figure.removesuffix("_usd").replace("_", " ")
