"""Works out what became of each part of an operator's message, and whether that closes it."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from orchestrator.dreaming.dream_log import MessageOutcome, MessagePart
from orchestrator.journal.events import Event
from orchestrator.memory.entries import Citation, Memory
from orchestrator.text import brief, fold

_LOGGED = 2000
CitationsById = Mapping[str, Sequence[Citation]]


def citations_in(memory: Memory) -> dict[str, list[Citation]]:
    """Gives what each entry cites, whoever wrote it, and what retired one just now."""
    cited = {entry.id: entry.evidence for entry in memory.entries()}
    for entry in memory.observations.values():
        cited[entry.id] = [*entry.evidence, *entry.confirmations]
    return cited | {retirement.entry.id: retirement.evidence for retirement in memory.retired}


def parts_of(message: Event, cited: CitationsById) -> list[MessagePart]:
    """Cuts a message where the quotes from it begin and end."""
    text = fold(message.text)
    spans = []
    for entry_id, citations in cited.items():
        for citation in citations:
            if citation.event == message.label and citation.quote in text:
                start = text.index(citation.quote)
                spans.append((entry_id, range(start, start + len(citation.quote))))

    def citing(position: int) -> list[str]:
        return sorted({entry_id for entry_id, span in spans if position in span})

    parts = []
    for entry_ids, positions in groupby(range(len(text)), citing):
        words = "".join(text[position] for position in positions)
        is_punctuation = bool(spans) and not re.search(r"\w", words)
        if entry_ids or not is_punctuation:
            parts.append(MessagePart(text=brief(words, _LOGGED), cited_by=entry_ids))
    return parts


def outcome_of(
    message: Event, cited: CitationsById, dismissed: str, unsettled: Collection[str]
) -> MessageOutcome:
    """Closes a message if memory cites all of it, or if the dream dismissed the rest.

    A dream dismisses a message trusting that its changes will enter. So that does not count for
    the `unsettled` events, which a change cites that was turned down or is held.
    """
    parts = parts_of(message, cited)
    if message.label in unsettled:
        dismissed = ""
    return MessageOutcome(
        event=message.label,
        text=brief(message.text, _LOGGED),
        parts=parts,
        dismissed=dismissed,
        closed=bool(dismissed) or all(part.cited_by for part in parts),
    )
