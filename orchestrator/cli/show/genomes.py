"""Evaluations, generations and wakes' figures, as the operator reads them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.cli.show.dreams import quotes, row, show_changes, show_refusal
from orchestrator.cli.terminal import hang, moment, say, table
from orchestrator.creator.evaluation_log import Evaluation
from orchestrator.text import count, dollars

if TYPE_CHECKING:
    from orchestrator.creator.lineage import Generation
    from orchestrator.creator.metrics import WakeRow
    from orchestrator.creator.probation import Rollback


def show_evaluations(evaluations: Sequence[Evaluation]) -> None:
    for evaluation in evaluations:
        outcome = " ".join(filter(None, [evaluation.outcome, evaluation.proposal]))
        say()
        hang([], (evaluation.title or "No result", "bold"))
        say((f"{moment(evaluation.at)} · {outcome} · {dollars(evaluation.cost_usd)}", "dim"))
        if evaluation.question:
            row("you asked", evaluation.question)
        hang(["  "], (evaluation.diagnosis, "italic"), *quotes(evaluation.evidence))
        show_changes(evaluation.changes)
        for refusal in evaluation.refused:
            show_refusal(refusal)
    if not evaluations:
        say("No evaluation yet. One follows every fifth dream, and `torpor evaluate` runs one now.")


def show_generations(generations: "Sequence[Generation]", wakes_left: int) -> None:
    present = [generation for generation in generations if not generation.rolled_back][-1]
    for generation in generations:
        state = ""
        if generation.rolled_back:
            state = f"\nRolled back. {generation.rolled_back}"
        elif generation is present:
            state = "\nThe present one"
            if wakes_left:
                state += f", on probation for {count(wakes_left, 'more wake')}"
        label = f"{generation.commit[:10]}  {moment(generation.at)}  "
        hang(
            [(label, "dim")],
            generation.title,
            (state, "yellow" if generation.rolled_back else "green"),
            *(f"\n{line}" for line in (generation.effect.lines() if generation.effect else [])),
        )


def show_rollback(rollback: "Rollback") -> None:
    for generation in reversed(rollback.undone):
        row("took back", generation.title)
    row("now at", f"{rollback.to.title} ({rollback.to.commit[:10]}), from the next wake on")
    if rollback.saved_edits:
        row("note", f"Your uncommitted edits are on the branch {rollback.saved_edits}.")


def show_wakes(rows: "Sequence[WakeRow]") -> None:
    if not rows:
        say("No wake has ended yet.")
        return
    headings = ["CREATURE", "WAKE", "GENOME", "OUTCOME", "ACTIONS", "FAILED", "COST", "MODEL"]
    table(headings, map(_wake_cells, rows))


def _wake_cells(wake: "WakeRow") -> list[str]:
    return [
        wake.creature,
        str(wake.wake),
        wake.genome_commit[:8],
        wake.outcome,
        str(wake.actions),
        str(wake.failed_commands),
        dollars(wake.cost_usd),
        wake.model,
    ]
