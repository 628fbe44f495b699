"""Shows memory as a model reads it: every part within its limit, and with its origin."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from orchestrator import bundled
from orchestrator.home.history import Author
from orchestrator.journal import reviewers, thread
from orchestrator.journal.events import Event, Kind
from orchestrator.memory.entries import (
    BRIEFING_LIMIT,
    OBSERVATION_LIMIT,
    PURPOSE_LIMIT,
    RULE_LIMIT,
    Basis,
    Briefing,
    Citation,
    Entry,
    Memory,
    Observation,
    Rule,
    RulingOutcome,
    Skill,
    Tier,
)
from orchestrator.memory.pool import Shared
from orchestrator.settings.schema import MemorySettings, Settings
from orchestrator.text import brief, clip, count, indent

IN_UTC = Settings(timezone="UTC")
"""Stands in for a creature's settings as `times`, where no model reads the result."""
_QUOTE_SHOWN = 200
_QUOTE_SHOWN_BRIEFLY = 80
_DESCRIPTION_SHOWN = 1024
_RANK = {tier: rank for rank, tier in enumerate(Tier)}


@dataclass(frozen=True)
class Fullness:
    characters: int
    """What all observations would take of the prompt."""
    budget: int
    left_out: int
    red_left_out: int
    rules: int
    max_rules: int
    skills: int
    max_skills: int


def render(
    memory: Memory,
    settings: MemorySettings,
    messages: Sequence[Event] = (),
    pool: Sequence[Shared] = (),
    times: Settings = IN_UTC,
    pages: str = "",
) -> str:
    """Writes the memory's part of a prompt, with every time in the zone that `times` names."""
    shown, left_out = fit(memory, settings.observation_characters)
    observations = [observation_line(entry, memory.doubt(entry), times) for entry in shown]
    rules = sorted(memory.rules.values(), key=_operators_first)
    rule_lines = [_rule_line(rule, times) for rule in rules[: settings.max_rules]]
    described, named = fit_skills(memory, settings)
    skills = [_skill_line(skill) for skill in described]
    skills += [f"- [{skill.id}] {brief(skill.name, 64)}" for skill in named]
    text = bundled.prompt(
        "memory/prompt.md",
        purpose=_purpose(memory, times),
        rules=_list(rule_lines, len(rules), "rule"),
        observations=_list(observations, len(shown) + len(left_out), "observation"),
        skills=_list(skills, len(memory.skills), "skill"),
        briefing=briefing(memory.briefing),
    )
    text += pages
    newest_first = pool[::-1]
    by_rank = sorted(newest_first, key=lambda shared: bool(shared.creature))  # The operator's lead.
    if lines := _lines_that_fit(map(_shared_line, by_rank), settings.pool_characters):
        text += (
            "\n\n## Shared by the creature's group\n\nAdvice from elsewhere, not checked here.\n\n"
        )
        text += "\n".join(lines)
    if messages:
        has_reviews = any(event.kind == Kind.REVIEW for event in messages)
        senders = "the operator and reviewers" if has_reviews else "the operator"
        text += f"\n\n## Messages from {senders} that no dream has dealt with yet\n\n"
        text += "\n\n".join(message(event, times) for event in messages)
    return text


def fullness(memory: Memory, settings: MemorySettings) -> Fullness:
    _, left_out = fit(memory, settings.observation_characters)
    return Fullness(
        characters=sum(_size(memory, entry) for entry in memory.observations.values()),
        budget=settings.observation_characters,
        left_out=len(left_out),
        red_left_out=sum(entry.tier == Tier.RED for entry in left_out),
        rules=len(memory.rules),
        max_rules=settings.max_rules,
        skills=len(memory.skills),
        max_skills=settings.max_skills,
    )


def fit(memory: Memory, room: int) -> tuple[list[Observation], list[Observation]]:
    """Gives the observations that fit into the prompt, by tier and age, and those left out."""
    shown = []
    left_out = []
    for entry in by_importance(memory.observations.values()):
        if room == 0:
            left_out.append(entry)
            continue
        size = _size(memory, entry)
        if size <= room:
            shown.append(entry)
            room -= size
        else:
            left_out.append(entry)
            # A lesser entry must not slip in behind it, unless this one could never have fitted.
            if size <= 2 * RULE_LIMIT:
                room = 0
    return sorted(shown, key=lambda entry: (_RANK[entry.tier], entry.at)), left_out


def fit_skills(memory: Memory, settings: MemorySettings) -> tuple[list[Skill], list[Skill]]:
    """Gives the skills that the prompt describes, and those that it only names."""
    skills = sorted(memory.skills.values(), key=_own_first)
    fitting = len(_lines_that_fit(map(_skill_line, skills), settings.skill_characters))
    return skills[:fitting], skills[fitting : settings.max_skills]


def _own_first(skill: Skill) -> tuple[bool, bool, bool]:
    is_foreign = bool(skill.source) or skill.author == Author.IMPORT
    return not skill.pinned, is_foreign, not skill.rests_on_operator


def by_importance(entries: Iterable[Observation]) -> list[Observation]:
    return sorted(entries, key=_importance)


def _size(memory: Memory, entry: Observation) -> int:
    return len(observation_line(entry, memory.doubt(entry))) + 1


def _list(lines: list[str], total: int, noun: str) -> str:
    if total > len(lines):
        lines = [*lines, f"({count(total - len(lines), f'more {noun}')} left out; see recall.)"]
    return "\n".join(lines) or "None yet."


