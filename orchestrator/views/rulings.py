"""The referee's rulings and the held changes in words, for the terminal and the page alike."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from orchestrator.dreaming.dream_log import DreamRecord, RuledItem
from orchestrator.memory.entries import (
    Hold,
    Memory,
    Observation,
    Purpose,
    Ruling,
    RulingOutcome,
    Skill,
)
from orchestrator.text import count, dollars

_OUTCOMES = {
    RulingOutcome.SUPPORTED: "The referee agrees.",
    RulingOutcome.UNSUPPORTED: "The referee turned it down.",
    RulingOutcome.REFUSED: "The referee gave no ruling.",
    RulingOutcome.NOT_REFEREED: "Not refereed.",
}


def ruling_in_words(ruling: Ruling | None, beside: str = "") -> str:
    """Gives a ruling with its reason, unless the text `beside` which it is shown has said so."""
    if ruling is None or (ruling.turns_down and ruling.objection in beside):
        return ""
    return f"{_OUTCOMES[ruling.outcome]} {ruling.why}".strip()


def tally(dreams: Iterable[DreamRecord]) -> tuple[int, int]:
    """Counts the items that the referee turned down, and all on which it was heard."""
    rulings = [item.ruling for dream in dreams for item in dream.rulings]
    heard = [ruling for ruling in rulings if ruling.outcome != RulingOutcome.NOT_REFEREED]
    return sum(ruling.turns_down for ruling in heard), len(heard)


def hearing_in_words(dream: DreamRecord) -> str:
    """Sums up the referee's part in a dream, or gives an empty string if it had none."""
    turned_down, heard = tally([dream])
    if not heard:
        return ""
    return f"turned down {turned_down} of {count(heard, 'item')}, {dollars(dream.referee_cost_usd)}"


def rules_left_standing(dream: DreamRecord) -> list[RuledItem]:
    """Gives the rulings that changed nothing, and so stand beside none of the dream's changes."""
    examined = (item for item in dream.rulings if item.kind == "creature_rule")
    return [item for item in examined if not item.ruling.turns_down]


def held_in_words(holds: Collection[Hold]) -> str:
    """Counts held changes, as in `2 retirements` or `1 memory change`."""
    only_retirements = not any(hold.proposed for hold in holds)
    return count(len(holds), "retirement" if only_retirements else "memory change")


@dataclass(frozen=True)
class HeldChange:
    """All that accepting a hold would do."""

    action: str
    """Such as `add RED`, `add rule`, `new purpose` or `retire`."""
    text: str
    details: dict[str, str]
    """What comes with it or gives way to it, by a short label."""


def held_change(hold: Hold, memory: Memory | None) -> HeldChange:
    proposed = hold.proposed
    if proposed is None:
        return HeldChange("retire", hold.text, {})
    if isinstance(proposed, Purpose):
        present = {"replaces": memory.purpose.text} if memory else {}
        return HeldChange("new purpose", proposed.text, present)
    replaced = filter(None, map(memory.entry, proposed.supersedes)) if memory else ()
    details = {f"replaces {old.id}": old.text for old in replaced}
    if isinstance(proposed, Skill):
        details["SKILL.md"] = proposed.file
        return HeldChange("add skill", f"{proposed.name}: {proposed.text}", details)
    if isinstance(proposed, Observation):
        if proposed.check:
            details["checked each night by"] = f"$ {proposed.check}"
        return HeldChange(f"add {proposed.tier}", proposed.text, details)
    return HeldChange("add rule", proposed.text, details)
