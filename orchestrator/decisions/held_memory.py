"""Held changes to memory, as decisions."""

from collections import defaultdict
from datetime import datetime

from orchestrator.decisions.decision import Choice, Decision, Detail
from orchestrator.decisions.evidence import evidence_details
from orchestrator.decisions.held_pages import page_decisions
from orchestrator.host import Records
from orchestrator.memory.entries import AnyEntry, Hold, Memory, Observation, Purpose, Skill
from orchestrator.text import count, fold

ACCEPT = Choice("accept", "Accept")
DECLINE = Choice("decline", "Decline")


def held_decisions(records: Records) -> list[Decision]:
    """Gives one decision for each addition or page, and one for all that is to retire together."""
    of_entries = entry_decisions(records, records.memory.read())
    return of_entries + page_decisions(records, [ACCEPT, DECLINE])


def entry_decisions(records: Records, memory: Memory) -> list[Decision]:
    """Gives the decisions for what one reading of the memory holds, which leaves out pages."""
    decisions = []
    retirements: dict[tuple[datetime, str], list[Hold]] = defaultdict(list)
    for hold in memory.held.values():
        if hold.proposed:
            decisions.append(_addition(records, memory, hold, hold.proposed))
        else:
            retirements[hold.at, hold.by].append(hold)
    decisions += [_retirement(records, memory, holds) for holds in retirements.values()]
    return decisions


def _addition(records: Records, memory: Memory, hold: Hold, new: AnyEntry | Purpose) -> Decision:
    if isinstance(new, Purpose):
        title = f"Change the purpose of {records.name}?"
        details = [
            Detail("New purpose", new.text, "creature"),
            Detail("Present purpose", memory.purpose.text, "quoted"),
        ]
        return _decision(records, [hold], title, details)
    noun = type(new).__name__.lower()
    if isinstance(new, Observation):
        noun = f"{new.tier} {noun}"
    details = [Detail(f"New {noun}", new.file if isinstance(new, Skill) else new.text, "creature")]
    if isinstance(new, Observation) and new.check:
        details.append(Detail("Its check, which runs each night", new.check, "creature"))
    replaced = [_line(entry) for entry in map(memory.entry, new.supersedes) if entry]
    if replaced:
        details.append(Detail("It replaces", "\n".join(replaced), "quoted"))
    return _decision(records, [hold], f"Add this {noun} to the memory of {records.name}?", details)


def _retirement(records: Records, memory: Memory, holds: list[Hold]) -> Decision:
    entries = [memory.entry(hold.entry_id) for hold in holds]
    lines = [_line(entry) for entry in entries if entry]
    title = f"Retire {count(len(holds), 'item')} from the memory of {records.name}?"
    return _decision(records, holds, title, [Detail("To retire", "\n".join(lines), "quoted")])


def _line(entry: AnyEntry) -> str:
    pinned = " (pinned)" if entry.pinned else ""
    return f"{entry.id}{pinned}: {fold(entry.text)}"


def _decision(records: Records, holds: list[Hold], title: str, details: list[Detail]) -> Decision:
    reasons = dict.fromkeys(hold.reason for hold in holds)
    details.append(Detail("Why", "\n".join(reasons), "quoted"))
    details += evidence_details(records, [quote for hold in holds for quote in hold.evidence])
    rulings = [hold.ruling for hold in holds if hold.ruling and hold.ruling.is_given]
    if rulings:
        lines = dict.fromkeys(f"{ruling.outcome}: {fold(ruling.why)}" for ruling in rulings)
        details.append(Detail("Ruling", "\n".join(lines), "referee"))
    return Decision(
        creature=records.name,
        kind="held",
        subjects=[hold.entry_id for hold in holds],
        at=holds[0].at,
        title=title,
        details=details,
        choices=[ACCEPT, DECLINE],
    )
