"""Notices a creature that goes round in circles. Polling whose output changes is no circle."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import ToolCalled, WakeStarted
from orchestrator.journal.store import Journal

_REMEMBERED = 20
_WAKES_COMPARED = 5


def _request(action: Event) -> tuple[str, str]:
    given = action.payload(ToolCalled)["input"]
    asked = {key: value for key, value in given.items() if key != "timeout"}
    return action.tool, json.dumps(asked, sort_keys=True)


def found_nothing_new(journal: Journal) -> bool:
    """Tells whether the latest wake only repeated actions, each with the result of last time.

    Where it looked at the world, only that counts, so a new diary line about it is no news.
    """
    starts = journal.tail(_WAKES_COMPARED + 1, WakeStarted)
    if not starts:
        return False
    by_wake: dict[int, list[Event]] = defaultdict(list)
    for action in journal.since(starts[0].id, ToolCalled):
        if action.phase == Phase.WAKE and action.data["ran"] and action.tool != "sleep":
            by_wake[action.wake].append(action)
    latest = by_wake.pop(starts[-1].wake, [])
    before: dict[tuple[str, str], set[str]] = {}
    for actions in by_wake.values():
        before |= _results(actions)
    looks = [action for action in latest if action.shows_world] or latest
    return all(before.get(request) == seen for request, seen in _results(looks).items())


def _results(actions: Iterable[Event]) -> dict[tuple[str, str], set[str]]:
    results = defaultdict(set)
    for action in actions:
        results[_request(action)].add(action.text)
    return results


@dataclass
class LoopDetector:
    """Counts actions in a row that were seen before, with the same input and the same output."""

    warn_at: int
    sleep_at: int
    repeats: int = 0
    _warned_at: int | None = None
    _recent: deque[int] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))

    def see(self, action: Event) -> None:
        if action.tool == "progress":  # It was asked for, and breaks no circle.
            return
        fingerprint = hash((_request(action), action.text))
        self.repeats = self.repeats + 1 if fingerprint in self._recent else 0
        self._recent.append(fingerprint)
        if not self.repeats:
            self._warned_at = None

    def forget(self) -> None:
        """Starts afresh. What the operator asks for again is no circle."""
        self._recent.clear()
        self.repeats = 0
        self._warned_at = None

    def must_sleep(self) -> bool:
        """Tells whether the loop went on after a warning that the creature had a turn to heed."""
        if self._warned_at is None:
            return False
        return self.repeats >= max(self.sleep_at, self._warned_at + 1)

    def warning(self) -> str:
        if self.repeats < self.warn_at or self._warned_at is not None:
            return ""
        self._warned_at = self.repeats
        return (
            f"Your last {self.repeats} actions repeated earlier ones, with the same results. Do "
            "something different. If you are waiting for something, sleep and look again later. "
            "If this goes on, you will be put to sleep."
        )
