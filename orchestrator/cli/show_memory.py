"""Memory and what recall finds, as the operator reads them."""

from collections.abc import Sequence
from typing import Any

from orchestrator.cli.show_dreams import TIER_STYLES, quotes
from orchestrator.cli.terminal import Piece, hang, say
from orchestrator.home.history import Author
from orchestrator.memory.entries import Memory, Observation, Tier
from orchestrator.memory.recall import Hit
from orchestrator.text import count


def observation_json(entry: Observation) -> dict[str, Any]:
    return {**entry.model_dump(mode="json"), "basis": entry.basis}


def show_memory(memory: Memory) -> None:
    purpose = memory.purpose
    say(("Purpose", "bold"))
    hang([("  yours     ", "dim")], purpose.operator_text)
    if purpose.author != Author.OPERATOR:
        hang([("  its own   ", "dim")], purpose.text)
    say(("\nRules", "bold"), "" if memory.rules else "\n  None yet.")
    for rule in memory.rules.values():
        about = (f"\nset by the {rule.author}, {rule.at.date()}", "dim")
        evidence = [] if rule.author == Author.OPERATOR else quotes(rule.evidence)
        hang([(f"  {rule.id:<10}", "cyan")], rule.text, about, *evidence)
    say(("\nObservations", "bold"), "" if memory.observations else "\n  None yet.")
    for entry in sorted(memory.observations.values(), key=lambda e: list(Tier).index(e.tier)):
        by_hand = entry.author == Author.OPERATOR
        origin = "written by you" if by_hand else f"dream {entry.dream}"
        about = (f"\n{origin}, {entry.at.date()}{', pinned' * entry.pinned}", "dim")
        label: list[Piece] = [f"  {entry.id:<6}", (f"{entry.tier} ", TIER_STYLES[entry.tier])]
        hang(label, entry.text, about, *([] if by_hand else quotes(entry.evidence)))
    if memory.candidates:
        say(
            (
                f"\nNot in memory, for lack of evidence: {count(len(memory.candidates), 'claim')}.",
                "dim",
            )
        )


def show_hits(hits: Sequence[Hit]) -> None:
    for hit in hits:
        retired = (f" · retired: {hit.retired}" if hit.retired else "", "yellow")
        hang(
            [(f"{hit.id:<8}", "cyan")],
            (f"{hit.date} · {hit.kind}", "dim"),
            retired,
            f"\n{hit.text}",
        )
    if not hits:
        say("Nothing found.")
