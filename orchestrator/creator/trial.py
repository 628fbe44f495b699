"""Runs the present and the patched genome on the same tasks. It counts, and judges nothing."""

import os
from dataclasses import dataclass
from itertools import product
from typing import cast

from orchestrator.clock import Deadline, OutOfTime, Stopped
from orchestrator.creator.patch import Files
from orchestrator.creator.proposals import Proposal, TaskResult, Trial, TrialScore, patch_of
from orchestrator.creator.tasks import Task
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file
from orchestrator.host import GENOME, Host, Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import TrialData, TrialEnded, WakeEnded
from orchestrator.model.budget import BudgetReached, TrialBudget
from orchestrator.model.faults import ModelFailed
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Progress, workspace_owner
from orchestrator.settings.schema import Settings
from orchestrator.text import brief, count, last_lines
from orchestrator.waking.ending import Outcome
from orchestrator.waking.wake import wake


@dataclass(frozen=True)
class TrialPlan:
    tasks: list[Task]
    runs: int
    budget_usd: float


def run_trial(host: Host, proposal: Proposal, plan: TrialPlan, progress: Progress) -> Trial:
    """Only counts go on record, because the creature and the Creator can read the journal."""
    records, history = host.records, host.records.history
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
    )
    try:
        for number, (place, task) in product(range(1, plan.runs + 1), enumerate(plan.tasks)):
            pair = {}
            # They take turns to go first, since the second may find the prompt cache warm.
            for side in sorted(genomes, reverse=bool((number + place) % 2)):
                pair[side], remark = _run(host, task, genomes[side], budget)
                progress(f"{task.name}, run {number}, {side}: {remark}")
            # Only whole pairs count, so both sides have the same runs.
            results[task.name].runs += 1
            for side, tally in pair.items():
                total = getattr(results[task.name], side)
                for name, value in tally:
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


def _run(host: Host, task: Task, genome: Files, budget: TrialBudget) -> tuple[TrialScore, str]:
    records, spent = host.records, budget.spent
    if host.is_winding_down():
        raise Stopped
    stage, settings = (
        ThrowawayCreatures(records.creature, host.sandbox, records.clock),
        _limits(records.settings),
    )
    with stage.stand_in("trial", task.purpose, genome, settings) as double:
        double.budget = budget
        _lay_out(double, task)
        ending = wake(Host(double, host.sandbox, host.endpoint, host.stop), "")
        if ending.error:
            raise ending.error
        ended = double.journal.last(WakeEnded)
        assert ended
        passed, output = _check(host, double, task)
    crashed, steps = ending.outcome == Outcome.CRASHED, ended.data["actions"]
    tally = TrialScore(
        successes=int(passed), crashes=int(crashed), steps=steps, cost_usd=budget.spent - spent
    )
    remark = f"{'passed' if passed else 'failed'} after {count(steps, 'step')}. {ending.detail} "
    return tally, brief(remark + last_lines(output) * (not passed), 300)


def _limits(settings: Settings) -> Settings:
    most = settings.trial.actions
    limits = {"sleep_at": most, "warn_at": most * 3 // 4 or 1, "max_turns": None}
    wake_settings = settings.wake.model_copy(
        update={**limits, "max_minutes": settings.trial.max_minutes}
    )
    return settings.model_copy(update={"wake": wake_settings, "schedule": Settings().schedule})


def _lay_out(double: Records, task: Task) -> None:
    """Nothing has run in this workspace yet, so the host may still write there."""
    workspace = double.creature.workspace
    for name, data in task.files.items():
        write_file(workspace / name, data, 0o755 if name in task.executable else 0o644)
    for path in workspace.rglob("*"):
        os.chown(path, *workspace_owner())


def _check(host: Host, double: Records, task: Task) -> tuple[bool, str]:
    """In a sandbox of its own, after the wake's is gone: the genome never sees the command."""
    seconds, mounts = (
        double.settings.trial.check_seconds,
        [layout.workspace(double.creature, writable=True)],
    )
    deadline = Deadline(seconds + 60, host.stop)
    with CommandRunner(
        host.sandbox, double.creature, double.settings.sandbox, mounts, deadline
    ) as bench:
        try:
            result = bench.run(task.check, seconds)
        except (LineFault, OutOfTime):
            host.sandbox.require_running()
            return False, "The check gave no result."
    return result.status == 0, result.output
