"""Whatever waits for the operator, across the home."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.memory import provenance
from orchestrator.memory.store import FOLDER
from orchestrator.text import count
from orchestrator.views.summary import CreatureSummary

Kind = Literal["parked", "question", "proposal", "held"]
_URGENCY: tuple[Kind, ...] = ("parked", "question", "proposal", "held")


@dataclass(frozen=True)
class AttentionItem:
    creature: str
    kind: Kind
    text: str


def attention_items(home: Home, seen: Sequence[CreatureSummary]) -> list[AttentionItem]:
    """The most pressing first."""
    found = (need for glance in seen for need in _of(home, glance))
    return sorted(found, key=lambda need: _URGENCY.index(need.kind))


def _of(home: Home, glance: CreatureSummary) -> Iterator[AttentionItem]:
    if glance.state == "parked":
        yield AttentionItem(glance.name, "parked", glance.reason)
    if glance.question:
        yield AttentionItem(glance.name, "question", glance.question)
    if waiting := glance.proposals_waiting:
        yield AttentionItem(glance.name, "proposal", f"{count(waiting, 'proposal')} to review")
    if held := _held(f"{home.root}/{glance.name}/{FOLDER}/{provenance.STATE}"):
        yield AttentionItem(glance.name, "held", f"{count(held, 'retirement')} held for you")


def _held(path: str) -> int:
    """Asked of every creature, so it opens only a file that has changed, and makes no Path."""
    try:
        about = os.stat(path)  # noqa: PTH116
        return _count_held(path, (about.st_ino, about.st_ctime_ns))
    except (OSError, TorporError):  # That creature's own page says what is wrong.
        return 0


@lru_cache(maxsize=20_000)
def _count_held(path: str, _stamp: tuple[int, int]) -> int:
    return len(provenance.read({provenance.STATE: Path(path).read_bytes()}).held)
