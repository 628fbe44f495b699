"""Holds back the removals by hand that are more likely an accident than a decision."""

from collections.abc import Container

from orchestrator.memory import held_retirements
from orchestrator.memory.entries import Entry, Memory, Observation, Rule, Skill, are_twins

_A_LINE_OR_TWO = 2
_A_FEW = 3


def hold_accidents(
    before: Memory, memory: Memory, share: float, wiped: Container[type[Entry]]
) -> None:
    """Brings back what is pinned or too much to lose, to wait for the operator.

    `wiped` has the kinds of entry whose file was emptied, or whose folder is gone.
    """
    new = [entry for entry in memory.entries() if not before.item(entry.id)]
    for kind in (Observation, Rule, Skill):
        total = sum(isinstance(entry, kind) for entry in before.entries())
        losses = [
            retirement
            for retirement in memory.retired
            if isinstance(retirement.entry, kind)
            and not memory.item(retirement.entry.id)
            and not any(are_twins(retirement.entry, entry) for entry in new)
        ]
        is_all = len(losses) == total > _A_LINE_OR_TWO
        is_much = kind in wiped or is_all or len(losses) > max(_A_FEW, total * share)
        for retirement in losses:
            if is_much or retirement.entry.pinned:
                memory.retired.remove(retirement)
                memory.put(retirement.entry)
                held_retirements.hold(memory, retirement)
