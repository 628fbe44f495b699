"""A dream, as the operator reads it."""

from collections.abc import Sequence

from orchestrator.cli.terminal import Piece, hang, moment, say
from orchestrator.dreaming.record import DreamRecord
from orchestrator.home.events import Event, Kind
from orchestrator.memory.entries import Citation
from orchestrator.text import brief, dollars

TIER_STYLES = {"RED": "bold red", "YLW": "yellow", "GRN": "green", "rule": "cyan"}
_STYLES = {
    "confirmed": "green",
    "refuted": "bold red",
    "unchecked": "yellow",
    "kept": "green",
    "retired": "yellow",
    "held": "bold yellow",
    "refused": "red",
    "failed": "bold red",
}
_WIDTH = 13


def _row(label: str, *pieces: Piece) -> None:
    hang([(f"  {label}".ljust(_WIDTH), _STYLES.get(label, "dim"))], *pieces)


def quotes(evidence: Sequence[Citation]) -> list[Piece]:
    return [(f'\n{c.event}, {c.basis}: "{brief(c.quote, 200)}"', "dim") for c in evidence]


def show_dream(dream: DreamRecord, terse: bool = False) -> None:
    wakes = f"wake {dream.wakes[0]}" + f" to {dream.wakes[-1]}" * (len(dream.wakes) > 1)
    about = f"  {moment(dream.at)} · {wakes} · {dream.outcome} · {dollars(dream.cost_usd)}"
    say()
    say((f"Dream {dream.number}", "bold blue"), (about, "dim"))
    if dream.error:
        _row("failed", f"{dream.error} Memory is as it was, and the next dream tries again.")
    else:
        hang(["  "], (dream.reflection, "italic"))
    for command in dream.commands:
        output = "" if terse else f"\n{command.output}"
        _row("ran", f"$ {command.command}", (f"  {command.event}{output}", "dim"))
    for verdict in dream.verdicts:
        label = "unchecked" if verdict.verdict == "could_not_check" else verdict.verdict
        note = f"\n{verdict.note}" if verdict.note else ""
        _row(label, f'"{verdict.claim}"', (note, "dim"), *quotes(verdict.evidence))
    for change in dream.changes:
        tier = (change.tier, TIER_STYLES[change.tier])
        reason = (f"\n{change.reason}" if change.reason else "", "dim")
        action = "still true" if change.action == "confirmed" else change.action
        evidence = [] if change.reason.startswith("Superseded") else quotes(change.evidence)
        _row(action, tier, f" {change.id} {change.text}", reason, *evidence)
    for dismissal in dream.dismissed:
        _row("dismissed", f"your message {dismissal.event}", (f"\n{dismissal.reason}", "dim"))
    for refusal in dream.refused:
        _row("refused", f"{refusal.tool} {refusal.text}", (f"\n{refusal.reason}", "dim"))
    if dream.briefing and not terse:
        _row("briefing", dream.briefing)


def show_dreaming(event: Event) -> None:
    """A sign of life from a dream that is under way."""
    if event.kind == Kind.DREAM_STARTED:
        say()
        say((f"Dream {event.data['number']} has begun…", "dim"))
    elif event.kind == Kind.ACTION and event.tool == "bash":
        hang(["  "], (brief(event.request, 160), "dim"))
    elif event.kind == Kind.RETRY:
        hang(["  "], (f"The model call failed: {event.text}", "yellow"))
