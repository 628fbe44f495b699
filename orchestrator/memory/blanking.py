"""Keeps a credential from one of the operator's messages out of what a model writes to memory."""

from collections.abc import Callable
from functools import partial

from orchestrator.journal.payloads import MessagePosted
from orchestrator.journal.store import Journal
from orchestrator.journal.told_credentials import blank, told_in
from orchestrator.memory.entries import Memory
from orchestrator.text import map_strings

_MESSAGES_SEARCHED = 50


def recent_blanker(journal: Journal) -> Callable[[str], str] | None:
    """Gives a function that blanks the credentials of the latest messages, if they hold any."""
    values = told_in(journal.tail(_MESSAGES_SEARCHED, MessagePosted))
    return partial(blank, values) if values else None


def blank_what_is_new(before: Memory, memory: Memory, blanked: Callable[[str], str]) -> None:
    """Blanks the items that were added or changed since `before`, and the briefing."""
    for item_id, item in memory.items().items():
        if item != before.item(item_id):
            written = item.model_dump()
            clean = map_strings(blanked, written)
            if clean != written:
                memory.put(type(item).model_validate(clean))
    memory.briefing.note = blanked(memory.briefing.note)
    memory.briefing.corrections = blanked(memory.briefing.corrections)
