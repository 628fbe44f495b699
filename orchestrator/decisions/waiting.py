"""Gathers the decisions that wait, and opens only the creatures that have any."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from orchestrator.clock import Clock
from orchestrator.decisions.calls import call_decisions
from orchestrator.decisions.decision import Decision
from orchestrator.decisions.held_memory import held_decisions
from orchestrator.decisions.proposals import proposal_decisions
from orchestrator.decisions.questions import question_decisions
from orchestrator.errors import FAULTS
from orchestrator.home.paths import Home
from orchestrator.host import Records
from orchestrator.views.attention import AttentionItem

_CASES: Mapping[str, Callable[[Records], list[Decision]]] = {
    "question": question_decisions,
    "call": call_decisions,
    "proposal": proposal_decisions,
    "held": held_decisions,
}
"""The most pressing kind comes first."""


def decisions_of(records: Records, kinds: Iterable[str] = _CASES) -> list[Decision]:
    """Gives a creature's decisions of these kinds, the most pressing first."""
    return _in_order(decision for kind in kinds for decision in _CASES[kind](records))


def decisions_behind(home: Home, clock: Clock, items: Iterable[AttentionItem]) -> list[Decision]:
    """Gives the decisions that these items stand for. A damaged creature hides no other's."""
    kinds_by_name = defaultdict(list)
    for item in items:
        if item.kind in _CASES:
            kinds_by_name[item.creature].append(item.kind)
    found = []
    for name, kinds in kinds_by_name.items():
        try:
            with Records(home.creature(name), clock) as records:
                found += decisions_of(records, kinds)
        except FAULTS as error:
            logging.getLogger("torpor").warning("Cannot list the decisions of %s. %s", name, error)
    return _in_order(found)


def _in_order(decisions: Iterable[Decision]) -> list[Decision]:
    kinds = list(_CASES)
    return sorted(decisions, key=lambda decision: (kinds.index(decision.kind), decision.at))
