"""Finds texts that are alike. It only ever nominates: no score tells a rewording from a denial."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from heapq import nlargest

CLOSE = 0.5
"""The score from which a pair of texts is worth a look."""
_GRAM = 3
_COMPARED = 1000


class SimilarityIndex:
    """Compares texts by cosine, over the three-letter pieces of their words, weighted by rarity."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        pieces = {key: _pieces(text) for key, text in texts.items()}
        self._size = len(texts)
        self._counts = Counter(piece for found in pieces.values() for piece in found)
        self._holders: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for key, found in pieces.items():
            for piece, weight in self._vector(found).items():
                self._holders[piece].append((key, weight))

    def nearest(self, text: str, limit: int = 5) -> list[tuple[str, float]]:
        """Gives the keys of the most similar texts with their scores, best first."""
        scores: dict[str, float] = defaultdict(float)
        for piece, weight in self._vector(_pieces(text)).items():
            for key, other in self._holders.get(piece, ()):
                scores[key] += weight * other
        return nlargest(limit, scores.items(), key=lambda scored: scored[1])

    def _vector(self, pieces: set[str]) -> dict[str, float]:
        weights = {p: 1 + math.log((self._size + 1) / (self._counts[p] + 1)) for p in pieces}
        length = math.hypot(*weights.values())
        return {piece: weight / length for piece, weight in weights.items()}


def close_pairs(texts: Mapping[str, str], among: list[str]) -> list[tuple[str, str, float]]:
    """Gives the pairs worth a look that have one of `among` in them, closest first."""
    index = SimilarityIndex(texts)
    pairs: dict[frozenset[str], tuple[str, str, float]] = {}
    for key in among:
        for other, score in index.nearest(texts[key], 3):
            if other != key and score >= CLOSE:
                pairs.setdefault(frozenset((key, other)), (other, key, score))
    return sorted(pairs.values(), key=lambda pair: -pair[2])


def _pieces(text: str) -> set[str]:
    words = (f" {word} " for word in re.findall(r"\w+", text[:_COMPARED].casefold()))
    return {word[at : at + _GRAM] for word in words for at in range(len(word) - _GRAM + 1)}
