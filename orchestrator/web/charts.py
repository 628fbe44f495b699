"""Lays out bar charts. Across, everything is in percent, so a chart fits any width."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby

from orchestrator.journal.events import Phase
from orchestrator.memory.entries import Tier
from orchestrator.text import dollars
from orchestrator.views.memory_quality import Share
from orchestrator.views.trends import Figures, GenomeChange

_TOP_MARGIN = 20
_AXIS_HEIGHT = 22
_FEWEST_SLOTS = 12
_FIGURES = {
    "Actions": "actions",
    "Failed commands": "failed_commands",
    "Repeated commands": "repeated_commands",
    "Claims that a dream refuted": "claims_refuted",
    "Rules broken": "rules_broken",
    "Cost": "cost_usd",
}


@dataclass(frozen=True)
class Bar:
    series: str
    x: float
    y: float
    height: float
    title: str


@dataclass(frozen=True)
class Mark:
    x: float
    label: str
    title: str


@dataclass(frozen=True)
class Chart:
    title: str
    height: int
    floor: int
    bar_width: float
    bars: list[Bar]
    grid: list[tuple[float, str]]
    ticks: list[tuple[float, str]]
    marks: list[Mark]
    series: list[str]
    table: dict[str, list[str]]


def cost_chart(days: Mapping[str, Mapping[str, float]]) -> Chart:
    used = [phase.value for phase in Phase if any(day.get(phase) for day in days.values())]
    series = {phase: [day.get(phase, 0) for day in days.values()] for phase in used}
    return _bars("Cost by day and phase", list(map(_day, days)), series, dollars)


def memory_chart(days: Mapping[str, Mapping[Tier, int]]) -> Chart:
    series = {tier.value: [float(day[tier]) for day in days.values()] for tier in Tier}
    return _bars("Observations by tier", list(map(_day, days)), series, _whole)


def referee_chart(days: Mapping[str, Share]) -> Chart:
    labels = list(map(_day, days))
    series = {"figure": [100 * (day.share or 0) for day in days.values()]}
    chart = _bars("Share that the referee turned down", labels, series, _percent, height=130)
    table = {
        label: [f"{day.part} of {day.whole}" if day.whole else "no rulings"]
        for label, day in zip(labels, days.values(), strict=True)
    }
    return replace(chart, table=table)


def figure_charts(figures: Figures) -> list[Chart]:
    wakes = figures.wakes
    if not wakes:
        return []
    labels = [f"wake {row.wake}" for row in wakes]

    def wakes_before(change: GenomeChange) -> int:
        return sum(row.wake <= change.after_wake for row in wakes)

    marks = []
    # Changes with no wake between them share a mark, or one would hide the other.
    for at, group in groupby(figures.changes, wakes_before):
        changes = list(group)
        signs = dict.fromkeys("↩" if change.is_rollback else "◆" for change in changes)
        marks.append((at, "".join(signs), "\n".join(change.title for change in changes)))
    return [
        _bars(
            title,
            labels,
            {"figure": [getattr(row, name) for row in wakes]},
            dollars if name == "cost_usd" else _whole,
            marks,
            height=130,
        )
        for title, name in _FIGURES.items()
    ]


def _bars(
    title: str,
    labels: list[str],
    series: Mapping[str, Sequence[float]],
    format_value: Callable[[float], str],
    marks: Sequence[tuple[int, str, str]] = (),
    height: int = 210,
) -> Chart:
    """Lays out stacked bars. A mark gives the number of bars before it, a sign and a title."""
    floor = height - _AXIS_HEIGHT
    slot = 100 / max(len(labels), _FEWEST_SLOTS)
    columns = [[values[at] for values in series.values()] for at in range(len(labels))]
    top = _round_up(max(map(sum, columns), default=0), least=0.02 if format_value is dollars else 2)
    scale = (floor - _TOP_MARGIN) / top
    bars = []
    for at, (label, column) in enumerate(zip(labels, columns, strict=True)):
        y = float(floor)
        for name, value in zip(series, column, strict=True):
            if value > 0:
                y -= value * scale
                which = f"{label}, {name}" if len(series) > 1 else label
                about = f"{which}: {format_value(value)}"
                x = round((at + 0.14) * slot, 2)
                size = round(value * scale, 1)
                bars.append(Bar(name, x, round(y, 1), size, about))
    labelled = {0, len(labels) - 1}
    if len(labels) > _FEWEST_SLOTS:
        labelled.add(len(labels) // 2)
    ticks = [at for at in sorted(labelled) if at == 0 or at > 2]  # Nearer ones would overlap.
    return Chart(
        title=title,
        height=height,
        floor=floor,
        bar_width=round(slot * 0.72, 2),
        bars=bars,
        grid=[(floor - level * scale, format_value(level)) for level in (top / 2, top)],
        ticks=[(round((at + 0.5) * slot, 2), labels[at]) for at in ticks],
        marks=[Mark(round(min(at * slot, 99), 2), sign, about) for at, sign, about in marks],
        series=list(series),
        table={
            label: list(map(format_value, column))
            for label, column in zip(labels, columns, strict=True)
        },
    )


def _round_up(value: float, least: float) -> float:
    """Rounds up to a number whose half is round too."""
    value = max(value, least)
    unit = 10.0 ** math.floor(math.log10(value))
    return next(
        step * unit for step in (1, 1.2, 1.6, 2, 4, 6, 8, 10) if step * unit >= value - 1e-12
    )


def _whole(value: float) -> str:
    return f"{value:,.0f}"


def _percent(value: float) -> str:
    return f"{value:.0f}%"


def _day(iso: str) -> str:
    day = date.fromisoformat(iso)
    return f"{day.day} {day:%b}"
