"""Ranks the events that match a query by their own words and by what surrounds them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from orchestrator.journal.bm25 import Scores
from orchestrator.journal.store import SearchRow
from orchestrator.journal.tokenizer import STOP_WORDS, quoted, words

# What an event lends to those around it. An answer follows its question, so later ones get more.
_LENT = {-2: 0.3, -1: 0.5, 1: 0.7, 2: 0.4}
_SELF_CONTAINED = 450
"""The length at which an event lends and borrows half as much. A long one is its own context."""
_WAKE = 0.3
"""What a term counts for when it is only elsewhere in the same wake."""
_AUTHOR = 1.6
"""For an event whose author the query names, as in "what did the operator say?"."""
_MENTION = 0.25
"""What that name counts for as a word. Authors seldom write their own."""
_SUBSTANTIAL = 200
"""The length below which an event counts for less. BM25 favours short ones, which say little."""
_BREVITY = 0.3


def surroundings(matched: Iterable[int]) -> set[int]:
    """Gives the numbers of the rows that `rank` needs: the matches and their neighbours."""
    return {number + step for number in matched for step in (0, *_LENT)}


def rank(query: str, matched: Mapping[int, Scores], places: Mapping[int, SearchRow]) -> list[int]:
    """Gives the numbers of the rows, best first. Of two equals, the later comes first."""
    named = authors_named(query, {place.author for place in places.values()})
    names = {quoted(word): _MENTION for author in named for word in words(author)}
    matched = {
        number: {term: score * names.get(term, 1) for term, score in scores.items()}
        for number, scores in matched.items()
    }
    near = _with_neighbours(matched, places)
    wakes: dict[int, dict[str, float]] = defaultdict(dict)
    for number, scores in matched.items():
        _raise_to(wakes[places[number].wake], scores, 1)

    def score(number: int) -> float:
        place = places[number]
        local = sum(near[number].values())
        wake = sum(wakes[place.wake].values())
        total = local + _WAKE * _openness(place) * (wake - local)
        substance: float = min(1, place.length / _SUBSTANTIAL) ** _BREVITY
        return total * substance * (_AUTHOR if place.author in named else 1)

    return sorted(near, key=lambda number: (score(number), number), reverse=True)


def _with_neighbours(
    matched: Mapping[int, Scores], places: Mapping[int, SearchRow]
) -> dict[int, dict[str, float]]:
    near = {number: dict(scores) for number, scores in matched.items()}
    for number, scores in matched.items():
        lender = places[number]
        for step, share in _LENT.items():
            borrower = places.get(number + step)
            if borrower and borrower.wake == lender.wake:
                weight = share * min(_openness(lender), _openness(borrower))
                _raise_to(near.setdefault(number + step, {}), scores, weight)
    return near


def _raise_to(scores: dict[str, float], others: Scores, weight: float) -> None:
    """Keeps each term's best score, so that context helps by adding terms and not by repeating."""
    for term, score in others.items():
        scores[term] = max(scores.get(term, 0), weight * score)


def _openness(place: SearchRow) -> float:
    """Gives how freely an event lends and borrows, from 1 for a short one down to 0."""
    return 1 / (1 + (place.length / _SELF_CONTAINED) ** 4)


def authors_named(query: str, authors: set[str]) -> set[str]:
    asked = set(words(query)) - STOP_WORDS
    return {author for author in authors if asked.intersection(words(author))}
