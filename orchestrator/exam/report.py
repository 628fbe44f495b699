"""Works out an exam's learning curves and gains from the results of its episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from orchestrator.errors import TorporError
from orchestrator.exam.records import ARMS, Arm, EpisodeResult, ExamPlan
from orchestrator.exam.statistics import Estimate, difference_of_shares, mean_difference


@dataclass(frozen=True)
class CurvePoint:
    """One episode of one arm. With several seeds, steps and cost are their means."""

    episode: int
    runs: int
    passed: int
    steps: float
    cost_usd: float


@dataclass(frozen=True)
class Gain:
    """How one side did against another on the same episodes. Each figure is `of` minus `over`."""

    of: str
    over: str
    episodes: int
    passed: int
    passed_by_other: int
    success: Estimate
    """The difference between the shares of episodes passed."""
    normalised: float | None
    """That difference as a share of what the other side failed, if it failed any."""
    steps: Estimate | None
    """In the episodes that both passed, because giving up early saves steps too."""
    cost_usd: Estimate | None


@dataclass(frozen=True)
class CourseReport:
    """The learning curve of each arm in one course, and the gains between the arms."""

    name: str
    curves: dict[str, list[CurvePoint]]
    gains: list[Gain]


@dataclass(frozen=True)
class ExamReport:
    """An exam as far as it has got. `gains` takes all of its courses together."""

    id: str
    plan: ExamPlan
    state: str
    """`finished`, `running` or `unfinished`."""
    spent_usd: float
    courses: list[CourseReport]
    gains: list[Gain]
    results: list[EpisodeResult]
    stopped: str = ""
    """Why the call that gave this report did not finish the exam."""


@dataclass(frozen=True)
class ExamComparison:
    """Two exams on the episodes that both have run. Each gain is of the second over the first."""

    first: ExamReport
    second: ExamReport
    gains: dict[str, Gain]
    """By arm."""


def report(
    exam_id: str, plan: ExamPlan, results: list[EpisodeResult], spent: float, is_running: bool
) -> ExamReport:
    courses = []
    for name in dict.fromkeys(course.name for course in plan.courses):
        own = [result for result in results if result.course == name]
        curves: dict[str, list[CurvePoint]] = {arm: _curve(_of(own, arm)) for arm in plan.arms}
        courses.append(CourseReport(name, curves, _gains(own)))
    state = "running" if is_running else "unfinished"
    if len(results) == plan.wakes:
        state = "finished"
    spent = max(spent, sum(result.cost_usd for result in results))
    return ExamReport(exam_id, plan, state, spent, courses, _gains(results), results)


def compare(first: ExamReport, second: ExamReport) -> ExamComparison:
    same = {(c.name, c.seed) for c in first.plan.courses if c in second.plan.courses}
    shared = [result for result in second.results if (result.course, result.seed) in same]
    gains: dict[str, Gain] = {}
    for arm in ARMS:
        if gain := _gain(second.id, _of(shared, arm), first.id, _of(first.results, arm)):
            gains[arm] = gain
    if not gains:
        raise TorporError(
            f"{first.id} and {second.id} have run no episode in common, beyond a first. Give both "
            "the same --course, --seed and --episodes."
        )
    return ExamComparison(first, second, gains)


def _of(results: Sequence[EpisodeResult], arm: Arm) -> list[EpisodeResult]:
    return [result for result in results if result.arm == arm]


def _curve(results: Sequence[EpisodeResult]) -> list[CurvePoint]:
    points = []
    for number in sorted({result.episode for result in results}):
        runs = [result for result in results if result.episode == number]
        passed = sum(run.passed for run in runs)
        steps = fmean(run.steps for run in runs)
        cost = fmean(run.cost_usd for run in runs)
        points.append(CurvePoint(number, len(runs), passed, steps, cost))
    return points


def _gains(results: Sequence[EpisodeResult]) -> list[Gain]:
    sides = sorted(combinations(ARMS, 2), key=lambda pair: pair[1] != "reset")
    found = (_gain(of, _of(results, of), over, _of(results, over)) for of, over in sides)
    return [gain for gain in found if gain]


def _gain(
    of: str, own: Sequence[EpisodeResult], over: str, others: Sequence[EpisodeResult]
) -> Gain | None:
    """Leaves out each first episode, before which nothing can have been learned."""
    by_place = {_place(result): result for result in others if result.episode > 1}
    pairs = [(result, by_place[_place(result)]) for result in own if _place(result) in by_place]
    if not pairs:
        return None
    passed = sum(one.passed for one, _ in pairs)
    passed_by_other = sum(other.passed for _, other in pairs)
    room = len(pairs) - passed_by_other
    steps = [one.steps - other.steps for one, other in pairs if one.passed and other.passed]
    return Gain(
        of=of,
        over=over,
        episodes=len(pairs),
        passed=passed,
        passed_by_other=passed_by_other,
        success=difference_of_shares(passed, passed_by_other, len(pairs)),
        normalised=(passed - passed_by_other) / room if room else None,
        steps=mean_difference(steps, grain=1),
        cost_usd=mean_difference([one.cost_usd - other.cost_usd for one, other in pairs]),
    )


def _place(result: EpisodeResult) -> tuple[str, int, int]:
    return result.course, result.seed, result.episode
