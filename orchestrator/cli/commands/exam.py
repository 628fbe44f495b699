"""The commands that measure learning."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestrator.cli.arguments import Json, Yes, torpor_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import complain, confirm, output, progress, say
from orchestrator.text import dollars

if TYPE_CHECKING:
    from orchestrator.exam.records import ExamPlan
    from orchestrator.exam.report import ExamReport


class _RunByDefault(Listing):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names_no_command = not args or args[0].startswith("-")
        if names_no_command and args[:1] not in (["-h"], ["--help"]) and not ctx.resilient_parsing:
            args = ["run", *args]
        return super().parse_args(ctx, args)


commands = typer.Typer()
exam = typer.Typer(
    cls=_RunByDefault,
    help="Measure whether memory helps your model learn. Alone, it means `torpor exam run`.",
)
commands.add_typer(exam, name="exam")

ExamId = Annotated[str, typer.Argument(metavar="ID", help="The exam, such as x1.")]
AnyExam = Annotated[str | None, typer.Argument(metavar="ID", help="Default: the latest exam.")]
Arms = Annotated[
    list[str] | None,
    typer.Option("--arm", metavar="ARM", help="Only torpor, notes or reset. Can be repeated."),
]
Jobs = Annotated[int, typer.Option(min=1, max=16, metavar="N", help="Episodes that run at once.")]


@exam.command()
def run(
    context: typer.Context,
    course: Annotated[
        list[str] | None,
        typer.Option(
            "--course", metavar="NAME", help="A course or its file. Default: the three bundled."
        ),
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="In each course. Default: 8.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="What the courses are made from.")] = 1,
    runs: Annotated[int, typer.Option(metavar="N", help="Seeds for each course.")] = 1,
    arm: Arms = None,
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: the home's models.")
    ] = None,
    genome: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="A creature, a folder or a git URL.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", help="Default: twice the estimate.")
    ] = None,
    jobs: Jobs = 1,
    later: Annotated[bool, typer.Option("--later", help="Only set it up, for `resume`.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """State what an exam would cost, ask, and run it."""
    from orchestrator.cli.show.exams import show_plan

    home = torpor_of(context)

    def ask(plan: "ExamPlan") -> None:
        show_plan(plan, home.settings.read().budget.home_daily_usd)
        if not (yes or later):
            confirm(f"Spend up to {dollars(plan.budget_usd)}?")

    report = home.exams.create(
        course or (),
        episodes=episodes,
        seed=seed,
        runs=runs,
        arms=arm or (),
        model=model,
        genome=genome,
        budget=budget,
        confirm=ask,
    )
    if not later:
        progress(f"This is exam {report.id}. If it stops, go on with: torpor exam resume")
        report = home.exams.run(report.id, jobs=jobs, progress=progress)
    _finish(report, as_json)


@exam.command()
def resume(
    context: typer.Context,
    exam_id: AnyExam = None,
    arm: Arms = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", help="A new budget for the whole exam.")
    ] = None,
    jobs: Jobs = 1,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Run what is left of an exam."""
    exams = torpor_of(context).exams
    report = exams.report(exam_id)
    if report.state != "finished":
        whole = report.plan.budget_usd if budget is None else budget
        left = dollars(max(0, whole - report.spent_usd))
        if not yes:
            confirm(
                f"Exam {report.id} has spent {dollars(report.spent_usd)}. Spend up to {left} more?"
            )
        report = exams.run(report.id, arms=arm or (), budget=budget, jobs=jobs, progress=progress)
    _finish(report, as_json)


def _finish(report: "ExamReport", as_json: bool) -> None:
    from orchestrator.cli.show.exams import show_report

    output(report, as_json, show_report)
    if report.stopped:
        complain(f"The exam stopped. {report.stopped}")
        raise typer.Exit(1)


@exam.command()
def show(context: typer.Context, exam_id: AnyExam = None, as_json: Json = False) -> None:
    """Show an exam's learning curves and gains."""
    _finish(torpor_of(context).exams.report(exam_id), as_json)


@exam.command("list")
def list_exams(context: typer.Context, as_json: Json = False) -> None:
    """List the exams."""
    from orchestrator.cli.show.exams import show_list

    output(torpor_of(context).exams.all(), as_json, show_list)


@exam.command()
def compare(context: typer.Context, first: ExamId, second: ExamId, as_json: Json = False) -> None:
    """Compare two exams, as of two models or genomes, on the same episodes."""
    from orchestrator.cli.show.exams import show_comparison

    output(torpor_of(context).exams.compare(first, second), as_json, show_comparison)


@exam.command()
def courses(context: typer.Context, as_json: Json = False) -> None:
    """List the bundled courses and your own."""
    from orchestrator.cli.show.exams import show_courses

    output(torpor_of(context).exams.courses(), as_json, show_courses)


@exam.command()
def remove(
    context: typer.Context, exam_id: ExamId, yes: Yes = False, as_json: Json = False
) -> None:
    """Delete an exam with its results."""
    exams = torpor_of(context).exams
    if not yes:
        confirm(f"Delete exam {exam_id} with its results?")
    exams.remove(exam_id, progress=progress)
    output({"removed": exam_id}, as_json, lambda _: say(f"Removed exam {exam_id}."))
