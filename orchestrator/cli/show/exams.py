"""Shows an exam's plan, its learning curves and its gains."""

from collections.abc import Sequence

from orchestrator.cli.terminal import Piece, hang, say, table
from orchestrator.exam import wording
from orchestrator.exam.catalogue import CourseListing
from orchestrator.exam.records import DamagedExam, ExamPlan
from orchestrator.exam.report import CourseReport, CurvePoint, ExamComparison, ExamReport, Gain
from orchestrator.text import count, dollars

_BLOCKS = "▁▂▃▄▅▆▇█"


def show_plan(plan: ExamPlan, home_cap: float) -> None:
    lines = [
        f"Model:   {wording.subject(plan)}",
        f"Courses: {wording.contents(plan)}",
        f"Arms:    {', '.join(plan.arms)}",
        f"That is {count(plan.wakes, 'wake')} and {count(plan.dreams, 'dream')}, for roughly "
        f"{dollars(plan.estimate_usd)}. It stops at its budget of {dollars(plan.budget_usd)}.",
        f"It counts towards the home's daily cap of {dollars(home_cap)}, which creatures share.",
    ]
    say("\n".join(lines), stderr=True)


def show_report(report: ExamReport) -> None:
    plan = report.plan
    say((f"Exam {report.id}", "bold"), f": {wording.subject(plan)}")
    hang([], wording.contents(plan))
    say(
        f"{report.state.capitalize()}: {len(report.results)} of {count(plan.wakes, 'episode')}, "
        f"{dollars(report.spent_usd)} of {dollars(plan.budget_usd)}."
    )
    for course in report.courses:
        if any(course.curves.values()):
            _show_course(course)
    if len(report.courses) > 1 and report.gains:
        say("\n", ("All courses", "bold"))
        _show_gains(report.gains)
    if report.gains:
        say()
        hang([], (wording.HOW_TO_READ, "dim"))
    if report.state == "unfinished" and not report.stopped:
        say(f"\nRun the rest with: torpor exam resume {report.id}")


def _show_course(course: CourseReport) -> None:
    say("\n", (course.name, "bold"))
    curves = course.curves
    rows: list[list[Piece]] = [
        [str(place + 1), *(_cell(curve[place : place + 1]) for curve in curves.values())]
        for place in range(max(map(len, curves.values())))
    ]
    most_steps = max(point.steps for curve in curves.values() for point in curve) or 1
    rows.append(["success", *(_bars([p.passed / p.runs for p in c]) for c in curves.values())])
    rows.append(["steps", *(_bars([p.steps / most_steps for p in c]) for c in curves.values())])
    table(["EPISODE", *map(str.upper, curves)], rows)
    if course.gains:
        say()
        _show_gains(course.gains)


def _cell(points: Sequence[CurvePoint]) -> Piece:
    if not points:
        return "-"
    point = points[0]
    return wording.point_in_words(point), "green" if point.passed == point.runs else ""


def _bars(shares: Sequence[float]) -> str:
    return "".join(_BLOCKS[round(share * (len(_BLOCKS) - 1))] for share in shares)


def _show_gains(gains: Sequence[Gain]) -> None:
    _gain_table({f"{gain.of} over {gain.over}": gain for gain in gains})


def _gain_table(gains: dict[str, Gain]) -> None:
    """Gives each gain a column, which fits a terminal of 100 characters."""
    columns = [wording.gain_cells(gain) for gain in gains.values()]
    rows = zip(wording.GAIN_HEADINGS, *columns, strict=True)
    table(["GAIN", *map(str.upper, gains)], rows)


def show_comparison(comparison: ExamComparison) -> None:
    for report in (comparison.first, comparison.second):
        say((report.id, "bold"), f": {wording.subject(report.plan)}")
    say(f"\n{comparison.second.id} over {comparison.first.id}, in each arm:")
    _gain_table(comparison.gains)
    say()
    hang([], (wording.HOW_TO_READ, "dim"))


def show_list(reports: Sequence[ExamReport | DamagedExam]) -> None:
    if not reports:
        say("There is no exam yet. `torpor exam` says what one would cost, and asks.")
        return
    table(["EXAM", "STATE", "EPISODES", "SPENT", "WHAT"], map(_exam_cells, reports))


def _exam_cells(report: ExamReport | DamagedExam) -> list[Piece]:
    if isinstance(report, DamagedExam):
        return [report.id, (report.state, "red"), "-", "-", report.problem]
    return [
        report.id,
        report.state,
        f"{len(report.results)}/{report.plan.wakes}",
        dollars(report.spent_usd),
        f"{wording.subject(report.plan)}; {wording.contents(report.plan)}",
    ]


def show_courses(courses: Sequence[CourseListing]) -> None:
    rows: list[list[Piece]] = [
        [course.name, (course.problem, "red") if course.problem else course.about]
        for course in courses
    ]
    table(["COURSE", "ABOUT"], rows)
