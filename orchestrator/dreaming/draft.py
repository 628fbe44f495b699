"""Tries a dream's changes on a copy as they are called, and applies them together at the end."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel

from orchestrator.dreaming.referee_items import RefereeItem, item_for
from orchestrator.errors import Refused
from orchestrator.memory.changes import Refusal, steps_between
from orchestrator.memory.entries import Memory, Ruling, RulingOutcome
from orchestrator.memory.evidence import cite, doubts
from orchestrator.memory.held_changes import Holding, hold_for_review
from orchestrator.memory.held_retirements import hold_mass_retirement
from orchestrator.memory.operations import OperationCounts, Operations
from orchestrator.memory.tool_inputs import Quote

Request = TypeVar("Request", bound=BaseModel)
_HOPED_FOR = Ruling(outcome=RulingOutcome.SUPPORTED)
_NOT_ASKED = Ruling(outcome=RulingOutcome.NOT_REFEREED, why="The referee was not asked.")


@dataclass(frozen=True)
class _Step:
    operation: Callable[[Operations, Any], str]
    request: BaseModel
    item: RefereeItem | None
    new_ids: dict[str, str]
    """The ids that it gave out in the draft, by their letter."""


class Draft:
    """The copy follows code's own rules, as memory will if the referee gives no ruling."""

    def __init__(self, operations: Operations) -> None:
        self.operations = replace(operations, is_draft=True)
        self.unsettled: set[str] = set()
        """After `apply`, the events that were cited for a change that did not enter."""
        self._at_start = operations.memory.clone()
        self._steps: list[_Step] = []

    @property
    def items(self) -> list[RefereeItem]:
        """What the referee is to rule on, in the order in which it was asked for."""
        return [step.item for step in self._steps if step.item]

    def tool(self, operation: Callable[[Operations, Request], str]) -> Callable[[Request], str]:
        """Makes a tool that runs an operation on the copy, and notes it for `apply`."""

        def run(request: Request) -> str:
            memory = self.operations.memory
            last_ids = dict(memory.marks.last_ids)
            self._name_events(getattr(request, "evidence", []))
            item = self._item(request)
            if item and self._hangs_on_referee(item):
                result = self._leave_to_referee(operation, request, item)
            else:
                result = operation(self.operations, request)
            self._steps.append(_Step(operation, request, item, _ids_since(last_ids, memory)))
            return result

        return run

    def rehearse(self, operation: Callable[[Operations, Request], str], request: Request) -> None:
        """Raises what the operation would raise even with the referee's support."""
        real = self.operations
        throwaway = replace(real, memory=real.memory.clone(), tally=deepcopy(real.tally))
        item = self._item(request)
        if item and self._hangs_on_referee(item):
            throwaway.ruling = _HOPED_FOR
        try:
            operation(throwaway, request)
        except Refused:
            real.tally = throwaway.tally  # Its citations count, as it will not be tried in earnest.
            raise

    def apply(self, memory: Memory, now: datetime, rulings: Sequence[Ruling] = ()) -> list[Refusal]:
        """Replays the steps on today's memory, given one ruling for each of `items`.

        Where the operator got there first, they win.
        """
        operations = replace(
            self.operations, memory=memory, now=now, tally=OperationCounts(), is_draft=False
        )
        before = memory.clone()
        remaining = iter(rulings)
        real_ids: dict[str, str | None] = {}
        refusals = []
        for step in self._steps:
            ruling = next(remaining, _NOT_ASKED) if step.item else None
            last_ids = dict(memory.marks.last_ids)
            entered = not (ruling and ruling.turns_down)
            try:
                self._require_untouched(step.request, before, real_ids)
                request = _with_real_ids(step.request, real_ids)
                _carry_out(step, replace(operations, ruling=ruling), request)
            except Refused as refusal:
                entered = False
                refusals.append(
                    Refusal.of(step.operation.__name__, vars(step.request), str(refusal))
                )
            if step.item and not entered:
                self.unsettled |= {citation.event for citation in step.item.evidence}
            given_out = _ids_since(last_ids, memory)
            for letter, draft_id in step.new_ids.items():
                real_id = given_out.get(letter, "")
                real_ids[draft_id] = real_id if memory.item(real_id) else None
        hold_mass_retirement(before, memory, operations.settings.hold_share)
        hold_for_review(before, memory, operations.settings, operations.author, now)
        return refusals

    def _name_events(self, quotes: list[Quote]) -> None:
        """A quote without an event means the latest that holds it, which `apply` must not shift."""
        journal = self.operations.journal
        for quote in quotes:
            if not quote.event:
                with suppress(Refused):  # The operation finds the same fault, and counts it.
                    quote.event = cite(journal, "", quote.quote, refereed=True).event

    def _item(self, request: BaseModel) -> RefereeItem | None:
        try:
            return item_for(self.operations, request)
        except Refused:
            return None  # The operation finds the same fault, and counts it.

    def _hangs_on_referee(self, item: RefereeItem) -> bool:
        return self.operations.settings.referee and item.needs_support

    def _leave_to_referee(
        self, operation: Callable[[Operations, Request], str], request: Request, item: RefereeItem
    ) -> str:
        """Accepts a request that code alone would refuse, or would take for a mere claim."""
        self.rehearse(operation, request)
        tally = self.operations.tally
        refused_so_far = tally.citations_refused
        try:
            result = operation(self.operations, request)
        except Refused:
            tally.citations_refused = refused_so_far
        else:
            if item.kind != "observation":
                return result
        return (
            f"The referee will decide, and is told that {doubts(item.evidence)}. Leave it at that, "
            "unless the output only repeats what a model wrote."
        )

    def _require_untouched(
        self, request: BaseModel, today: Memory, new_ids: Mapping[str, object]
    ) -> None:
        for key in _keys_named(request):
            if key not in new_ids and _state(today, key) != _state(self._at_start, key):
                raise Refused(
                    f"{key} was edited or removed while the dream ran. "
                    "The operator's version stands."
                )


