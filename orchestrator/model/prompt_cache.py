"""What the API's prompt cache holds of a conversation, and when it pays to renew that."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from orchestrator.clock import Deadline
from orchestrator.model.prices import Model, Usage

_LIFE = timedelta(minutes=5)
_RENEW_AFTER = timedelta(minutes=4)


@dataclass
class CachedPrompt:
    request: dict[str, Any]
    tokens: int
    used_at: datetime
    """An entry's life runs from the start of the request that last used it."""
    renewals: int = 0

    def is_alive(self, now: datetime) -> bool:
        return now - self.used_at < _LIFE

    def is_worth_renewing(self, now: datetime, model: Model) -> bool:
        """Says whether it is about to expire, and its renewals cost less than writing it anew."""
        if now - self.used_at < _RENEW_AFTER or not self.is_alive(now):
            return False
        read = model.cost(Usage(cache_read=self.tokens))
        saved = model.cost(Usage(cache_write=self.tokens)) - read
        return (self.renewals + 1) * read < saved


@dataclass
class PhaseDeadline(Deadline):
    """A deadline that does a chore when it is looked at, as it is all through a long command."""

    chore: Callable[[], None] = lambda: None
    interrupt: Callable[[], None] = lambda: None
    """It is called as often as the chore, and may raise to end the phase."""
    _thread: int = field(default_factory=threading.get_ident)

    def left(self) -> float:
        super().left()
        if threading.get_ident() == self._thread:  # A database belongs to the phase's own thread.
            self.interrupt()
            self.chore()
        return super().left()

    def postpone(self, seconds: float) -> None:
        """Leaves some time out of the count."""
        self._started += seconds
