"""The pages of exams, with their learning curves."""

from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.exam import wording
from orchestrator.exam.report import CourseReport, CurvePoint
from orchestrator.text import dollars
from orchestrator.web.rendering import Page, Pagination
from orchestrator.web.routing import Handlers, Number, Site

PAGES: Handlers[Page] = Handlers()
_ROWS = 20
_TOP = 12
_FLOOR = 122
_APART = 3
"""The pixels between arms that have the same value, so that none hides another."""
_MOST_TICKS = 10


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    title: str


@dataclass(frozen=True)
class LineChart:
    """Across, everything is in percent, so that it fits any width."""

    title: str
    lines: dict[str, list[Dot]]
    grid: list[tuple[float, str]]
    ticks: list[tuple[float, int]]


@PAGES.at("/exams")
def exams_page(site: Site, page: Number = 1) -> Page:
    exams = Pagination.of(site.torpor.exams.all()[::-1], page, _ROWS)
    return Page("exams", {"exams": exams, "wording": wording})


@PAGES.at("/exams/{id}")
def exam_page(site: Site, id: str) -> Page:
    report = site.torpor.exams.report(id)
    charts = {course.name: _charts(course) for course in report.courses}
    return Page("exam", {"report": report, "charts": charts, "wording": wording})


def _charts(course: CourseReport) -> list[LineChart]:
    if not any(course.curves.values()):
        return []
    return [
        _chart("Success", course, lambda p: p.passed / p.runs, "{:.0%}".format, least_top=1),
        _chart("Steps", course, lambda p: p.steps, "{:.3g}".format, least_top=2),
        _chart("Cost", course, lambda p: p.cost_usd, dollars, least_top=0.01),
    ]


def _chart(
    title: str,
    course: CourseReport,
    value_of: Callable[[CurvePoint], float],
    write: Callable[[float], str],
    least_top: float,
) -> LineChart:
    points = [point for curve in course.curves.values() for point in curve]
    top = max(least_top, *map(value_of, points))
    last = max(point.episode for point in points)

    def across(episode: int) -> float:
        return round(100 * (episode - 0.5) / last, 2)

    def down(value: float) -> float:
        return round(_FLOOR - (_FLOOR - _TOP) * value / top, 1)

    lines = {
        arm: [
            Dot(
                across(point.episode),
                down(value_of(point)) + _APART * (place - 1),
                f"{arm}, episode {point.episode}: {wording.point_in_words(point)}",
            )
            for point in curve
        ]
        for place, (arm, curve) in enumerate(course.curves.items())
    }
    grid = [(down(level), write(level)) for level in (0, top / 2, top)]
    ticks = [(across(n), n) for n in range(1, last + 1, 1 + (last - 1) // _MOST_TICKS)]
    return LineChart(title, lines, grid, ticks)
