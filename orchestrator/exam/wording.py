"""Puts an exam's figures into words, for the terminal and the dashboard alike."""

from collections.abc import Callable

from orchestrator.exam.records import ExamPlan
from orchestrator.exam.report import CurvePoint, Gain
from orchestrator.exam.statistics import Estimate
from orchestrator.text import count, dollars

GAIN_HEADINGS = ("Finding", "Passed", "Success, in points", "Steps", "Cost of an episode")
HOW_TO_READ = (
    "Gains leave out each first episode, and have their 95% interval in brackets. Steps count up "
    "to the handing in, and are compared where both passed."
)


def subject(plan: ExamPlan) -> str:
    dreams = "" if plan.dream_model == plan.model else f", dreams by {plan.dream_model}"
    return f"{plan.model}{dreams}, genome {plan.genome}"


def contents(plan: ExamPlan) -> str:
    lengths = {course.name: course.episodes for course in plan.courses}
    seeds = list(dict.fromkeys(str(course.seed) for course in plan.courses))
    courses = ", ".join(f"{name} ({count(length, 'episode')})" for name, length in lengths.items())
    return f"{courses}; {'seed' if len(seeds) == 1 else 'seeds'} {', '.join(seeds)}"


def outcome(point: CurvePoint) -> str:
    if point.runs > 1:
        return f"{point.passed}/{point.runs}"
    return "pass" if point.passed else "fail"


def effort(point: CurvePoint) -> str:
    return f"{round(point.steps, 1):g} {'step' if point.steps == 1 else 'steps'}"


def point_in_words(point: CurvePoint) -> str:
    return f"{outcome(point)}, {effort(point)}, {dollars(point.cost_usd)}"


def gain_cells(gain: Gain) -> list[str]:
    """Gives a text for each of `GAIN_HEADINGS`."""
    return [
        finding(gain),
        f"{gain.passed} vs {gain.passed_by_other} of {gain.episodes}",
        _estimate(gain.success, lambda share: f"{100 * share:+.0f}"),
        _estimate(gain.steps, lambda steps: f"{steps:+.1f}"),
        _estimate(gain.cost_usd, lambda usd: f"{'-' if usd < 0 else '+'}${abs(usd):.3f}"),
    ]


def finding(gain: Gain) -> str:
    found = []
    if gain.success.is_clear:
        found.append("passes more" if gain.success.value > 0 else "passes fewer")
    if gain.steps and gain.steps.is_clear:
        found.append("fewer steps" if gain.steps.value < 0 else "more steps")
    return ", ".join(found) or "no clear difference"


def _estimate(estimate: Estimate | None, write: Callable[[float], str]) -> str:
    if estimate is None:
        return "-"
    if estimate.low is None or estimate.high is None:
        return write(estimate.value)
    return f"{write(estimate.value)} ({write(estimate.low)} to {write(estimate.high)})"