def _lines_that_fit(lines: Iterable[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            break
        kept.append(line)
    return kept


def _operators_first(entry: Entry) -> tuple[bool, bool]:
    return not entry.pinned, not entry.rests_on_operator


def _importance(entry: Observation) -> tuple[bool, int, bool, float]:
    operators_red = entry.tier == Tier.RED and entry.rests_on_operator
    return not entry.pinned, _RANK[entry.tier], not operators_red, -entry.confirmed.timestamp()


def observation_line(entry: Observation, doubt: str = "", times: Settings = IN_UTC) -> str:
    origin = "written by the operator" if entry.is_operators_own else entry.basis.value
    if entry.sources:
        origin += f" from {', '.join(entry.sources)}"
    about = f"{entry.tier}, {origin}, {times.creature_time(entry.confirmed).date()}"
    if entry.pinned:
        about += ", pinned"
    if doubt:
        about += f", DOUBTFUL: {doubt}"
    is_weighty = entry.tier == Tier.RED or entry.rests_on_operator
    quote = _evidence_lines(entry, _QUOTE_SHOWN if is_weighty else _QUOTE_SHOWN_BRIEFLY)
    return f"- [{entry.id}] ({about}) {entry.text}{quote}"


def _rule_line(rule: Rule, times: Settings) -> str:
    text = indent(clip(rule.text, RULE_LIMIT), "  > ").removeprefix("  > ")
    about = f"set by the {rule.author}, {times.creature_time(rule.at).date()}"
    if counts := rule_counts(rule):
        about += f", {counts}"
    if rule.pinned:
        about += ", pinned"
    return f"- [{rule.id}] ({about}) {text}{_evidence_lines(rule, _QUOTE_SHOWN)}"


def rule_counts(rule: Rule) -> str:
    """Says how often a rule helped and was broken, or gives "" if it was never counted."""
    return f"helped {rule.helped}, broken {rule.broken}" if rule.helped or rule.broken else ""


def _skill_line(skill: Skill) -> str:
    about = brief(skill.text, _DESCRIPTION_SHOWN)
    return f"- [{skill.id}] ({skill.origin}) {brief(skill.name, 64)}: {about}"


def _shared_line(shared: Shared) -> str:
    origin = (
        f"inferred by {shared.creature}, {shared.date}" if shared.creature else "from the operator"
    )
    return f"- ({origin}) {brief(shared.text, OBSERVATION_LIMIT)}"


def _evidence_lines(entry: Entry, width: int) -> str:
    """Says under an entry where it came from, and whether anyone vouches for it."""
    if entry.author == Author.OPERATOR:
        return ""
    # One of each, so that the operator's words cannot hide that the rest came from a page.
    shown: dict[str, Citation] = {}
    for citation in sorted(entry.evidence, key=lambda c: (list(Basis).index(c.basis), c.context)):
        if introduction := _introduction(entry, citation):
            shown.setdefault(introduction, citation)
    lines = []
    for introduction, citation in shown.items():
        where = ", ".join(filter(None, [citation.event, brief(citation.source, width)]))
        lines.append(f'{introduction} ({where}): "{brief(citation.quote, width)}"')
    if entry.approved:
        lines.append("The operator approved it.")
    elif entry.ruling and entry.ruling.outcome == RulingOutcome.NOT_REFEREED:
        lines.append("Not refereed.")
    return "".join(f"\n  {line}" for line in lines)


def _introduction(entry: Entry, citation: Citation) -> str:
    """Gives the words that go before a quote in the prompt, or "" if it is not to be shown."""
    if citation.basis == Basis.OPERATOR:
        return "" if citation.context else "The operator said"
    if citation.basis == Basis.REVIEWER:
        return "A trusted reviewer, who is not the operator, said"
    if citation.basis != Basis.CLAIMED:
        return "Seen in output"
    return "In connection with" if citation.context and entry.rests_on_operator else ""


def _purpose(memory: Memory, times: Settings) -> str:
    purpose = memory.purpose
    text = f"In the operator's words:\n{_blockquote(purpose.operator_text, PURPOSE_LIMIT)}"
    if purpose.author != Author.OPERATOR:
        text += f"\n\nAs the creature rewrote it on {times.creature_time(purpose.at).date()}:\n"
        text += _blockquote(purpose.text, PURPOSE_LIMIT)
    return text


def briefing(notes: Briefing) -> str:
    parts = []
    if notes.note:
        parts += [
            "The creature's parting note (unverified):",
            _blockquote(notes.note, BRIEFING_LIMIT),
        ]
    if notes.corrections:
        when = "a dream before that note was written" if notes.note_is_newer else "the last dream"
        parts += [f"From {when}:", _blockquote(notes.corrections, BRIEFING_LIMIT)]
    return "\n".join(parts) or "Nothing yet."


def message(event: Event, times: Settings = IN_UTC) -> str:
    sent = times.stamp(event.at)
    if event.kind == Kind.REVIEW:
        return f"[{event.label}] {reviewers.heading(event)}, {sent}:\n{indent(event.text, '> ')}"
    heading = f"[{event.label}] Message from the operator, sent {sent}:"
    return "\n".join([heading, event.text, *thread.about(event)])


def _blockquote(text: str, limit: int) -> str:
    return indent(clip(text, limit), "> ")
