"""Whatever waits for the operator, across the home."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from orchestrator.errors import TorporError
from orchestrator.home.calls_folder import WAITING_MARK
from orchestrator.home.paths import Home
from orchestrator.home.snapshot import Stamp, stamp_of
from orchestrator.memory import pages, provenance
from orchestrator.memory.store import FOLDER
from orchestrator.text import count
from orchestrator.views.summary import CreatureSummary

Kind = Literal["parked", "question", "call", "proposal", "held"]
_URGENCY: tuple[Kind, ...] = ("parked", "question", "call", "proposal", "held")
_counted: dict[str, tuple[Stamp, int]] = {}
"""How many held changes each file had when it was last read."""


@dataclass(frozen=True)
class AttentionItem:
    creature: str
    kind: Kind
    text: str


def attention_items(home: Home, seen: Sequence[CreatureSummary]) -> list[AttentionItem]:
    """Gives what waits for the operator among these creatures, the most pressing first."""
    items = (item for summary in seen for item in _items_of(home, summary))
    return sorted(items, key=lambda item: _URGENCY.index(item.kind))


def _items_of(home: Home, summary: CreatureSummary) -> Iterator[AttentionItem]:
    name = summary.name
    if summary.state == "parked":
        yield AttentionItem(name, "parked", summary.reason)
    if summary.question:
        yield AttentionItem(name, "question", summary.question)
    if os.path.exists(f"{home.root}/{name}/{WAITING_MARK}"):  # noqa: PTH110 (a Path costs more)
        yield AttentionItem(name, "call", "A tool call waits for your approval")
    if summary.proposals_waiting:
        proposals = count(summary.proposals_waiting, "proposal")
        yield AttentionItem(name, "proposal", f"{proposals} to review")
    held = _held(f"{home.root}/{name}/{FOLDER}/{provenance.STATE}")
    held_pages = _held(f"{home.root}/{name}/{FOLDER}/{pages.RECORD}")
    if held or held_pages:
        changes = count(held + held_pages, "memory change" if held_pages else "retirement")
        yield AttentionItem(name, "held", f"{changes} held for you")


def _held(path: str) -> int:
    """Counts held changes. It runs for every creature, so it reads only a changed file."""
    try:
        stamp = stamp_of(path)
        if path not in _counted or _counted[path][0] != stamp:
            _counted[path] = stamp, _count_held(path)
        return _counted[path][1]
    except (OSError, TorporError):  # That creature's own page says what is wrong.
        return 0


def _count_held(path: str) -> int:
    saved = Path(path).read_bytes()
    if path.endswith(pages.RECORD):
        return len(pages.Pages({pages.RECORD: saved}.get).held)
    return len(provenance.read({provenance.STATE: saved}).held)
