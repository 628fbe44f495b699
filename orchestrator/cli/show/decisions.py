"""Decisions and permissions, as the operator reads them."""

from collections.abc import Sequence

from orchestrator.cli.terminal import Piece, hang, moment, say, table
from orchestrator.decisions.decision import Decision, DecisionResult, Detail
from orchestrator.text import brief, clip
from orchestrator.tools.permissions import ToolPermission

PERMISSION_STYLES = {"allow": "green", "ask": "yellow", "deny": "red"}
_QUOTED = ("  │ ", "dim")


def show_decisions(decisions: Sequence[Decision]) -> None:
    if not decisions:
        say("Nothing waits for a decision.")
        return
    for decision in decisions:
        say((decision.id, "cyan"), "  ", (decision.title, "bold"))
        say(_QUOTED, brief(decision.details[0].text, 200))
    say(("\nTo read one in full and decide: torpor decide ID", "dim"))


def show_decision(decision: Decision) -> None:
    say((decision.title, "bold"))
    say((f"{decision.id} · {moment(decision.at)}", "dim"))
    for detail in decision.details:
        _show_detail(detail)
    if decision.diff:
        from orchestrator.cli.show.proposals import show_diff

        show_diff(decision.diff)
    if decision.answers:
        say(("\nChoices", "bold"), (" (the creature's words)", "dim"))
        for choice in decision.answers:
            hang([(f"  {choice.key}  ", "cyan")], choice.label)
    say()


def _show_detail(detail: Detail) -> None:
    """Every quoted line stands behind a bar, so that none can pass for Torpor's own."""
    whose = f" ({detail.whose})" if detail.whose else ""
    style = "bold yellow" if detail.heading.startswith("Warning") else "bold"
    say((f"\n{detail.heading}", style), (whose, "dim"))
    for line in detail.text.split("\n"):
        hang(["  " if detail.source == "torpor" else _QUOTED], line or " ")


def show_result(result: DecisionResult) -> None:
    say(result.message)
    for line in clip(result.output, 2000).splitlines():
        hang([_QUOTED], line or " ")


def show_permissions(rows: Sequence[ToolPermission]) -> None:
    table(["NAME", "PERMISSION", "FROM"], map(_permission_cells, rows))


def _permission_cells(row: ToolPermission) -> list[Piece]:
    source = row.source if row.tool else f"{row.source}, but it has no such tool"
    return [row.name, (row.value, PERMISSION_STYLES[row.value]), source]
