"""Search over the journal and all of memory. Any text is a valid query."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.journal.bm25 import Matches
from orchestrator.journal.events import Event
from orchestrator.journal.store import Journal, searchable_text
from orchestrator.journal.tokenizer import STOP_WORDS, query_terms, words
from orchestrator.memory import ranking
from orchestrator.memory.embedding import Embedder
from orchestrator.memory.entries import Memory
from orchestrator.memory.keyword_search import Rarity, search_memory, without_repeats
from orchestrator.memory.meaning import Meanings
from orchestrator.memory.passages import PAGE, Hit, of_event, present
from orchestrator.memory.search_index import SearchIndex
from orchestrator.text import fold, storable

__all__ = ["Hit", "Reach", "as_line", "as_text", "best_events", "caveat", "excerpt", "recall"]

_LONGEST_QUERY = 2000
_EXCERPT = 400
_STRONG = 0.7
"""A passage leads if it holds this much of the query, compared with the best event."""
_GOOD = 0.35
"""A hit that holds less of the query is a weak match."""
_SECTIONS_OF_A_PAGE = 2
_CONVINCING = 0.5
"""Unless a hit holds this much of the query, the hits by meaning come first."""


@dataclass(frozen=True)
class Reach:
    """What a search can use beyond a creature's own files."""

    index: SearchIndex | None = None
    """Without one that is kept, the files are indexed for this search alone."""
    model: Embedder | None = None
    shared: Sequence[Hit] = ()
    """The pages of its group."""
    beyond_limit: int = 0
    """How many hits by meaning may follow a full list of good matches by words."""


