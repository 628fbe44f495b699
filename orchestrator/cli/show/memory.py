"""Memory and what recall finds, as the operator reads them."""

from collections.abc import Sequence

from orchestrator.cli.show.dreams import TIER_STYLES, quotes
from orchestrator.cli.terminal import Piece, hang, say
from orchestrator.home.history import Author
from orchestrator.memory.entries import Entry, Memory, Tier
from orchestrator.memory.recall import Hit
from orchestrator.memory.render import record
from orchestrator.text import count


def show_memory(memory: Memory, name: str) -> None:
    purpose = memory.purpose
    say(("Purpose", "bold"))
    hang([("  yours     ", "dim")], purpose.operator_text)
    if purpose.author != Author.OPERATOR:
        hang([("  its own   ", "dim")], purpose.text)
    say(("\nRules", "bold"), "" if memory.rules else "\n  None yet.")
    for rule in memory.rules.values():
        hang([(f"  {rule.id:<10}", "cyan")], rule.text, *_about(rule, record(rule)))
    say(("\nObservations", "bold"), "" if memory.observations else "\n  None yet.")
    for entry in sorted(memory.observations.values(), key=lambda e: list(Tier).index(e.tier)):
        label: list[Piece] = [f"  {entry.id:<6}", (f"{entry.tier} ", TIER_STYLES[entry.tier])]
        doubt = (f"\nDoubtful: {memory.doubt(entry)}." * bool(memory.doubt(entry)), "red")
        sources = f"from {', '.join(entry.sources)}" * bool(entry.sources)
        hang(label, entry.text, doubt, *_about(entry, sources))
    if memory.skills:
        say(("\nSkills", "bold"))
    for skill in memory.skills.values():
        hang([(f"  {skill.id:<10}", "cyan")], f"{skill.name}: {skill.text}", _about(skill)[0])
    if waiting := sum(candidate.is_open for candidate in memory.candidates.values()):
        say(
            (
                f"\nWithout evidence: {count(waiting, 'claim')}. See: torpor memory report {name}",
                "dim",
            )
        )


def _about(entry: Entry, more: str = "") -> list[Piece]:
    origins = {Author.OPERATOR: "written by you" if entry.is_operators_own else "kept by you"}
    origin = f"dream {entry.dream}" if entry.dream else origins.get(entry.author, entry.author)
    origin = "" if entry.author == Author.IMPORT else origin  # Its basis says so.
    facts = [origin, str(entry.at.date()), entry.granted, more, "pinned" * entry.pinned]
    evidence = [] if entry.is_operators_own else quotes(entry.evidence)
    return [(f"\n{', '.join(filter(None, facts))}", "dim"), *evidence]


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
