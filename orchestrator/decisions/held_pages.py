"""Held changes to pages, as decisions."""

from orchestrator.decisions.decision import Choice, Decision, Detail
from orchestrator.host import Records
from orchestrator.views.pages import held_changes


def page_decisions(records: Records, choices: list[Choice]) -> list[Decision]:
    return [
        Decision(
            creature=records.name,
            kind="held",
            subjects=[held.id],
            at=held.at,
            title=f"{held.action.capitalize()} the page {held.name} of {records.name}?",
            details=[
                Detail("The change", held.text, "creature"),
                Detail("Why", held.reason, "quoted"),
            ],
            choices=choices,
        )
        for held in held_changes(records.memory.pages(as_last_read=True))
    ]
