"""Finds texts that are alike. It only ever nominates: no score tells a rewording from a denial."""

import math
import re
import zlib
from collections import Counter, deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from heapq import nlargest

from orchestrator.caches import empty_with_caches

CLOSE = 0.5
"""The score from which a pair of texts is worth a look."""
_GRAM = 3
_COMPARED = 1000
_SHORTLIST = 30
_SIGNATURE_BITS = 2048


@dataclass(frozen=True, eq=False)
class _Corpus:
    """What is known of a set of texts. It never changes, so threads can share it."""

    signatures: dict[str, tuple[int, float]] = field(default_factory=dict)
    """For each text, one bit for each of its pieces, and the length of that as a vector."""
    counts: Counter[str] = field(default_factory=Counter)
    """How many of the texts hold each piece."""

    def changed_to(self, texts: set[str]) -> "_Corpus":
        """Gives the corpus of other texts, working only on those that differ."""
        signatures = self.signatures.copy()
        counts = self.counts.copy()
        for text in self.signatures.keys() - texts:
            del signatures[text]
            for piece in _pieces(text):
                counts[piece] -= 1
                if not counts[piece]:
                    del counts[piece]
        for text in texts - self.signatures.keys():
            pieces = _pieces(text)
            signature = _signature(pieces)
            signatures[text] = signature, math.sqrt(signature.bit_count() or 1)
            counts.update(pieces)
        return _Corpus(signatures, counts)


_recent: deque[_Corpus] = deque(maxlen=16)
"""A memory changes little between two dreams, so its next corpus is made from its last."""
empty_with_caches(_recent.clear)


def _corpus_of(texts: set[str]) -> _Corpus:
    for earlier in list(_recent):
        if len(texts.symmetric_difference(earlier.signatures)) <= len(texts) // 2:
            with suppress(ValueError):  # Another thread may have taken it.
                _recent.remove(earlier)
            break
    else:
        earlier = _Corpus()
    corpus = earlier.changed_to(texts)
    _recent.appendleft(corpus)
    return corpus


class SimilarityIndex:
    """Compares texts by cosine, over the three-letter pieces of their words, weighted by rarity.

    Only the texts that share the most pieces with the one in question are weighed.
    """

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = dict(texts)
        self._corpus = _corpus_of(set(texts.values()))
        self._keys = list(texts)
        self._signatures = [self._corpus.signatures[text] for text in texts.values()]
        self._vectors: dict[str, dict[str, float]] = {}

    def nearest(self, text: str, limit: int = 5) -> list[tuple[str, float]]:
        """Gives the keys of the most similar texts with their scores, best first."""
        pieces = _pieces(text)
        wanted = self._vector(pieces)
        scores = []
        for key in self._shortlist(pieces, _SHORTLIST + limit):
            if key not in self._vectors:
                self._vectors[key] = self._vector(_pieces(self._texts[key]))
            other = self._vectors[key]
            if shared := wanted.keys() & other.keys():
                scores.append((key, math.fsum(wanted[piece] * other[piece] for piece in shared)))
        return nlargest(limit, scores, key=lambda scored: scored[1])

    def _shortlist(self, pieces: set[str], size: int) -> list[str]:
        wanted = _signature(pieces)
        overlaps = [(wanted & other).bit_count() / length for other, length in self._signatures]
        best = nlargest(size, range(len(overlaps)), key=overlaps.__getitem__)
        return [self._keys[at] for at in sorted(best)]

    def _vector(self, pieces: set[str]) -> dict[str, float]:
        size = len(self._corpus.signatures)
        counts = self._corpus.counts
        weights = {p: 1 + math.log((size + 1) / (counts.get(p, 0) + 1)) for p in pieces}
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


def _signature(pieces: set[str]) -> int:
    places = {zlib.crc32(piece.encode()) % _SIGNATURE_BITS for piece in pieces}
    return sum(1 << place for place in places)


def _pieces(text: str) -> set[str]:
    words = (f" {word} " for word in re.findall(r"\w+", text[:_COMPARED].casefold()))
    return {word[at : at + _GRAM] for word in words for at in range(len(word) - _GRAM + 1)}
