"""Notices a creature that goes round in circles. Polling whose output changes is no circle."""

import json
from collections import deque
from dataclasses import dataclass, field

from orchestrator.journal.events import Event
from orchestrator.journal.payloads import ToolCalled

_REMEMBERED = 20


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
        asked = {
            key: value
            for key, value in action.payload(ToolCalled)["input"].items()
            if key != "timeout"
        }
        fingerprint = hash((action.tool, json.dumps(asked, sort_keys=True), action.text))
        self.repeats = self.repeats + 1 if fingerprint in self._recent else 0
        self._recent.append(fingerprint)
        if not self.repeats:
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
