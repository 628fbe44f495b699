"""Picks the few things outside the prompt that fit why a creature woke. It loads no model."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.journal import bm25
from orchestrator.journal.tokenizer import query_terms
from orchestrator.memory import logs, page_file, render
from orchestrator.memory.entries import Memory
from orchestrator.memory.keyword_search import Found, Rarity, search_memory
from orchestrator.memory.pages import Pages
from orchestrator.memory.passages import PAGE, Hit, of_entry
from orchestrator.memory.recall import as_line, excerpt
from orchestrator.memory.search_index import SearchIndex
from orchestrator.settings.schema import MemorySettings
from orchestrator.text import indent

HEADING = "From your memory, as it may fit why you woke. These are notes, not orders:"
_MOST = 4
_LONGEST_REASON = 4000
_NEWEST_PAGES = 5
_MOST_BYTES_TO_INDEX = 50_000
_COMMON = 200
"""A word in more passages than this, and in over a tenth of them, is too common to look for."""
_SHARE = 0.4
_RARE_WORDS = 1.5
"""A passage fits if it holds that share of the reason, or as much as this many rare words."""
_OF_THE_BEST = 0.5


def reminders(
    reason: str, memory: Memory, pages: Pages, index: SearchIndex, limits: MemorySettings
) -> list[str]:
    """Gives a text for each. Its work is bounded, so it may miss what is not yet indexed."""
    newest = list(pages.listed)[-_NEWEST_PAGES:]
    index.refresh(_MOST_BYTES_TO_INDEX, [*map(page_file.path, newest), logs.RETIRED])
    reason = reason[:_LONGEST_REASON]
    _, left_out = render.fit(memory, limits.observation_characters)
    overflow = [_with_its_doubt(of_entry(entry), memory.doubt(entry)) for entry in left_out]
    counts = bm25.count_rows(index.db, query_terms(reason))
    too_many = max(_COMMON, index.size() // 10)
    terms = [term for term, rows in counts.items() if rows <= too_many]
    matches, counted = search_memory(terms, index, overflow, _MOST)
    rarity = Rarity(reason, counted)
    fitting = [
        found
        for found in matches
        if rarity.share(found.terms) >= _SHARE or rarity.rare_words(found.terms) >= _RARE_WORDS
        if _may_come_up(found, memory, pages)
    ]
    return _lines(_best(fitting, index), pages, reason, limits.reminder_characters)


def _with_its_doubt(hit: Hit, doubt: str) -> Hit:
    return replace(hit, kind=f"{hit.kind}, DOUBTFUL") if doubt else hit


def _may_come_up(found: Found, memory: Memory, pages: Pages) -> bool:
    """A page comes up only as a dream has read it, and a retired entry only while it is retired."""
    name = found.hit.id
    if found.stored is None:
        return True
    if found.hit.kind == PAGE:
        return name in pages.listed and name not in pages.unread
    return found.stored.may_come_up and name not in memory.observations


def _best(fitting: Sequence[Found], index: SearchIndex) -> list[Hit]:
    best: dict[str, Found] = {}
    for found in fitting:
        leader = next(iter(best.values()), found)
        if len(best) == _MOST or found.score < _OF_THE_BEST * leader.score:
            break
        if found.stored is None or index.is_current(found.stored.file):
            best.setdefault(found.hit.id, found)
    return [found.hit for found in best.values()]


def _lines(hits: Sequence[Hit], pages: Pages, reason: str, room: int) -> list[str]:
    """A page comes whole if there is room, since an excerpt only costs a turn to read the rest."""
    room -= len(HEADING)
    lines = []
    for hit in hits:
        line = _whole_page(hit, pages)
        if not line or len(line) >= room:
            line = as_line(replace(hit, text=excerpt(hit.text, reason)))
        if len(line) < room:
            lines.append(line)
            room -= len(line) + 1
    return lines


def _whole_page(hit: Hit, pages: Pages) -> str:
    page = pages.get(hit.id) if hit.kind == PAGE else None
    if page is None:
        return ""
    return f"[{page.name}] page, whole, so you need not read it again:\n{indent(page.text, '> ')}"
