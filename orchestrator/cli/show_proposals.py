"""Proposals, as the operator reviews them."""

from collections.abc import Sequence

from orchestrator.cli.terminal import hang, moment, say, table
from orchestrator.creator.proposals import Check, Proposal

_STATE_STYLES = {"pending": "bold yellow", "merged": "green", "failed": "red"}
_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def show_proposals(proposals: Sequence[Proposal]) -> None:
    if not proposals:
        return say("No proposals. The Creator may make one after every fifth dream.")
    return table(
        ["CREATURE", "ID", "STATE", "DATE", "TITLE"],
        (
            [p.creature, p.id, (p.state, _STATE_STYLES.get(p.state, "dim")), moment(p.at), p.title]
            for p in proposals
        ),
    )


def show_proposal(proposal: Proposal, diff: str) -> None:
    say()
    say((f"{proposal.creature} {proposal.id}: {proposal.title}", "bold"))
    commit = f" · commit {proposal.commit[:12]}" if proposal.commit else ""
    state = (proposal.state, _STATE_STYLES.get(proposal.state, ""))
    say(state, (f" · {moment(proposal.at)}{commit}", "dim"))
    if proposal.why:
        hang(["  "], proposal.why)
    say(("\nDiagnosis", "bold"), (" (the Creator's words)", "dim"))
    hang(["    "], (proposal.diagnosis, "italic"))
    say(("\nGate", "bold"))
    show_gate(proposal.gate, indent=2)
    for warning in proposal.warnings:
        hang([("  ! ", "bold yellow")], (warning, "yellow"))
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
