"""How well the dreams are doing, and what about a memory needs the operator."""

from collections import Counter
from dataclasses import dataclass

from orchestrator.dreaming.dream_log import dream_log
from orchestrator.home.snapshot import Snapshot
from orchestrator.host import Records
from orchestrator.journal.payloads import ReflectionEnded
from orchestrator.memory.entries import PURPOSE_LIMIT, RULE_LIMIT, Basis, Memory, Stage
from orchestrator.memory.files import unused
from orchestrator.memory.observations_file import numbered
from orchestrator.memory.render import Fullness, fullness
from orchestrator.memory.store import SET_ASIDE
from orchestrator.text import brief, count

DREAMS_COUNTED = 50
_REFLECTIONS_COUNTED = 12


@dataclass(frozen=True)
class Share:
    part: int
    whole: int
    share: float | None

    @classmethod
    def of(cls, part: int, whole: int) -> "Share":
        return cls(part, whole, round(part / whole, 3) if whole else None)


@dataclass(frozen=True)
class Quality:
    by_basis: dict[str, Share]
    citations_refused: Share
    rechecks_failing: Share
    reflection_dropped: list[Share]
    """For each of the latest reflections, oldest first."""
    fullness: Fullness


def quality(records: Records, memory: Memory) -> Quality:
    entries = memory.observations.values()
    bases, dreams = Counter(e.basis for e in entries), dream_log(records.creature, DREAMS_COUNTED)
    checked = [entry for entry in entries if entry.check]
    reflections = records.journal.tail(_REFLECTIONS_COUNTED, ReflectionEnded)
    return Quality(
        by_basis={basis: Share.of(bases[basis], len(entries)) for basis in Basis if bases[basis]},
        citations_refused=Share.of(
            sum(dream.citations_refused for dream in dreams), sum(d.citations for d in dreams)
        ),
        rechecks_failing=Share.of(sum(bool(e.failed_check) for e in checked), len(checked)),
        reflection_dropped=[
            Share.of(e.data["dropped"], e.data["proposed"]) for e in reflections if e.data["id"]
        ],
        fullness=fullness(memory, records.settings.memory),
    )


def memory_notes(records: Records, memory: Memory, full: Fullness | None = None) -> list[str]:
    """Pass `full` if it is at hand: it takes long in a large memory."""
    name, full = records.name, full or fullness(memory, records.settings.memory)
    unread = numbered(memory.observations.values(), memory.unread)
    notes = [
        f"Line {number} of observations.md is kept but not used. It is commented out, or lacks a "
        f"tier (RED, YLW or GRN) or a fact: {brief(text, 80)}"
        for number, text in unread[:10]
    ]
    if more := unread[10:]:
        notes.append(f"The same holds for {count(len(more), 'more line')}, from {more[0][0]} on.")
    notes += _not_as_written(records, memory)[:10]
    if full.left_out:
        red = f", {full.red_left_out:,} of them RED" * bool(full.red_left_out)
        notes.append(
            f"Memory is full: the prompt leaves out {count(full.left_out, 'observation')}{red}."
        )
    if full.rules > full.max_rules:
        notes.append(f"There are {full.rules:,} rules, and the prompt has only {full.max_rules}.")
    if memory.held:
        notes.append(
            f"{count(len(memory.held), 'retirement')} held for you: torpor memory held {name}"
        )
    if doubtful := [entry.id for entry in memory.observations.values() if memory.doubt(entry)]:
        notes.append(
            f"In doubt: {brief(', '.join(doubtful), 100)}. See: torpor memory report {name}"
        )
    if ready := sum(candidate.stage == Stage.READY for candidate in memory.candidates.values()):
        notes.append(f"{count(ready, 'candidate')} ready to keep: torpor memory report {name}")
    if (aside := records.creature.memory / SET_ASIDE).is_dir() and any(aside.iterdir()):
        notes.append(
            f"provenance/ is Torpor's own record, so your edit of it is undone. It is in {aside}."
        )
    return notes


def _not_as_written(records: Records, memory: Memory) -> list[str]:
    """What the operator wrote by hand, and the prompt has only in part or not at all."""
    folder = records.creature.memory
    paths = (f"{part}/{name}" for part in ("rules", "skills") for name in Snapshot(folder / part))
    texts = [("The purpose", memory.purpose.operator_text, PURPOSE_LIMIT)]
    texts += [(rule.id, rule.text, RULE_LIMIT) for rule in memory.rules.values()]
    return [
        f"{path} is not used. A rule is rules/NAME.md, and a skill is skills/NAME/SKILL.md."
        for path in unused(paths)
    ] + [
        f"{name} has {len(text):,} characters, and the prompt has only its first and last "
        f"{limit // 2:,}."
        for name, text, limit in texts
        if len(text) > limit
    ]
