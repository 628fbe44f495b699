"""Proposals, as the operator reviews them."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.cli.terminal import Piece, hang, moment, say, table
from orchestrator.creator.effect import figure_name
from orchestrator.creator.proposals import Check, Proposal, Reading, Trial
from orchestrator.home.history import Author
from orchestrator.text import dollars, fold, visible

if TYPE_CHECKING:
    from orchestrator.actions.review import Review

_STATE_STYLES = {"pending": "bold yellow", "merged": "green", "failed": "red", "rolled_back": "red"}
_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def show_proposals(proposals: Sequence[Proposal]) -> None:
    if not proposals:
        say("No proposals. The Creator may make one after every fifth dream.")
        return
    table(["CREATURE", "ID", "STATE", "DATE", "TITLE"], map(_proposal_cells, proposals))


def _proposal_cells(proposal: Proposal) -> list[Piece]:
    state = (_state(proposal), _STATE_STYLES.get(proposal.state, "dim"))
    return [proposal.creature, proposal.id, state, moment(proposal.at), proposal.title]


def show_proposal(review: "Review") -> None:
    proposal = review.proposal
    _show_heading(proposal)
    for remark in filter(None, [proposal.why, review.hindrance]):
        hang(["  "], remark)
    whose = "" if proposal.upstream else " (the Creator's words)"
    say(("\nDiagnosis", "bold"), (whose, "dim"))
    hang(["    "], (proposal.diagnosis, "italic"))
    if not proposal.upstream:
        _show_evidence(review)
    say(("\nGate", "bold"))
    show_gate(proposal.gate, indent=2)
    for warning in proposal.warnings:
        _warn(warning)
    if proposal.author == Author.CREATOR and proposal.state != "failed":
        _show_reading(proposal.reading)
    _show_own_task(review)
    say(("\nTrial", "bold"))
    if proposal.trial:
        show_trial(proposal.trial)
        if review.trial_is_old:
            _warn("The genome has changed since this trial, so neither side is what would run now.")
    else:
        text = "  None."
        if proposal.state == "pending":
            text += f" To run one: torpor trial {proposal.creature} {proposal.id}"
        say((text, "dim"))
    if review.effect:
        say(("\nSince the merge", "bold"), (" (the work and the memory changed too)", "dim"))
        for line in review.effect.lines():
            hang(["  "], line)
    elif proposal.aims:
        say(("\nAims", "bold"), (" (measured after a merge)", "dim"))
        hang(["  "], f"To lower: {', '.join(map(figure_name, proposal.aims))}.")
    show_diff(review.diff)


def _show_own_task(review: "Review") -> None:
    proposal = review.proposal
    if not proposal.own_task:
        return
    say(("\nThe Creator's own task", "bold"), (" (it wrote the check too)", "dim"))
    for heading, text in proposal.own_task.parts():
        hang(["  "], (fold(heading), "dim"))
        for line in text.removesuffix("\n").split("\n"):
            hang(["    > "], line)
    if proposal.own_trial:
        show_trial(proposal.own_trial)
    hang(["  "], review.own_task_remark)


def _show_heading(proposal: Proposal) -> None:
    say()
    say((f"{proposal.creature} {proposal.id}: {proposal.title}", "bold"))
    facts = f" · {moment(proposal.at)}"
    if proposal.commit:
        facts += f" · commit {proposal.commit[:12]}"
    if proposal.revises:
        facts += f" · your edit of {proposal.revises}"
    say((_state(proposal), _STATE_STYLES.get(proposal.state, "")), (facts, "dim"))


def _show_evidence(review: "Review") -> None:
    if not review.evidence:
        say(("\nEvidence", "bold"))
        _warn("It quotes no event, so nothing in the diagnosis is checked.")
        return
    say(("\nEvidence", "bold"), (" (each quote was found in the journal)", "dim"))
    for quote in review.evidence:
        basis = "a model's own words" if quote.basis == "claimed" else quote.basis
        source = (f"\n{basis}, {quote.source}", "dim")
        hang([(f"  {quote.event:<7}", "cyan")], f'"{quote.quote}"', source)


def _show_reading(reading: Reading | None) -> None:
    say(("\nSecond reader", "bold"), (" (a model that sees only the diff and diagnosis)", "dim"))
    if reading is None:
        _warn("It has not read this patch.")
    elif reading.outcome == "unread":
        later = " It will be asked again." if reading.will_retry else ""
        _warn(f"It could not read this patch. {reading.summary}{later}")
    else:
        hang(["    "], (reading.summary, "italic"))
        for finding in reading.unmentioned:
            _warn(f"Not in the diagnosis: {finding}")
        if not reading.unmentioned:
            say(("  It found nothing that the diagnosis leaves out.", "dim"))


def _state(proposal: Proposal) -> str:
    return "sent back" if proposal.sent_back else proposal.state.replace("_", " ")


def _warn(text: str) -> None:
    hang([("  ! ", "bold yellow")], (text, "yellow"))


def show_trial(trial: Trial) -> None:
    rows: list[list[Piece]] = []
    for task in trial.tasks:
        for label, side, score in (
            (task.task, "present", task.present),
            ("", "patched", task.patched),
        ):
            counts = [f"{score.successes} of {task.runs}", str(score.crashes), str(score.steps)]
            rows.append([f"  {label}", side, *counts, dollars(score.cost_usd)])
    table(["  TASK", "GENOME", "SUCCESSES", "CRASHES", "STEPS", "COST"], rows)
    note = f"{trial.conditions()} A few runs can show a breakage, not a small gain."
    hang(["  "], (f"{note} It cost {dollars(trial.cost_usd)}.", "dim"))
    if trial.stopped:
        _warn(f"It stopped early. {trial.stopped}")


def print_patch(diff: str) -> None:
    """Prints a patch byte for byte, except that a terminal gets hidden characters spelled out."""
    sys.stdout.buffer.write((visible(diff) if sys.stdout.isatty() else diff).encode())


def show_diff(diff: str) -> None:
    in_header = False
    for line in diff.split("\n"):  # With splitlines, a form feed would start a new line.
        if line.startswith("diff --git"):
            in_header = True
            say()
        elif line.startswith("@@"):
            in_header = False
        say((line, "bold" if in_header else _LINE_STYLES.get(line[:1], "")))


def show_gate(checks: Sequence[Check], indent: int) -> None:
    for check in checks:
        mark = ("passed", "green") if check.passed else ("FAILED", "bold red")
        hang([" " * indent, mark, f"  {check.name:<11}"], (check.detail or " ", "dim"))