def _carry_out(step: _Step, operations: Operations, request: BaseModel) -> None:
    """Runs an operation under its ruling, and holds what it did if that went against it."""
    memory = operations.memory
    ruling = operations.ruling
    if ruling is None:
        step.operation(operations, request)
        return
    before = memory.clone()
    step.operation(operations, request)
    for change in steps_between(before, memory):
        memory.rulings[change.item.id] = ruling
    # A rule of the creature's that is turned down holds itself, and brings back the one before it.
    if ruling.turns_down and step.item and step.item.kind != "creature_rule":
        holding = Holding(memory, operations.author, operations.now, ruling.objection, ruling)
        holding.changes_since(before)


def _ids_since(last_ids: Mapping[str, int], memory: Memory) -> dict[str, str]:
    return {
        letter: f"{letter}{number}"
        for letter, number in memory.marks.last_ids.items()
        if number != last_ids.get(letter)
    }


def _with_real_ids(request: BaseModel, real_ids: Mapping[str, str | None]) -> BaseModel:
    """Renames the entries that the draft added: rulings and the operator's edits shift the ids."""
    given = vars(request)
    renamed: dict[str, Any] = {
        key: real_ids[given[key]]
        for key in ("id", "replaces", "candidate")
        if given.get(key) in real_ids
    }
    if "id" in renamed and renamed["id"] is None:
        raise Refused("It is about an entry that was proposed just before, and did not enter.")
    if "supersedes" in given:
        real = (real_ids.get(entry_id, entry_id) for entry_id in given["supersedes"])
        renamed["supersedes"] = [entry_id for entry_id in real if entry_id]
    return request.model_copy(update=renamed)


def _keys_named(request: BaseModel) -> list[str]:
    """Gives the ids, and the name of a skill, that a request names."""
    given = vars(request)
    keys = [given.get(key) for key in ("id", "replaces", "candidate", "name")]
    return [key for key in [*keys, *given.get("supersedes", ())] if key]


def _state(memory: Memory, key: str) -> object:
    entry = memory.item(key) or memory.skill(key)
    return entry.model_dump(include={"text", "tier", "pinned", "file"}) if entry else None
