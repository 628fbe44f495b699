"""Keeps copies out of memory, and decides what it takes for a model to remove an entry."""

import re
from collections.abc import Container, Iterable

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
    Retirement,
    Tier,
    cites_operator,
    comparable_text,
    same_text,
)
from orchestrator.memory.undo import UNDID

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
    if is_unexamined(entry, author, marks):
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


def is_unexamined(entry: AnyEntry, author: Author, marks: Marks) -> bool:
    """Tells whether the entry is the creature's, and this is the first dream to see it."""
    if entry.author != Author.CREATURE or author != Author.DREAM or entry.approved:
        return False
    return not marks.last_dream or entry.at > marks.last_dream


def refuse_older(evidence: list[Citation], entry: Observation) -> None:
    """Raises Refused if the evidence is from before that of the entry which it would supersede."""
    if _latest_event(evidence) < _latest_event([*entry.evidence, *entry.confirmations]):
        raise Refused(f"{entry.id} has newer evidence than that. Check how things stand now.")


def refuse_forgotten(
    text: str, evidence: list[Citation], by_operator: Iterable[Retirement], journal: Journal
) -> None:
    """Raises Refused if the operator removed this, and nothing is cited that happened since.

    The same quote under another wording counts as the same entry.
    """
    solid = [c for c in evidence if c.basis != Basis.CLAIMED and not c.context]
    for retirement in by_operator:
        gone = retirement.entry
        if retirement.reason.startswith(UNDID) and cites_operator(evidence):
            continue  # An undo opens the operator's messages again, for the next dream to cite.
        if not (same_text(gone.text, text) or _share_a_quote(gone.evidence, solid)):
            continue
        newer = (journal.get(event_number(c.event) or 0) for c in solid if is_newer([c], gone))
        if not any(event and event.at >= retirement.at for event in newer):
            raise Refused(
                f"The operator removed {gone.id}, which said this or rested on the same quote. "
                "It returns only with evidence from after that."
            )


def _share_a_quote(some: list[Citation], others: list[Citation]) -> bool:
    return any(
        one.event == other.event and (one.quote in other.quote or other.quote in one.quote)
        for one in some
        for other in others
    )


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
