"""Runs the present and the patched genome on the same tasks. It counts, and judges nothing."""

from dataclasses import dataclass
from itertools import product
from typing import Self, cast

from orchestrator.clock import Deadline, OutOfTime, Stopped
from orchestrator.creator.memory_copy import give_memory, saved_memory
from orchestrator.creator.own_task import OwnTask
from orchestrator.creator.patch import Files
from orchestrator.creator.proposals import Proposal, TaskResult, Trial, TrialScore, patch_of
from orchestrator.creator.tasks import Task
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.errors import TorporError
from orchestrator.host import GENOME, Host, Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import TrialData, TrialEnded, WakeEnded
from orchestrator.model.budget import BudgetReached, TrialBudget
from orchestrator.model.faults import ModelFailed
from orchestrator.sandbox import layout, transfer
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Progress
from orchestrator.sandbox.workspaces import open_workspace
from orchestrator.settings.schema import Settings
from orchestrator.text import brief, count, last_lines
from orchestrator.waking.ending import Outcome
from orchestrator.waking.wake import wake


@dataclass(frozen=True)
class TrialPlan:
    tasks: list[Task]
    runs: int
    budget_usd: float
    with_memory: bool = False
    left_out: int = 0
    of_own_task: bool = False

    @classmethod
    def for_own_task(cls, task: OwnTask, runs: int, budget_usd: float) -> Self:
        return cls([task.as_task()], runs, budget_usd, task.with_memory, of_own_task=True)


def run_trial(host: Host, proposal: Proposal, plan: TrialPlan, progress: Progress) -> Trial:
    """Only counts go on record, because the creature and the Creator can read the journal."""
    records = host.records
    history = host.records.history
    head = history.head()
    patch = patch_of(records, proposal).onto(history.files(head, GENOME))
    genomes = {"present": patch.before, "patched": patch.after}
    budget = TrialBudget(
        records.index, records.name, records.settings, records.clock, plan.budget_usd
    )
    results = {task.name: TaskResult(task=task.name) for task in plan.tasks}
    trial = Trial(
        at=records.clock.now(),
        model=records.settings.model.of(Phase.WAKE),
        against=history.version(GENOME, head),
        tasks=list(results.values()),
        with_memory=plan.with_memory,
        left_out=plan.left_out,
        of_own_task=plan.of_own_task,
    )
    memory = saved_memory(records) if plan.with_memory else None
    try:
        for number, (place, task) in product(range(1, plan.runs + 1), enumerate(plan.tasks)):
            pair = {}
            # They take turns to go first, since the second may find the prompt cache warm.
            for side in sorted(genomes, reverse=bool((number + place) % 2)):
                pair[side], remark = _run(host, task, genomes[side], budget, memory)
                progress(f"{task.name}, run {number}, {side}: {remark}")
            # Only whole pairs count, so both sides have the same runs.
            results[task.name].runs += 1
            for side, score in pair.items():
                total = getattr(results[task.name], side)
                for name, value in score:
                    setattr(total, name, getattr(total, name) + value)
    except (BudgetReached, ModelFailed) as error:
        trial.stopped = str(error)
    except (KeyboardInterrupt, TorporError):
        # What was paid for goes on record, and a policy does not pay for it again and again.
        if budget.spent:
            trial.stopped = "It was interrupted."  # An error might name a file of the task's.
            _record(records, proposal, trial, budget)
        raise
    _record(records, proposal, trial, budget)
    return trial


def _record(records: Records, proposal: Proposal, trial: Trial, budget: TrialBudget) -> None:
    trial.cost_usd = budget.spent
    results = cast(TrialData, trial.model_dump(mode="json"))
    records.journal.append(Phase.TRIAL, TrialEnded, id=proposal.id, trial=results)


def _run(
    host: Host, task: Task, genome: Files, budget: TrialBudget, memory: Files | None
) -> tuple[TrialScore, str]:
    records = host.records
    spent = budget.spent
    if host.is_winding_down():
        raise Stopped
    throwaways = ThrowawayCreatures(records.creature, host.sandbox, records.clock)
    settings = trial_limits(records.settings)
    with throwaways.stand_in("trial", task.purpose, genome, settings) as throwaway:
        throwaway.budget = budget
        if memory:
            give_memory(throwaway, memory)
        _write_task_files(host, throwaway, task)
        ending = wake(Host(throwaway, host.sandbox, host.endpoint, host.stop), "")
        if ending.error:
            raise ending.error
        ended = throwaway.journal.last(WakeEnded)
        assert ended
        passed, output = _check(host, throwaway, task)
    crashed = ending.outcome == Outcome.CRASHED
    steps = ended.data["actions"]
    score = TrialScore(
        successes=int(passed), crashes=int(crashed), steps=steps, cost_usd=budget.spent - spent
    )
    remark = f"{'passed' if passed else 'failed'} after {count(steps, 'step')}. {ending.detail} "
    if not passed:
        remark += last_lines(output)
    return score, brief(remark, 300)


def trial_limits(settings: Settings) -> Settings:
    most = settings.trial.actions
    limits = {"sleep_at": most, "warn_at": most * 3 // 4 or 1, "max_turns": None}
    wake_settings = settings.wake.model_copy(
        update={**limits, "max_minutes": settings.trial.max_minutes}
    )
    return settings.model_copy(update={"wake": wake_settings, "schedule": Settings().schedule})


def _write_task_files(host: Host, throwaway: Records, task: Task) -> None:
    if not task.files:
        return
    limits = throwaway.settings.sandbox
    with open_workspace(host.sandbox, throwaway.creature, limits, writable=True) as runner:
        transfer.write_in(
            runner, transfer.inside(""), transfer.as_parts(task.files, task.executable)
        )


def _check(host: Host, throwaway: Records, task: Task) -> tuple[bool, str]:
    """Runs the check in a sandbox of its own, so that the genome never sees the command."""
    seconds = throwaway.settings.trial.check_seconds
    mounts = [layout.workspace_mount(throwaway.creature, writable=True)]
    deadline = Deadline(seconds + 60, host.stop)
    with CommandRunner(
        host.sandbox, throwaway.creature, throwaway.settings.sandbox, mounts, deadline
    ) as runner:
        try:
            result = runner.run(task.check, seconds)
        except (LineFault, OutOfTime):
            runner.require_not_lost()
            return False, "The check gave no result."
    return result.status == 0, result.output
