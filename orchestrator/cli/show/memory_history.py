"""The audit trail, as the operator reads it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.cli.show.dreams import TIER_STYLES, quotes, row, ruled, show_change, show_refusal
from orchestrator.cli.terminal import Piece, hang, moment, say
from orchestrator.memory.changes import Action
from orchestrator.memory.entries import Hold, Memory
from orchestrator.memory.operator_edits import EditResult
from orchestrator.text import brief, clip
from orchestrator.views.rulings import held_change, ruling_in_words

if TYPE_CHECKING:
    from orchestrator.views.memory_history import EntryHistory, Logged
    from orchestrator.views.pages import HeldPageChange


def show_edit(done: EditResult, name: str) -> None:
    retired = {change.id for change in done.changes if change.action == Action.RETIRED}
    for change in done.changes:
        if change.action != Action.RELEASED or change.id not in retired:
            show_change(change, with_evidence=False)
    for note in done.notes:
        row("note", note)
    if done.id:
        say((f"To take this back: torpor memory undo {name} {done.id}", "dim"))
    else:
        say("Nothing had to change.")


def show_log(log: "Sequence[Logged]") -> None:
    for record in log:
        undoes = f" · undoes {record.undoes}" if record.undoes else ""
        undone = f" · undone by {record.undone_by}" if record.undone_by else ""
        say((record.id, "bold blue"), (f"  {moment(record.at)}{undoes}", "dim"), (undone, "yellow"))
        for change in record.changes:
            show_change(change, with_evidence=False)
        for refusal in record.refused:
            show_refusal(refusal)
    if not log:
        say("There is no change to show.")


def show_entry_history(story: "EntryHistory") -> None:
    tier = "" if story.tier == story.id else f"{story.tier} "
    hang(
        [(f"{story.id} ", "bold"), (tier, TIER_STYLES.get(story.tier, ""))], clip(story.text, 4000)
    )
    say()
    row("is", _facts(story))
    if story.doubt:
        row("doubtful", story.doubt)
    if story.ruling:
        row("referee", ruling_in_words(story.ruling))
    for label, cited in (("evidence", story.evidence), ("confirmed", story.confirmations)):
        for quote in cited:
            source = f"\n{quote.event}, {quote.basis}, {moment(quote.at)}, {quote.source}"
            row(label, f'"{quote.quote}"', (source, "dim"))
    for sighting in story.sightings:
        label = "recalled" if sighting.recalled else "sighted"
        row(label, f"{moment(sighting.at)}, in {sighting.context}", *quotes(sighting.evidence))
    relatives = {
        "source": story.sources,
        "source of": story.source_of,
        "replaced": story.supersedes,
        "successor": story.superseded_by,
    }
    for label, found in relatives.items():
        for other in found:
            retired = " (retired)" if other.retired else ""
            row(label, f"{other.id} {brief(other.text, 500)}", (retired, "dim"))
    if check := story.check:
        when = f", {moment(check.at)}" if check.at else ""
        row("check", f"$ {check.command}", (f"\n{check.outcome}{when}", "dim"))
    if story.dream:
        row(f"dream {story.dream}", (story.reflection, "italic"))
    for command in story.commands:
        row("ran", f"$ {command.command}", (f"  {command.event}\n{command.output}", "dim"))
    _show_history(story)


def _facts(story: "EntryHistory") -> str:
    facts = [story.state, story.basis]
    if story.confidence:
        facts.append(f"confidence {story.confidence:g}")
    if story.tier == "rule":
        facts.append(f"helped {story.helped}, broken {story.broken}")
    if story.pinned:
        facts.append("pinned")
    return ", ".join(filter(None, facts))


def _show_history(story: "EntryHistory") -> None:
    say(("\nHistory", "bold"), "" if story.history else "\n  As it was at birth.")
    for record in story.history:
        label: list[Piece] = [(f"  {moment(record.at)}  ", "dim"), f"{record.id:<14} "]
        undone = f" (undone by {record.undone_by})" if record.undone_by else ""
        for change in record.changes:
            what: str = change.action
            if change.id != story.id:
                what += f" {change.id}"
            elif change.text != story.text:
                what += f' as "{brief(change.text, 200)}"'
            reason = f". {change.reason}" if change.reason else ""
            # The entry's own ruling stands above, so only later ones are shown here.
            later = change.ruling if change.ruling != story.ruling else None
            hang(label, what, (reason, "dim"), (undone, "yellow"), *ruled(later, reason))


def show_held(
    held: Sequence[Hold],
    name: str,
    memory: Memory | None = None,
    pages: "Sequence[HeldPageChange]" = (),
) -> None:
    """Shows held changes. Given the `memory`, it also shows what each would replace."""
    for hold in held:
        change = held_change(hold, memory)
        hang(
            [(f"  {hold.entry_id:<8}", "cyan")],
            (f"{change.action}: ", "bold"),
            change.text,
            *(f"\n{label}: {text.strip()}" for label, text in change.details.items()),
            (f"\nThe {hold.by} of {moment(hold.at)}: {hold.reason}", "dim"),
            *quotes(hold.evidence),
            *ruled(hold.ruling, hold.reason),
        )
    for page in pages:
        say((f"  {page.id}", "cyan"), (f"  {page.action} page", "bold"))
        hang([" " * 10], page.text, (f"\nThe {page.by} of {moment(page.at)}: {page.reason}", "dim"))
    if not (held or pages):
        say("No change waits for you.")
        return
    say(
        "\nMemory stays as it is until you decide. Name some by id, or none for all:\n"
        f"  torpor memory accept {name}     carries them out\n"
        f"  torpor memory decline {name}    turns them down"
    )
