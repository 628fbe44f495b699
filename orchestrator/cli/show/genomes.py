"""Evaluations, generations and wakes' figures, as the operator reads them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.cli.show.dreams import quotes, row, show_change, show_refusal
from orchestrator.cli.terminal import hang, moment, say, table
from orchestrator.creator.evaluation_log import Evaluation
from orchestrator.text import count, dollars

if TYPE_CHECKING:
    from orchestrator.creator.lineage import Generation
    from orchestrator.creator.metrics import WakeRow
    from orchestrator.creator.probation import Rollback


def show_evaluations(evaluations: Sequence[Evaluation]) -> None:
    for done in evaluations:
        outcome = " ".join(filter(None, [done.outcome, done.proposal]))
        say()
        hang([], (done.title or "No result", "bold"))
        say((f"{moment(done.at)} · {outcome} · {dollars(done.cost_usd)}", "dim"))
        if done.question:
            row("you asked", done.question)
        hang(["  "], (done.diagnosis, "italic"), *quotes(done.evidence))
        for change in done.changes:
            show_change(change)
        for refusal in done.refused:
            show_refusal(refusal)
    if not evaluations:
        say("No evaluation yet. One follows every fifth dream, and `torpor evaluate` runs one now.")


def show_generations(generations: "Sequence[Generation]", wakes_left: int) -> None:
    present = [generation for generation in generations if not generation.rolled_back][-1]
    for generation in generations:
        state = f"\nRolled back. {generation.rolled_back}" * bool(generation.rolled_back)
        if generation is present:
            state = (
                "\nThe present one"
                + f", on probation for {count(wakes_left, 'more wake')}" * bool(wakes_left)
            )
        label = f"{generation.commit[:10]}  {moment(generation.at)}  "
        hang(
            [(label, "dim")],
            generation.title,
            (state, "yellow" if generation.rolled_back else "green"),
        )


def show_rollback(rollback: "Rollback") -> None:
    for generation in reversed(rollback.undone):
        row("took back", generation.title)
    row("now at", f"{rollback.to.title} ({rollback.to.commit[:10]}), from the next wake on")
    if rollback.saved_edits:
        row("note", f"Your uncommitted edits are on the branch {rollback.saved_edits}.")


def show_wakes(rows: "Sequence[WakeRow]") -> None:
    if not rows:
        return say("No wake has ended yet.")
    return table(
        ["CREATURE", "WAKE", "GENOME", "OUTCOME", "ACTIONS", "FAILED", "COST", "MODEL"],
        (
            [
                *(r.creature, str(r.wake), r.genome_commit[:8], r.outcome, str(r.actions)),
                *(str(r.failed_commands), dollars(r.cost_usd), r.model),
            ]
            for r in rows
        ),
    )
