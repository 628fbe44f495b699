"""Takes a model's changes back out of memory, to wait for the operator's approval."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from orchestrator.home.history import Author
from orchestrator.memory import held_retirements
from orchestrator.memory.entries import (
    AnyEntry,
    Hold,
    Memory,
    Observation,
    Purpose,
    Retirement,
    Ruling,
    Skill,
    Tier,
    are_twins,
)
from orchestrator.settings.schema import MemorySettings

MOST_PROPOSED = 100


def is_lasting(entry: AnyEntry) -> bool:
    return not isinstance(entry, Observation) or entry.tier == Tier.RED


def hold_for_review(
    before: Memory, memory: Memory, settings: MemorySettings, by: Author, now: datetime
) -> bool:
    """Holds the changes since `before` that `memory.review` covers, and says if there were any."""
    if settings.review == "none":
        return False
    holding = Holding(memory, by, now, f"memory.review is {settings.review}.")
    if settings.review == "lasting":
        return holding.changes_since(before, is_lasting)
    return holding.changes_since(before)


@dataclass(frozen=True)
class Holding:
    """Holds changes of one author, for one reason."""

    memory: Memory
    by: Author
    now: datetime
    reason: str
    ruling: Ruling | None = None

    def changes_since(
        self, before: Memory, covers: Callable[[AnyEntry], bool] = lambda _entry: True
    ) -> bool:
        """Holds what was added, rewritten or retired, and says whether anything was.

        An entry and those that it replaces are one change, so the old ones stay meanwhile.
        """
        memory = self.memory
        lost = {r.entry.id: r for r in memory.retired if before.item(r.entry.id)}
        is_any_held = False
        for new in [entry for entry in memory.entries() if not before.item(entry.id)]:
            replaced = [lost.pop(old_id) for old_id in new.supersedes if old_id in lost]
            if covers(new) or any(covers(retirement.entry) for retirement in replaced):
                for retirement in replaced:
                    self._restore(retirement)
                if isinstance(new, Observation) and new.candidate in before.candidates:
                    memory.put(before.candidates[new.candidate])
                self.addition(new)
                is_any_held = True
        for retirement in lost.values():
            if covers(retirement.entry):
                self._restore(retirement)
                reason = f"{retirement.reason} (Held, because {self.reason})"
                held_retirements.hold(memory, retirement.model_copy(update={"reason": reason}))
                hold = memory.held[f"h{retirement.entry.id}"]
                memory.put(hold.but(ruling=self._ruling_on(retirement.entry.id)))
                is_any_held = True
        if memory.purpose.text != before.purpose.text:
            self._propose(memory.purpose, "Accepting makes this the purpose.")
            memory.purpose = before.purpose
            is_any_held = True
        return is_any_held

    def addition(self, entry: AnyEntry) -> None:
        """Takes one entry out of memory, and holds it unless the same already waits."""
        self.memory.withdraw(entry, "It waits for the operator.")
        for waiting in self.memory.held.values():
            if _proposes_the_same(waiting, entry):
                return
        effect = f"Accepting adds this {type(entry).__name__.lower()} to memory"
        if entry.supersedes:
            effect += f", in place of {', '.join(entry.supersedes)}"
        self._propose(entry, f"{effect}.")

    def _propose(self, item: AnyEntry | Purpose, effect: str) -> None:
        memory = self.memory
        hold = Hold(
            id=f"h{item.id}",
            text=item.text,
            at=self.now,
            by=self.by,
            reason=f"{effect} It is held because {self.reason}",
            evidence=[] if isinstance(item, Purpose) else item.evidence,
            proposed=item,
            ruling=self._ruling_on(item.id),
        )
        memory.put(hold)
        proposals = [waiting for waiting in memory.held.values() if waiting.proposed]
        for oldest in proposals[:-MOST_PROPOSED]:
            memory.drop(oldest, f"Of more than {MOST_PROPOSED} held additions, it was the oldest.")

    def _ruling_on(self, item_id: str) -> Ruling | None:
        return self.ruling or self.memory.rulings.get(item_id)

    def _restore(self, retirement: Retirement) -> None:
        self.memory.retired.remove(retirement)
        self.memory.put(retirement.entry)


def _proposes_the_same(hold: Hold, entry: AnyEntry) -> bool:
    proposed = hold.proposed
    if proposed is None or isinstance(proposed, Purpose):
        return False
    if isinstance(proposed, Skill) and isinstance(entry, Skill):
        return proposed.file == entry.file
    is_same_tier = getattr(proposed, "tier", None) == getattr(entry, "tier", None)
    return are_twins(proposed, entry) and is_same_tier and proposed.supersedes == entry.supersedes
