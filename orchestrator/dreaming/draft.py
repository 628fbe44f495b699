"""Tries a dream's changes on a copy as they are called, and applies them together at the end."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel

from orchestrator.errors import Refused
from orchestrator.memory.changes import Refusal
from orchestrator.memory.entries import Memory
from orchestrator.memory.held_retirements import hold_mass_retirement
from orchestrator.memory.operations import OperationCounts, Operations

Request = TypeVar("Request", bound=BaseModel)


@dataclass(frozen=True)
class _Step:
    operation: Callable[[Operations, Any], str]
    request: BaseModel
    saw: dict[str, object]
    """The entries that it touches, as they were when the dream decided."""


class Draft:
    def __init__(self, operations: Operations) -> None:
        self.operations = operations
        self._steps: list[_Step] = []

    def tool(self, operation: Callable[[Operations, Request], str]) -> Callable[[Request], str]:
        """Makes a tool that runs an operation on the copy, and notes it for `apply`."""

        def run(request: Request) -> str:
            saw = _entries_named(self.operations.memory, request)
            result = operation(self.operations, request)
            self._steps.append(_Step(operation, request, saw))
            return result

        return run

    def rehearse(self, operation: Callable[[Operations, Request], str], request: Request) -> None:
        """Raises what the operation would raise, and changes nothing."""
        real = self.operations
        throwaway = replace(real, memory=real.memory.clone(), tally=deepcopy(real.tally))
        try:
            operation(throwaway, request)
        except Refused:
            real.tally = (
                throwaway.tally
            )  # Its citations count, since it will not be tried in earnest.
            raise

    def apply(self, memory: Memory, now: datetime) -> list[Refusal]:
        """Replays the steps on today's memory. Where the operator got there first, they win."""
        operations = replace(self.operations, memory=memory, now=now, tally=OperationCounts())
        before = memory.clone()
        conflicts = []
        for step in self._steps:
            try:
                for entry_id, present in _entries_named(memory, step.request).items():
                    if present != step.saw[entry_id]:
                        raise Refused(
                            f"{entry_id} was edited or removed while the dream ran. "
                            "The operator's version stands."
                        )
                step.operation(operations, step.request)
            except Refused as refusal:
                conflicts.append(
                    Refusal.of(step.operation.__name__, vars(step.request), str(refusal))
                )
        hold_mass_retirement(before, memory, operations.settings.hold_share)
        return conflicts


def _entries_named(memory: Memory, request: BaseModel) -> dict[str, object]:
    """Gives the present state of each entry that a request names, or None for a missing one."""
    given = request.model_dump()
    keys: Sequence[str | None] = [
        given.get("id"),
        given.get("replaces"),
        given.get("candidate"),
        given.get("name"),
        *given.get("supersedes", ()),
    ]
    states: dict[str, object] = {}
    for key in filter(None, keys):
        if entry := memory.item(key) or memory.skill(key):
            states[key] = entry.model_dump(include={"text", "tier", "pinned", "file"})
        else:
            states[key] = None
    return states
