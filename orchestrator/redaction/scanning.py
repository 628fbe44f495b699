"""Searches long texts quickly, by trying a pattern only where a match could begin."""

import re
from collections.abc import Callable, Iterable, Iterator


def positions_of(text: str, words: Iterable[str]) -> Iterator[int]:
    """Gives every position at which one of the words begins, word by word."""
    for word in words:
        at = text.find(word)
        while at >= 0:
            yield at
            at = text.find(word, at + 1)


def matches_at(
    pattern: re.Pattern[str], text: str, starts: Iterable[int]
) -> Iterator[re.Match[str]]:
    """Gives the matches that begin at these positions and do not overlap.

    `finditer` tries every position, which is too slow for a whole journal.
    """
    done = 0
    for start in sorted(starts):
        if start < done:
            continue
        if found := pattern.match(text, start):
            done = found.end()
            yield found


def replace_matches(
    text: str, found: Iterable[re.Match[str]], by: Callable[[re.Match[str]], str]
) -> str:
    parts = []
    done = 0
    for match in found:
        parts += [text[done : match.start()], by(match)]
        done = match.end()
    return "".join([*parts, text[done:]])
