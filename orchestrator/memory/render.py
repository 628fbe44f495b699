"""Memory as a model reads it: every part within its limit, and every part with its origin."""

from collections.abc import Iterable, Sequence

from orchestrator import bundled
from orchestrator.home.events import Event
from orchestrator.home.history import Author
from orchestrator.home.settings import MemorySettings
from orchestrator.memory.entries import (
    BRIEFING_LIMIT,
    PURPOSE_LIMIT,
    RULE_LIMIT,
    Basis,
    Briefing,
    Entry,
    Memory,
    Observation,
    Rule,
    Tier,
)
from orchestrator.text import brief, clip, count, indent

_QUOTE_SHOWN = 200


def render(memory: Memory, settings: MemorySettings, messages: Sequence[Event] = ()) -> str:
    shown, left_out = fit(memory.observations.values(), settings.observation_characters)
    observations = [observation_line(entry) for entry in shown]
    if left_out:
        observations.append(f"({count(len(left_out), 'more observation')} left out; see recall.)")
    rules = sorted(memory.rules.values(), key=lambda rule: not rule.rests_on_operator)
    rule_lines = [_rule(rule) for rule in rules[: settings.max_rules]]
    if extra := rules[settings.max_rules :]:
        rule_lines.append(f"({count(len(extra), 'more rule')} left out; see recall.)")
    text = bundled.prompt(
        "memory/prompt.md",
        purpose=_purpose(memory),
        rules="\n".join(rule_lines) or "None yet.",
        observations="\n".join(observations) or "None yet.",
        briefing=briefing(memory.briefing),
    )
    if messages:
        text += "\n\n## Messages from the operator that no dream has dealt with yet\n\n"
        text += "\n\n".join(map(message, messages))
    return text


def fit(entries: Iterable[Observation], room: int) -> tuple[list[Observation], list[Observation]]:
    """Those that go into the prompt, by tier and age, and those that the budget leaves out."""
    shown, left_out = [], []
    for entry in sorted(entries, key=_claim_to_room):
        size = len(observation_line(entry)) + 1
        if size <= room:
            shown.append(entry)
            room -= size
        else:
            left_out.append(entry)
            # A lesser entry must not slip in behind it, unless this one could never have fitted.
            room = room if size > 2 * RULE_LIMIT else 0
    return sorted(shown, key=lambda entry: (list(Tier).index(entry.tier), entry.at)), left_out


def _claim_to_room(entry: Observation) -> tuple[bool, int, bool, float]:
    operators_red = entry.tier == Tier.RED and entry.rests_on_operator
    rank = list(Tier).index(entry.tier)
    return not entry.pinned, rank, not operators_red, -entry.confirmed.timestamp()


def observation_line(entry: Observation) -> str:
    origin = "written by the operator" if entry.author == Author.OPERATOR else entry.basis.value
    about = f"{entry.tier}, {origin}, {entry.confirmed.date()}{', pinned' * entry.pinned}"
    quote = _quote(entry) if entry.tier == Tier.RED or entry.rests_on_operator else ""
    return f"- [{entry.id}] ({about}) {entry.text}{quote}"


def _rule(rule: Rule) -> str:
    text = indent(clip(rule.text, RULE_LIMIT), "  > ").removeprefix("  > ")
    return f"- [{rule.id}] (set by the {rule.author}, {rule.at.date()}) {text}{_quote(rule)}"


def _quote(entry: Entry) -> str:
    solid = [citation for citation in entry.evidence if citation.basis != Basis.CLAIMED]
    if not solid or entry.author == Author.OPERATOR:
        return ""
    best = min(solid, key=lambda citation: list(Basis).index(citation.basis))
    source = "The operator said" if best.basis == Basis.OPERATOR else "Seen in output"
    return f'\n  {source} ({best.event}): "{brief(best.quote, _QUOTE_SHOWN)}"'


def _purpose(memory: Memory) -> str:
    purpose = memory.purpose
    text = f"In the operator's words:\n{_quoted(purpose.operator_text, PURPOSE_LIMIT)}"
    if purpose.author != Author.OPERATOR:
        text += f"\n\nAs the creature rewrote it on {purpose.at.date()}:\n"
        text += _quoted(purpose.text, PURPOSE_LIMIT)
    return text


def briefing(notes: Briefing) -> str:
    parts = []
    if notes.note:
        parts += ["The creature's parting note (unverified):", _quoted(notes.note, BRIEFING_LIMIT)]
    if notes.corrections:
        when = "a dream before that note was written" if notes.note_is_newer else "the last dream"
        parts += [f"From {when}:", _quoted(notes.corrections, BRIEFING_LIMIT)]
    return "\n".join(parts) or "Nothing yet."


def message(event: Event) -> str:
    sent = f"{event.at:%Y-%m-%d %H:%M} UTC"
    return f"[{event.label}] Message from the operator, sent {sent}:\n{event.text}"


def _quoted(text: str, limit: int) -> str:
    return indent(clip(text, limit), "> ")