def recall(
    query: str,
    memory: Memory,
    folder: Path,
    journal: Journal,
    limit: int,
    reach: Reach | None = None,
    *,
    full: bool = False,
) -> list[Hit]:
    """Gives the best matches by words, and a few by meaning. `full` leaves their texts whole."""
    reach = reach or Reach()
    query = storable(query).strip()[:_LONGEST_QUERY]
    if not query or limit < 1:
        return []
    current = [*reach.shared, *present(memory, folder)]
    with nullcontext(reach.index) if reach.index else SearchIndex(folder) as index:
        index.refresh()
        if not query_terms(query):
            hits = _by_signs(query, index, current, journal, limit)
            best_share = 1.0
        else:
            hits, best_share = _by_words(query, index, current, journal, limit)
        pieces = {}
        if reach.model and words(query):
            pieces = dict(Meanings(reach.model, index, journal, current).nearest(query, limit))
            # The two lists stay apart, because one blended ranking is worse than words alone.
            by_meaning = list(pieces)[: max(1, limit // 2)]
            if best_share >= _CONVINCING:
                hits = [*hits, *_others(by_meaning, hits)][: limit + reach.beyond_limit]
            else:
                hits = [*_as_found_by_words(by_meaning, hits), *_others(hits, by_meaning)][:limit]
    if full:
        return hits
    return [replace(hit, text=_shortened(hit, query, pieces.get(hit))) for hit in hits]


def _by_words(
    query: str, index: SearchIndex, current: Sequence[Hit], journal: Journal, limit: int
) -> tuple[list[Hit], float]:
    """Gives the hits, and the largest share of the query that one of them holds.

    The strong matches in memory lead because it is the distilled part, and the weak ones follow the
    events. The scores of two indexes do not compare, so it goes by the share that each holds.
    """
    terms = query_terms(query)
    in_journal = journal.matches(terms, limit)
    in_memory, counted = search_memory(terms, index, current, limit)
    rarity = Rarity(query, [*counted, in_journal])

    shares = [0.0]

    def judged(hit: Hit, held: Collection[str]) -> Hit:
        shares.append(rarity.share(held))
        return hit if shares[-1] >= _GOOD else replace(hit, match="weak")

    events = [
        judged(of_event(event), in_journal.best.get(place, ()))
        for place, event in _ranked_events(query, in_journal, journal, limit)
    ]
    threshold = _STRONG * max(map(rarity.of, in_journal.best.values()), default=0)
    strong: list[Hit] = []
    weak: list[Hit] = []
    pages: list[str] = []
    for found in in_memory:
        if found.hit.kind == PAGE:
            pages.append(found.hit.id)
            if pages.count(found.hit.id) > _SECTIONS_OF_A_PAGE:
                continue
        part = strong if rarity.of(found.terms) >= threshold else weak
        part.append(judged(found.hit, found.terms))
    return _in_order(strong, events, weak, limit), max(shares)


def _by_signs(
    query: str, index: SearchIndex, current: Sequence[Hit], journal: Journal, limit: int
) -> list[Hit]:
    """Looks for punctuation alone, which no index holds."""
    older = [stored.hit for stored in without_repeats(index.holding(query), current)]
    passages = [hit for hit in reversed([*older, *current]) if query in hit.text]
    return _in_order(passages, list(map(of_event, journal.holding(query, limit))), [], limit)


def _in_order(strong: list[Hit], events: list[Hit], weak: list[Hit], limit: int) -> list[Hit]:
    lead = max((limit + 1) // 2, limit - len(events))
    return [*strong[:lead], *events, *weak][:limit]


def _as_found_by_words(by_meaning: Sequence[Hit], by_words: Sequence[Hit]) -> list[Hit]:
    """Lets a hit that is in both lists stay a good match by words, if it is one."""
    good = {(hit.id, hit.text): hit for hit in by_words if hit.match == "words"}
    return [good.get((hit.id, hit.text), hit) for hit in by_meaning]


def _others(hits: Sequence[Hit], shown: Sequence[Hit]) -> list[Hit]:
    known = {(hit.id, hit.text) for hit in shown}
    return [hit for hit in hits if (hit.id, hit.text) not in known]


def _matches_well(hits: Sequence[Hit]) -> bool:
    return any(hit.match == "words" for hit in hits)


def best_events(query: str, found: Matches, journal: Journal, limit: int) -> list[Event]:
    return [event for _, event in _ranked_events(query, found, journal, limit)]


def _ranked_events(
    query: str, found: Matches, journal: Journal, limit: int
) -> list[tuple[int, Event]]:
    places = journal.places(ranking.surroundings(found.best))
    ranked = ranking.rank(query, found.best, places)[:limit]
    events = [(number, journal.get(places[number].event)) for number in ranked]
    return [(number, event) for number, event in events if event and searchable_text(event)]


def caveat(hits: Sequence[Hit]) -> str:
    """Says that nothing matches well, or gives "" if something does."""
    if not hits:
        return "Nothing found. Try other words."
    if _matches_well(hits):
        return ""
    if hits[0].match == "meaning":
        return "Nothing matches these words well. The closest, by meaning first:"
    return "Nothing matches these words well. Try others. The closest:"


def as_text(hits: Sequence[Hit]) -> str:
    return "\n".join(filter(None, [caveat(hits), *map(as_line, hits)]))


def as_line(hit: Hit) -> str:
    about = [hit.date, hit.kind]
    if hit.section:
        about.append(f"under {fold(hit.section)}")
    if hit.retired:
        about.append(f"RETIRED ({fold(hit.retired)})")
    if hit.match == "meaning":
        about.append("close in meaning")
    return f"[{hit.id}] {', '.join(filter(None, about))}: {hit.text}"


def _shortened(hit: Hit, query: str, piece: str | None) -> str:
    if piece is None:
        return excerpt(hit.text, query)
    text = fold(hit.text)
    return _stretch(text, text.find(piece))


def excerpt(text: str, query: str) -> str:
    """Gives the stretch of the text that holds the most of the query."""
    text = fold(text)
    if len(text) <= _EXCERPT:
        return text
    terms = {query, *query.split(), *words(query)} - STOP_WORDS
    stems = {term.casefold()[: max(4, len(term) - 3)] for term in terms}
    stems |= {term.casefold() for term in terms}

    def held(at: int) -> int:
        return sum(map(text[at : at + _EXCERPT].casefold().__contains__, stems))

    return _stretch(text, max(range(0, len(text) - _EXCERPT // 2, _EXCERPT // 2), key=held))


def _stretch(text: str, start: int) -> str:
    end = start + _EXCERPT
    before = "…" if start > 0 else ""
    after = "…" if end < len(text) else ""
    return f"{before}{text[start:end]}{after}"
