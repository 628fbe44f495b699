"""A dream's changes: tried on a copy when they are called, and applied together at the end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel

from orchestrator.dreaming.record import Refusal
from orchestrator.errors import Refused
from orchestrator.memory.entries import Memory, Observation
from orchestrator.memory.operations import Operations
from orchestrator.text import brief

Request = TypeVar("Request", bound=BaseModel)
_FEW = 3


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
        def run(request: Request) -> str:
            saw = _touched(self.operations.memory, request)
            result = operation(self.operations, request)
            self._steps.append(_Step(operation, request, saw))
            return result

        return run

    def apply(self, memory: Memory, now: datetime) -> list[Refusal]:
        """Replays the steps on today's memory. Where the operator got there first, they win."""
        operations = replace(self.operations, memory=memory, now=now, added=0, added_red=0)
        size = len(memory.entries())
        conflicts = []
        for step in self._steps:
            try:
                for entry_id, present in _touched(memory, step.request).items():
                    if present != step.saw[entry_id]:
                        raise Refused(
                            f"{entry_id} was edited or removed while the dream ran. "
                            "The operator's version stands."
                        )
                step.operation(operations, step.request)
            except Refused as refusal:
                text = subject(step.request.model_dump())
                tool = step.operation.__name__
                conflicts.append(Refusal(tool=tool, text=text, reason=str(refusal)))
        _hold_mass_retirement(memory, max(_FEW, size * operations.settings.hold_share))
        return conflicts


def subject(given: dict[str, Any]) -> str:
    """What a call was about, for the log."""
    keys = ("text", "claim", "id", "event", "command")
    return brief(str(next((given[key] for key in keys if given.get(key)), "")), 300)


def _touched(memory: Memory, request: BaseModel) -> dict[str, object]:
    given = request.model_dump()
    named: Sequence[str | None] = [
        given.get("id"),
        given.get("replaces"),
        *given.get("supersedes", ()),
    ]
    entries = {entry_id: memory.entry(entry_id) for entry_id in named if entry_id}
    return {
        entry_id: entry and entry.model_dump(include={"text", "tier", "pinned"})
        for entry_id, entry in entries.items()
    }


def _hold_mass_retirement(memory: Memory, limit: float) -> None:
    # One entry giving way to one successor is a correction, and loses nothing.
    corrected = {entry.supersedes[0] for entry in memory.observations.values() if entry.supersedes}
    losses = [r for r in memory.retired if r.entry.id not in corrected]
    if len(losses) <= limit:
        return
    held = {retirement.entry.id: retirement for retirement in (*memory.held, *losses)}
    memory.held = list(held.values())
    memory.retired = [r for r in memory.retired if r.entry.id in corrected]
    for entry in (retirement.entry for retirement in losses):
        if isinstance(entry, Observation):
            memory.observations[entry.id] = entry
        else:
            memory.rules[entry.id] = entry
    memory.observations = dict(
        sorted(memory.observations.items(), key=lambda item: int(item[0][1:]))
    )
