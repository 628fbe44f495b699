"""Retirements that a model may not carry out alone."""

from orchestrator.memory.entries import Hold, Memory, Retirement

_FEW = 3


def hold(memory: Memory, retirement: Retirement) -> None:
    entry, given = retirement.entry, retirement.model_dump(include={"at", "by", "reason"})
    memory.put(Hold(id=f"h{entry.id}", text=entry.text, evidence=retirement.evidence, **given))


def hold_mass_retirement(before: Memory, memory: Memory, share: float) -> None:
    """If too much has left since `before`, it comes back and waits for the operator."""
    # One entry giving way to one successor is a correction, and loses nothing.
    successors = (e for e in memory.entries() if e.supersedes and not before.item(e.id))
    corrected = {entry.supersedes[0] for entry in successors}
    losses = [r for r in memory.retired if before.item(r.entry.id) and r.entry.id not in corrected]
    if len(losses) > max(_FEW, len(before.entries()) * share):
        memory.retired = [retirement for retirement in memory.retired if retirement not in losses]
        for retirement in losses:
            memory.put(retirement.entry)
            hold(memory, retirement)


def drop_outdated(memory: Memory) -> None:
    for waiting in list(memory.held.values()):
        entry = memory.entry(waiting.entry_id)
        if entry is None or entry.text != waiting.text:
            memory.drop(waiting, "The entry is gone or rewritten.")
