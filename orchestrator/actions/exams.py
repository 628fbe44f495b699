"""Exams, which measure whether a creature learns from experience."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.actions.callbacks import OnText, log_progress
from orchestrator.actions.inputs import require_number
from orchestrator.actions.model import open_endpoint
from orchestrator.clock import Clock
from orchestrator.errors import FAULTS, TorporError
from orchestrator.exam import catalogue, running, setting_up
from orchestrator.exam.catalogue import CourseListing, CourseMaker
from orchestrator.exam.course import FEWEST_EPISODES, MOST_EPISODES, Course
from orchestrator.exam.records import ARMS, Arm, DamagedExam, ExamPlan, exam_ids, find_exam
from orchestrator.exam.report import ExamComparison, ExamReport, compare, report
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.model.endpoint import Endpoint
from orchestrator.text import brief

_MOST_RUNS = 20
_MOST_JOBS = 16


class ExamActions:
    """`home.exams`: courses that are run with Torpor's memory, with a notes file and with none."""

    def __init__(self, home: Home, clock: Clock, endpoint: Endpoint | None) -> None:
        self._home = home
        self._clock = clock
        self._endpoint = endpoint

    def courses(self) -> list[CourseListing]:
        """Lists the bundled courses, and those in the home's courses.d/."""
        return catalogue.listings(self._home)

    def create(
        self,
        courses: Sequence[str | Path | Course | CourseMaker] = (),
        *,
        episodes: int | None = None,
        seed: int = 1,
        runs: int = 1,
        arms: Sequence[str] = (),
        model: str | None = None,
        genome: str | Path | None = None,
        budget: float | None = None,
        confirm: Callable[[ExamPlan], None] = lambda plan: None,
    ) -> ExamReport:
        """Sets up an exam, and spends nothing. The arguments are the options of `torpor exam`.

        A course is a name, a file, a `Course`, or a function of a seed and a number of episodes
        that gives one. `confirm` sees the plan before anything is stored, and may raise.
        """
        require_number("episodes", episodes, FEWEST_EPISODES, MOST_EPISODES)
        require_number("seed", seed, 0)
        require_number("runs", runs, 1, _MOST_RUNS)
        _require_budget(budget)
        home = self._home
        chosen = [courses] if isinstance(courses, str) else courses or list(catalogue.BUNDLED)
        drafted = setting_up.draft(
            setting_up.settings_with(home, model),
            [
                (own_seed, catalogue.make_course(home, course, own_seed, episodes))
                for course in chosen
                for own_seed in range(seed, seed + runs)
            ],
            _arms(arms, ARMS),
            setting_up.read_genome(home, genome, self._clock),
            budget,
            self._clock.now(),
        )
        confirm(drafted.plan)
        return self.report(setting_up.store(home, drafted).id)

    def run(
        self,
        id: str | None = None,
        *,
        arms: Sequence[str] = (),
        budget: float | None = None,
        jobs: int = 1,
        progress: OnText = log_progress,
    ) -> ExamReport:
        """Runs what is left of an exam, or of the latest. `budget` replaces its whole budget.

        If the money runs out or the model fails, the report says so in `stopped`.
        """
        require_number("jobs", jobs, 1, _MOST_JOBS)
        _require_budget(budget)
        exam = find_exam(self._home, id)
        plan = exam.plan()
        chosen = _arms(arms, plan.arms)
        if budget is not None:
            exam.store_plan(plan.model_copy(update={"budget_usd": budget}))
        with open_endpoint(self._endpoint, [setting_up.stored_settings(exam)]) as endpoint:
            stopped = running.ExamRun(exam, endpoint, self._clock, progress).run(chosen, jobs)
        return replace(self.report(exam.id), stopped=stopped)

    def report(self, id: str | None = None) -> ExamReport:
        """Gives the report of an exam, or of the latest, as far as it has got."""
        exam = find_exam(self._home, id)
        with TorporDb(self._home) as index:
            spent = index.ledger.spent(exam.payer)
        return report(exam.id, exam.plan(), exam.results(), spent, running.is_running(exam))

    def all(self) -> list[ExamReport | DamagedExam]:
        """Gives every exam's report, oldest first. A damaged exam hides no other."""
        found: list[ExamReport | DamagedExam] = []
        for exam_id in exam_ids(self._home):
            try:
                found.append(self.report(exam_id))
            except FAULTS as error:
                found.append(DamagedExam(exam_id, str(error)))
        return found

    def compare(self, first: str, second: str) -> ExamComparison:
        """Compares two exams, as of two models or genomes, on the episodes that both have run."""
        return compare(self.report(first), self.report(second))

    def remove(self, id: str, *, progress: OnText = log_progress) -> None:
        """Deletes an exam with all of its results. It raises Busy while the exam runs."""
        running.remove(find_exam(self._home, id), self._clock, progress)


def _arms(given: Sequence[str], known: Sequence[Arm]) -> list[Arm]:
    names = [given] if isinstance(given, str) else given
    for name in names:
        if name not in known:
            raise TorporError(f"There is no arm {brief(name, 30)!r}. Use: {', '.join(known)}.")
    return [arm for arm in known if arm in names or not names]


def _require_budget(budget: float | None) -> None:
    if budget is not None and not (math.isfinite(budget) and budget >= 0):
        raise TorporError("`budget` must be a number of dollars, zero or more.")
