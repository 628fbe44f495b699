"""Runs what is left of an exam, in step across its tracks, and removes an exam."""

import shutil
import threading
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from orchestrator.clock import Clock
from orchestrator.exam.budget import ExamBudget
from orchestrator.exam.episode import EpisodeRunner, throwaways_of
from orchestrator.exam.records import ARMS, Arm, EpisodeResult, ExamFolder, Track
from orchestrator.exam.setting_up import stored_genome, stored_settings
from orchestrator.home.disk import is_locked, lock
from orchestrator.home.disk_space import require_space
from orchestrator.home.torpor_db import TorporDb
from orchestrator.model.budget import BudgetReached
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.faults import ModelFailed
from orchestrator.sandbox.backends import choose_sandbox
from orchestrator.sandbox.protocol import Progress, Sandbox
from orchestrator.settings.files import home_settings
from orchestrator.text import count, dollars


@dataclass
class ExamRun:
    exam: ExamFolder
    endpoint: Endpoint
    clock: Clock
    progress: Progress
    _stop: threading.Event = field(default_factory=threading.Event)
    _why_stopped: str = ""

    def run(self, arms: Collection[Arm], jobs: int) -> str:
        """Gives why it stopped before the end, or an empty text.

        Every track does an episode before any does the next, so a stop leaves the arms level.
        """
        exam = self.exam
        with _in_charge(exam, arms), _sandbox(exam, self.progress) as sandbox:
            tracks = [track for track in exam.tracks() if track.arm in arms]
            pool = ThreadPoolExecutor(jobs)
            try:
                for number in range(1, max(track.course.episodes for track in tracks) + 1):
                    due = [t for t in tracks if len(t.results()) < number <= t.course.episodes]
                    # The arms take turns to go first, since a later one may find the cache warm.
                    due.sort(key=lambda t: (t.root.parent, (ARMS.index(t.arm) + number) % 3))
                    for started in [pool.submit(self._run, t, number, sandbox) for t in due]:
                        started.result()
            finally:
                self._stop.set()
                pool.shutdown(cancel_futures=True)
        return self._why_stopped

    def _run(self, track: Track, number: int, sandbox: Sandbox) -> None:
        if self._why_stopped or self._stop.is_set():
            return
        exam = self.exam
        try:
            result = self._episode(track, number, sandbox)
        except BudgetReached as reached:
            self._why_stopped = _out_of_money(exam, reached)
        except ModelFailed as failure:
            self._why_stopped = f"{failure} Go on with: torpor exam resume {exam.id}"
        except BaseException:
            self._why_stopped = "It failed."  # No other episode starts, and the error is raised.
            raise
        else:
            track.add(result)
            self.progress(_remark(result))

    def _episode(self, track: Track, number: int, sandbox: Sandbox) -> EpisodeResult:
        exam = self.exam
        require_space(exam.root)
        settings = stored_settings(exam)
        runner = EpisodeRunner(
            track=track,
            course=exam.course(track.course),
            genome=stored_genome(exam),
            settings=settings,
            sandbox=sandbox,
            endpoint=self.endpoint,
            clock=self.clock,
            stop=self._stop,
        )
        with TorporDb(exam.home) as index:
            # A ledger that was rebuilt from the creatures' journals lacks what exams have spent.
            recorded = sum(result.cost_usd for result in exam.results())
            lost = max(0, recorded - index.ledger.spent(exam.payer))
            cap = exam.plan().budget_usd - lost
            return runner.run(number, ExamBudget(index, exam.payer, settings, self.clock, cap))


def is_running(exam: ExamFolder) -> bool:
    return any(is_locked(exam.lock(arm)) for arm in ARMS)


def remove(exam: ExamFolder, clock: Clock, progress: Progress) -> None:
    """Works on a damaged exam too. The money stays spent."""
    with _in_charge(exam, ARMS):
        for left_behind in exam.root.glob("*/*/.cache/trial"):
            with _sandbox(exam, progress) as sandbox:
                throwaways = throwaways_of(left_behind.parent.parent, sandbox, clock)
                throwaways.clear(home_settings(exam.home).sandbox)
        shutil.rmtree(exam.root)
        with TorporDb(exam.home) as index:
            index.forget(exam.payer)


@contextmanager
def _in_charge(exam: ExamFolder, arms: Collection[Arm]) -> Iterator[None]:
    with ExitStack() as held:
        for arm in arms:
            held.enter_context(lock(exam.lock(arm), busy=f"Exam {exam.id} is running already."))
        yield


def _sandbox(exam: ExamFolder, progress: Progress) -> closing[Sandbox]:
    return closing(choose_sandbox(exam.home, home_settings(exam.home).sandbox.backend, progress))


def _out_of_money(exam: ExamFolder, reached: BudgetReached) -> str:
    resume = f"torpor exam resume {exam.id}"
    if reached.scope == "home":
        return f"The home's cap is reached. Raise budget.home_daily_usd or wait, then: {resume}"
    budget = dollars(exam.plan().budget_usd)
    return f"Its budget of {budget} does not cover another episode. Raise it: {resume} --budget USD"


def _remark(result: EpisodeResult) -> str:
    word = "passed" if result.passed else "failed"
    return (
        f"{result.course}, seed {result.seed}, episode {result.episode}, {result.arm}: "
        f"{word} in {count(result.steps, 'step')}, for {dollars(result.cost_usd)}."
    )
