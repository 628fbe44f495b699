"""Memory and what recall finds, as the operator reads them."""

from collections.abc import Sequence

from orchestrator.actions.memory import Indexed
from orchestrator.cli.show.dreams import TIER_STYLES, quotes
from orchestrator.cli.terminal import Piece, hang, say
from orchestrator.home.history import Author
from orchestrator.memory.embedding import SUGGESTED_MODEL
from orchestrator.memory.entries import Entry, Memory, Tier
from orchestrator.memory.recall import Hit, caveat
from orchestrator.memory.render import rule_counts
from orchestrator.text import count

_WIDEST_ID = 16
"""A longer id, such as a file's, does not push the other hits aside."""


def show_memory(memory: Memory, name: str) -> None:
    purpose = memory.purpose
    say(("Purpose", "bold"))
    hang([("  yours     ", "dim")], purpose.operator_text)
    if purpose.author != Author.OPERATOR:
        hang([("  its own   ", "dim")], purpose.text)
    say(("\nRules", "bold"), "" if memory.rules else "\n  None yet.")
    for rule in memory.rules.values():
        hang(
            [(f"  {rule.id:<10}", "cyan")],
            rule.text,
            _facts(rule, rule_counts(rule)),
            *_evidence(rule),
        )
    say(("\nObservations", "bold"), "" if memory.observations else "\n  None yet.")
    for entry in sorted(memory.observations.values(), key=lambda e: list(Tier).index(e.tier)):
        label: list[Piece] = [f"  {entry.id:<6}", (f"{entry.tier} ", TIER_STYLES[entry.tier])]
        doubt = memory.doubt(entry)
        warning = f"\nDoubtful: {doubt}." if doubt else ""
        sources = f"from {', '.join(entry.sources)}" if entry.sources else ""
        hang(label, entry.text, (warning, "red"), _facts(entry, sources), *_evidence(entry))
    if memory.skills:
        say(("\nSkills", "bold"))
    for skill in memory.skills.values():
        hang([(f"  {skill.id:<10}", "cyan")], f"{skill.name}: {skill.text}", _facts(skill))
    waiting = sum(candidate.is_open for candidate in memory.candidates.values())
    if waiting:
        claims = count(waiting, "claim")
        say((f"\nWithout evidence: {claims}. See: torpor memory report {name}", "dim"))


def _facts(entry: Entry, more: str = "") -> Piece:
    facts = [_origin(entry), str(entry.at.date()), entry.granted, more]
    if entry.pinned:
        facts.append("pinned")
    return f"\n{', '.join(filter(None, facts))}", "dim"


def _origin(entry: Entry) -> str:
    if entry.author == Author.IMPORT:
        return ""  # Its basis says that it was imported.
    if entry.dream:
        return f"dream {entry.dream}"
    if entry.author == Author.OPERATOR:
        return "written by you" if entry.is_operators_own else "kept by you"
    return entry.author


def _evidence(entry: Entry) -> list[Piece]:
    return [] if entry.is_operators_own else quotes(entry.evidence)


def show_hits(hits: Sequence[Hit]) -> None:
    width = max([7, *(len(hit.id) for hit in hits if len(hit.id) <= _WIDEST_ID)])
    if hits and (warning := caveat(hits)):
        say(warning)
    for hit in hits:
        about = [hit.date, hit.kind, hit.section, "by meaning" if hit.match == "meaning" else ""]
        retired = (f" · retired: {hit.retired}" if hit.retired else "", "yellow")
        hang(
            [(f"{hit.id:<{width}} ", "cyan")],
            (" · ".join(filter(None, about)), "dim"),
            retired,
            f"\n{hit.text}",
        )
    if not hits:
        say("Nothing found.")


def show_indexed(indexed: Indexed) -> None:
    say(f"The index holds {count(indexed.passages, 'passage')} of pages and of the past.")
    if indexed.model:
        say(f"Added {count(indexed.embedded, 'text')} to recall by meaning, with {indexed.model}.")
    else:
        say(f"Recall goes by words alone. For meaning, set memory.meaning_model: {SUGGESTED_MODEL}")
