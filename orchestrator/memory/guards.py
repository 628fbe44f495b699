"""Keeps copies out of memory, and decides what it takes for a model to remove an entry."""

import re
from collections.abc import Container

from orchestrator.errors import Refused
from orchestrator.home.history import Author
from orchestrator.journal.events import Kind, event_number
from orchestrator.journal.store import Journal
from orchestrator.memory.entries import (
    AnyEntry,
    Basis,
    Citation,
    Marks,
    Memory,
    Observation,
    Tier,
    comparable_text,
)

_RENDERED = re.compile(r"\W*\[[eors]\d+\] ")


def refuse_copy(memory: Memory, text: str, but: Container[str] = ()) -> None:
    wanted = comparable_text(text)
    if not wanted:
        raise Refused("The text is empty.")
    if wanted in (
        comparable_text(memory.purpose.text),
        comparable_text(memory.purpose.operator_text),
    ):
        raise Refused("That is a copy of the purpose, which is in every prompt already.")
    if _RENDERED.match(text):
        raise Refused("That is a copy of a line of the prompt. If it is new, say what it means.")
    for entry in memory.entries():
        if comparable_text(entry.text) == wanted and entry.id not in but:
            raise Refused(f"That is a copy of {entry.id}, which is in memory already.")


def may_remove(
    entry: AnyEntry, evidence: list[Citation], author: Author, marks: Marks, journal: Journal
) -> None:
    """Raises Refused unless the evidence is enough for this author to remove the entry."""
    if entry.pinned:
        raise Refused(f"The operator pinned {entry.id}. No model can change it.")
    if entry.is_operators_own and author == Author.CREATURE:
        raise Refused(f"The operator wrote {entry.id}. If it is wrong, tell them.")
    last_dream = marks.last_dream
    unexamined = entry.author == Author.CREATURE and (not last_dream or entry.at > last_dream)
    if unexamined and author == Author.DREAM:
        return  # A creature can cite any message for any rule, and its dream is the check.
    if entry.rests_on_operator:
        spoken = [citation for citation in evidence if _is_message(journal, citation)]
        if not is_newer(spoken, entry, Basis.OPERATOR):
            raise Refused(
                f"{entry.id} rests on the operator's words, and gives way only to newer "
                "words of the operator's. Cite those, or leave it."
            )
    elif isinstance(entry, Observation) and entry.tier == Tier.RED:
        solid = [citation for citation in evidence if citation.basis != Basis.CLAIMED]
        if not is_newer(solid, entry):
            raise Refused(f"{entry.id} is RED, and gives way only to newer evidence. Cite it.")


def is_newer(evidence: list[Citation], entry: AnyEntry, among: Basis | None = None) -> bool:
    """Tells whether the evidence is later than the entry's own, or than that of one basis."""
    own = list(entry.evidence)
    if isinstance(entry, Observation):
        own += entry.confirmations
    if among is not None:
        own = [citation for citation in own if citation.basis == among]
    return _latest_event(evidence) > _latest_event(own)


def _latest_event(evidence: list[Citation]) -> int:
    return max((event_number(citation.event) or 0 for citation in evidence), default=0)


def _is_message(journal: Journal, citation: Citation) -> bool:
    event = journal.get(event_number(citation.event) or 0)
    return event is not None and event.kind == Kind.MESSAGE
