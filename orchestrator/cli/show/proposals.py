"""Proposals, as the operator reviews them."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.cli.terminal import Piece, hang, moment, say, table
from orchestrator.creator.proposals import Check, Proposal, Trial
from orchestrator.text import dollars, visible

if TYPE_CHECKING:
    from orchestrator.actions.review import Review

_STATE_STYLES = {"pending": "bold yellow", "merged": "green", "failed": "red", "rolled_back": "red"}
_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def show_proposals(proposals: Sequence[Proposal]) -> None:
    if not proposals:
        return say("No proposals. The Creator may make one after every fifth dream.")
    return table(
        ["CREATURE", "ID", "STATE", "DATE", "TITLE"],
        (
            [
                p.creature,
                p.id,
                (_state(p), _STATE_STYLES.get(p.state, "dim")),
                moment(p.at),
                p.title,
            ]
            for p in proposals
        ),
    )


def show_proposal(review: "Review") -> None:
    proposal, evidence = review.proposal, review.evidence
    say()
    say((f"{proposal.creature} {proposal.id}: {proposal.title}", "bold"))
    facts = [moment(proposal.at), proposal.commit and f"commit {proposal.commit[:12]}"]
    facts.append(proposal.revises and f"your edit of {proposal.revises}")
    state = (_state(proposal), _STATE_STYLES.get(proposal.state, ""))
    say(state, ("".join(f" · {fact}" for fact in facts if fact), "dim"))
    for remark in filter(None, [proposal.why, review.hindrance]):
        hang(["  "], remark)
    say(("\nDiagnosis", "bold"), (" (the Creator's words)" * (not proposal.upstream), "dim"))
    hang(["    "], (proposal.diagnosis, "italic"))
    if not proposal.upstream:
        say(
            ("\nEvidence", "bold"),
            (" (each quote was found in the journal)" * bool(evidence), "dim"),
        )
        for quote in evidence:
            basis = "a model's own words" if quote.basis == "claimed" else quote.basis
            source = (f"\n{basis}, {quote.source}", "dim")
            hang([(f"  {quote.event:<7}", "cyan")], f'"{quote.quote}"', source)
        if not evidence:
            _warn("It quotes no event, so nothing in the diagnosis is checked.")
    say(("\nGate", "bold"))
    show_gate(proposal.gate, indent=2)
    for warning in proposal.warnings:
        _warn(warning)
    say(("\nTrial", "bold"))
    if proposal.trial:
        show_trial(proposal.trial)
        if review.trial_is_old:
            _warn("The genome has changed since this trial, so neither side is what would run now.")
    else:
        how = f" To run one: torpor trial {proposal.creature} {proposal.id}"
        say((f"  None.{how * (proposal.state == 'pending')}", "dim"))
    show_diff(review.diff)


def _state(proposal: Proposal) -> str:
    return "sent back" if proposal.sent_back else proposal.state.replace("_", " ")


def _warn(text: str) -> None:
    hang([("  ! ", "bold yellow")], (text, "yellow"))


def show_trial(trial: Trial) -> None:
    rows: list[list[Piece]] = []
    for task in trial.tasks:
        for label, side, tally in (
            (task.task, "present", task.present),
            ("", "patched", task.patched),
        ):
            counts = [f"{tally.successes} of {task.runs}", str(tally.crashes), str(tally.steps)]
            rows.append([f"  {label}", side, *counts, dollars(tally.cost_usd)])
    table(["  TASK", "GENOME", "SUCCESSES", "CRASHES", "STEPS", "COST"], rows)
    note = f"Totals, with {trial.model}. A few runs can show a breakage, not a small gain."
    hang(["  "], (f"{note} It cost {dollars(trial.cost_usd)}.", "dim"))
    if trial.stopped:
        _warn(f"It stopped early. {trial.stopped}")


def print_patch(diff: str) -> None:
    """Byte for byte into a pipe or a file, and with hidden characters spelled out on a terminal."""
    sys.stdout.buffer.write((visible(diff) if sys.stdout.isatty() else diff).encode())


def show_diff(diff: str) -> None:
    in_header = False
    for line in diff.split("\n"):  # Not splitlines: a form feed in a line must not start another.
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
