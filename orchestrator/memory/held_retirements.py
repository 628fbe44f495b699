"""Holds back the retirements that a model may not carry out without the operator."""

from orchestrator.memory.entries import (
    AnyEntry,
    Hold,
    Memory,
    Purpose,
    Retirement,
    Rule,
    Skill,
    are_twins,
)

_LOSSES_ALWAYS_ALLOWED = 3


def hold(memory: Memory, retirement: Retirement) -> None:
    entry = retirement.entry
    given = retirement.model_dump(include={"at", "by", "reason"})
    memory.put(Hold(id=f"h{entry.id}", text=entry.text, evidence=retirement.evidence, **given))


def hold_mass_retirement(before: Memory, memory: Memory, share: float) -> None:
    """Brings back what has left since `before` if it is too much, to wait for the operator."""
    if len(memory.retired) <= _LOSSES_ALWAYS_ALLOWED:
        return
    # One entry giving way to one successor is a correction, and loses nothing.
    successors = (e for e in memory.entries() if e.supersedes and not before.item(e.id))
    corrected = {entry.supersedes[0] for entry in successors}
    losses = [r for r in memory.retired if before.item(r.entry.id) and r.entry.id not in corrected]
    losses = _without_replaced(losses, before, memory)
    if len(losses) > max(_LOSSES_ALWAYS_ALLOWED, len(before.entries()) * share):
        memory.retired = [retirement for retirement in memory.retired if retirement not in losses]
        for retirement in losses:
            memory.put(retirement.entry)
            hold(memory, retirement)


def _without_replaced(losses: list[Retirement], before: Memory, memory: Memory) -> list[Retirement]:
    """Leaves out the entries whose place is taken.

    Back in memory, they would be twins of the new entries, or pass a cap.
    """
    losses = list(losses)
    for new in memory.entries():
        if not before.item(new.id):
            losses = [r for r in losses if not are_twins(r.entry, new)]
    for kind, was, now in (
        (Rule, before.rules, memory.rules),
        (Skill, before.skills, memory.skills),
    ):
        lost = [r for r in losses if isinstance(r.entry, kind)]
        making_room = lost[: max(0, len(now) + len(lost) - len(was))]
        losses = [r for r in losses if r not in making_room]
    return losses


def drop_outdated(memory: Memory) -> None:
    for waiting in list(memory.held.values()):
        entry = memory.entry(waiting.entry_id)
        if waiting.proposed:
            if _is_overtaken(waiting.proposed, memory):
                memory.drop(waiting, "Memory has it now, or has changed in its place.")
        elif entry is None or entry.text != waiting.text:
            memory.drop(waiting, "The entry is gone or rewritten.")


def _is_overtaken(proposed: AnyEntry | Purpose, memory: Memory) -> bool:
    if isinstance(proposed, Purpose):
        present = memory.purpose
        return present.text == proposed.text or present.operator_text != proposed.operator_text
    others = (entry for entry in memory.entries() if entry.id not in proposed.supersedes)
    return any(entry.id == proposed.id or are_twins(entry, proposed) for entry in others)
