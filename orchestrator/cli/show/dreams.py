"""A dream, as the operator reads it."""

from collections.abc import Sequence

from orchestrator.cli.terminal import Piece, hang, moment, say
from orchestrator.dreaming.dream_log import DreamRecord, MessageOutcome
from orchestrator.journal.events import Event, Kind
from orchestrator.journal.payloads import DreamStarted
from orchestrator.memory.changes import Action, Changed, Refusal
from orchestrator.memory.entries import Basis, Citation, Ruling
from orchestrator.text import brief, clip, dollars
from orchestrator.views.rulings import hearing_in_words, rules_left_standing, ruling_in_words

TIER_STYLES = {"RED": "bold red", "YLW": "yellow", "GRN": "green", "rule": "cyan", "skill": "cyan"}
_STYLES = {
    "confirmed": "green",
    "refuted": "bold red",
    "unchecked": "yellow",
    "kept": "green",
    "retired": "yellow",
    "held": "bold yellow",
    "refused": "red",
    "dropped": "red",
    "doubted": "bold red",
    "doubtful": "bold red",
    "broken": "red",
    "restored": "green",
    "ready": "green",
    "failed": "bold red",
}
_WIDTH = 13


def row(label: str, *pieces: Piece) -> None:
    hang([(f"  {label}".ljust(_WIDTH), _STYLES.get(label, "dim"))], *pieces)


def quotes(evidence: Sequence[Citation]) -> list[Piece]:
    return [
        (f'\n{cited.event}, {cited.basis}: "{brief(cited.quote, 200)}"', "dim")
        for cited in evidence
    ]


def ruled(ruling: Ruling | None, beside: str = "") -> list[Piece]:
    words = ruling_in_words(ruling, beside)
    return [(f"\n{words}", "dim")] if words else []


def show_dream(dream: DreamRecord, terse: bool = False) -> None:
    wakes = f"wake {dream.wakes[0]}"
    if len(dream.wakes) > 1:
        wakes += f" to {dream.wakes[-1]}"
    about = f"  {moment(dream.at)} · {wakes} · {dream.outcome} · {dollars(dream.cost_usd)}"
    say()
    say((f"Dream {dream.number}", "bold blue"), (about, "dim"))
    if dream.error:
        row("failed", f"{dream.error} Memory is as it was, and the next dream tries again.")
    else:
        hang(["  "], (dream.reflection, "italic"))
    for command in dream.commands:
        output = "" if terse else f"\n{command.output}"
        row("ran", f"$ {command.command}", (f"  {command.event}{output}", "dim"))
    for verdict in dream.verdicts:
        label = "unchecked" if verdict.verdict == "could_not_check" else verdict.verdict
        note = f"\n{verdict.note}" if verdict.note else ""
        grounds = [*quotes(verdict.evidence), *ruled(verdict.ruling, note)]
        row(label, f'"{verdict.claim}"', (note, "dim"), *grounds)
    show_changes(dream.changes)
    for item in rules_left_standing(dream):
        row("its rule", clip(item.text, 1200), *ruled(item.ruling))
    if not terse:
        for message in dream.messages:
            _show_message(message)
    for dismissal in dream.dismissed:
        row("dismissed", f"your message {dismissal.event}", (f"\n{dismissal.reason}", "dim"))
    for refusal in dream.refused:
        show_refusal(refusal)
    if hearing := hearing_in_words(dream):
        row("referee", hearing)
    if dream.briefing and not terse:
        row("briefing", dream.briefing)


def _show_message(message: MessageOutcome) -> None:
    """Shows what became of each part of one of the operator's messages."""
    parts: list[Piece] = [
        (f'\n{", ".join(part.cited_by) or "not kept"}: "{brief(part.text, 200)}"', "dim")
        for part in message.parts
    ]
    row("message", f"{message.event} {'is closed' if message.closed else 'stays open'}", *parts)


def show_changes(changes: Sequence[Changed]) -> None:
    """Shows changes with their evidence. What retired one entry and kept another is shown once."""
    kept_on = [change.evidence for change in changes if change.action == Action.KEPT]
    for change in changes:
        is_a_retirement = change.action in (Action.RETIRED, Action.HELD)
        show_change(change, with_evidence=not (is_a_retirement and change.evidence in kept_on))


def show_change(change: Changed, with_evidence: bool = True) -> None:
    pieces: list[Piece] = []
    if change.tier not in ("", change.id):
        pieces.append((f"{change.tier} ", TIER_STYLES.get(change.tier, "")))
    pieces.append(f"{change.id} {clip(change.text, 1200)}")
    if change.basis in (Basis.RECURRING, Basis.INFERRED):
        pieces.append((f" ({change.basis})", "dim"))
    if change.reason:
        pieces.append((f"\n{change.reason}", "dim"))
    if with_evidence:
        pieces += [*quotes(change.evidence), *ruled(change.ruling, change.reason)]
    row("still true" if change.action == Action.CONFIRMED else change.action, *pieces)


def show_refusal(refusal: Refusal, label: str = "refused") -> None:
    row(label, f"{refusal.tool} {refusal.text}", (f"\n{refusal.reason}", "dim"))


def show_dreaming(event: Event) -> None:
    """Shows a sign of life from a dream that is under way."""
    if event.kind == Kind.DREAM_STARTED:
        say()
        say((f"Dream {event.payload(DreamStarted)['number']} has begun…", "dim"))
    elif event.kind == Kind.ACTION and event.tool == "bash":
        hang(["  "], (brief(event.request, 160), "dim"))
    elif event.kind == Kind.RETRY:
        hang(["  "], (f"The model call failed: {event.text}", "yellow"))
