"""What a conversation's tools open when they first need it, and what is closed at its end."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, TypeVar

from orchestrator.clock import Deadline

T = TypeVar("T")


class HeldOpen:
    def __init__(self, deadline: Deadline, stack: ExitStack) -> None:
        self.deadline = deadline
        """The conversation's own, which every long wait must look at."""
        self._stack = stack
        self._opened: dict[str, Any] = {}

    def get(self, key: str, opener: Callable[[], AbstractContextManager[T]]) -> T:
        if key not in self._opened:
            self._opened[key] = self._stack.enter_context(opener())
        found: T = self._opened[key]
        return found
