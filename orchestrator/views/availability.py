"""Why a creature cannot answer now, and until when."""

from orchestrator.home.disk import is_locked
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.model.budget import BudgetReached
from orchestrator.model.prices import UnknownPrice, find_model


def why_no_answer(records: Records) -> str:
    """Gives an empty text if nothing keeps it from its next turn."""
    row = records.index.summary(records.name)
    resume = f"torpor resume {records.name}"
    if row.parked:
        return f"It is parked. {row.parked} It answers once you have mended that and run: {resume}"
    if row.paused:
        return f"It is paused, until you run: {resume}"
    if is_locked(records.creature.lock("life")):  # What it has reserved for a call is not spent.
        return ""
    try:
        model = find_model(records.settings.model.of(Phase.WAKE), records.settings)
        records.budget.require_a_wake(model)
    except BudgetReached as reason:
        if reason.scope == "life":
            return str(reason)
        return f"{reason} It can answer at {records.settings.stamp(records.budget.resets_at())}."
    except UnknownPrice as reason:
        return str(reason)
    if row.held_until and row.held_until > records.clock.now():
        return f"{row.held_why} It tries again at {records.settings.stamp(row.held_until)}."
    return ""
