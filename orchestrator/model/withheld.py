"""Keeps output that drew a refusal out of later requests, however it is indented, folded or cut."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from orchestrator.journal.payloads import ModelRefused, WithheldData
from orchestrator.journal.store import Journal

MARK = "[withheld: this output drew a refusal from the model]"
_WINDOW = 24
"""So many characters of a passage in a row, not counting white space, are withheld anywhere."""
_SHORTEST_PASSAGE = 6
_LEAST_VARIETY = 4  # A row of dashes is in too many outputs.
_REMEMBERED_REFUSALS = 50


class Withheld:
    """Replaces certain passages in any text with a mark."""

    def __init__(self, passages: Iterable[str] = ()) -> None:
        self._windows: dict[int, set[str]] = {}
        """The runs of characters to look for, by their length."""
        for passage in map(_squeezed, passages):
            if len(passage) >= _SHORTEST_PASSAGE:
                size = min(_WINDOW, len(passage))
                runs = (passage[at : at + size] for at in range(len(passage) - size + 1))
                varied = (run for run in runs if len(set(run)) >= _LEAST_VARIETY)
                self._windows.setdefault(size, set()).update(varied)

    @classmethod
    def recorded_in(cls, journal: Journal) -> "Withheld":
        refusals = journal.tail(_REMEMBERED_REFUSALS, ModelRefused)
        outputs = [output for refusal in refusals for output in refusal.data["withheld"]]
        return cls(passage for output in outputs for passage in _passages(journal, output))

    def __call__(self, text: str) -> str:
        if not self._windows:
            return text
        spans = sorted(self._spans(_squeezed(text)))
        if not spans:
            return text
        places = [match.start() for match in re.finditer(r"\S", text)]
        parts: list[str] = []
        copied = 0
        covered = -1
        for start, end in spans:
            if start > covered:  # Spans that overlap or touch share one mark.
                parts += [text[copied : places[start]], MARK]
            covered = max(covered, end)
            copied = places[covered - 1] + 1
        return "".join([*parts, text[copied:]])

    def _spans(self, squeezed: str) -> Iterator[tuple[int, int]]:
        for size, windows in self._windows.items():
            for at in range(len(squeezed) - size + 1):
                if squeezed[at : at + size] in windows:
                    yield at, at + size


def harmless_lines(output: str, accepted: str) -> list[int]:
    """Gives the numbers of the lines of an output that the model has read before, unrefused."""
    known = set(map(_squeezed, accepted.splitlines()))
    lines = enumerate(map(_squeezed, output.splitlines()))
    # A short line stays with its neighbours, or they might be left too short to recognise.
    return [number for number, line in lines if len(line) >= _WINDOW and line in known]


def _passages(journal: Journal, output: WithheldData) -> Iterator[str]:
    """Gives the stretches of an output that lie between its harmless lines."""
    event = journal.get(output["event"])
    harmless = set(output["harmless_lines"])
    lines = enumerate(event.text.splitlines() if event else [])
    for is_harmless, stretch in groupby(lines, lambda numbered: numbered[0] in harmless):
        if not is_harmless:
            yield "".join(line for _, line in stretch)


def _squeezed(text: str) -> str:
    return re.sub(r"\s+", "", text)
