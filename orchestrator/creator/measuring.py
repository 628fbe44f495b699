"""Tells whether a patch helps: by the Creator's own task, and by the wakes around its merge."""

from collections.abc import Sequence
from itertools import islice, takewhile
from statistics import mean
from typing import get_args

from orchestrator.creator.effect import FEWEST_WAKES, Effect, Figure, Movement
from orchestrator.creator.metrics import FORCED, WINDOW, WakeRow, wakes_after
from orchestrator.creator.proposals import Proposal, ProposalState
from orchestrator.host import GENOME, Records
from orchestrator.journal.events import Event
from orchestrator.journal.payloads import GenomeChanged, WakeStarted
from orchestrator.waking.ending import Outcome


def effect_of(records: Records, proposal: Proposal) -> Effect | None:
    """Gives None for a proposal that was never merged.

    Each side has only the wakes of one genome, so that no other change is counted as this one's.
    """
    merged = proposal.generation
    if merged is None:
        return None
    journal = records.journal
    previous = journal.tail(1, GenomeChanged, before=merged)
    following = next(journal.since(merged, GenomeChanged), None)
    earlier = journal.tail(WINDOW, WakeStarted, before=merged)
    later = islice(journal.since(merged, WakeStarted), WINDOW)
    before = _rows(records, [wake for wake in earlier if not previous or wake.id > previous[0].id])
    after = _rows(records, [wake for wake in later if not following or wake.id < following.id])
    movements = []
    if before and len(after) >= FEWEST_WAKES:
        for figure in proposal.aims or get_args(Figure):
            movements.append(Movement(figure, _average(before, figure), _average(after, figure)))
    return Effect(proposal.aims, len(before), len(after), movements)


def own_task_remark(records: Records, proposal: Proposal) -> str:
    """Says in a sentence what the counts of the Creator's own task show, if it has one."""
    trial = proposal.own_trial
    is_pending = proposal.state == ProposalState.PENDING
    if not proposal.own_task:
        return ""
    if not (trial and any(task.runs for task in trial.tasks)):
        command = f" To run it: torpor trial {proposal.creature} {proposal.id} --own-task"
        return f"It has not been run.{command if is_pending else ''}"
    task = trial.tasks[0]
    if is_pending and trial.against != records.history.version(GENOME):
        return "The genome has changed since it was run."
    if task.present.successes == task.runs:
        return "The present genome passed every run, so it did not reproduce the failure."
    if task.patched.successes <= task.present.successes:
        return "The patched genome did no better."
    return "The patched genome did better. Judge whether the task and its check are fair."


def _rows(records: Records, starts: Sequence[Event]) -> list[WakeRow]:
    """Leaves out the wakes that an outage, the budget or the operator cut short."""
    if not starts:
        return []
    rows = (row for row, _ in wakes_after(records, starts[0].id - 1))
    own = (Outcome.SLEPT, Outcome.CRASHED, *FORCED)
    wanted = takewhile(lambda row: row.wake <= starts[-1].wake, rows)
    return [row for row in wanted if row.outcome in own]


def _average(rows: Sequence[WakeRow], figure: Figure) -> float:
    def value(row: WakeRow) -> float:
        if figure == "forced_sleeps":
            return row.outcome in FORCED
        if figure == "crashes":
            return row.outcome == Outcome.CRASHED
        return float(getattr(row, figure))

    return round(float(mean(map(value, rows))), 6)
