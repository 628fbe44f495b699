"""What follows when a cycle cannot go on: the creature waits it out, or is parked."""

from datetime import timedelta

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.alert_queue import WHOLE_HOME
from orchestrator.home.torpor_db import TorporDb
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import Parked
from orchestrator.model.budget import BudgetReached
from orchestrator.model.faults import ModelFailed, ModelRejected
from orchestrator.model.prices import UnknownPrice
from orchestrator.sandbox.protocol import CannotProvide
from orchestrator.schedule.plan import replan

_ALERT_AFTER = 5
_FIRST_WAIT = timedelta(seconds=2)
# A try that left events in the journal may have cost money too. Any other cost nothing.
_LONGEST_COSTLY_WAIT = timedelta(hours=1)
_LONGEST_WAIT = timedelta(seconds=30)
_DOUBLINGS = 10


class NeedsOperator(TorporError):
    """Trying again would only fail again."""


def retry_or_park(records: Records, error: Exception) -> None:
    name = records.name
    now = records.clock.now()
    spent_for_good = isinstance(error, BudgetReached) and error.scope == "life"
    if spent_for_good or isinstance(
        error, NeedsOperator | ModelRejected | UnknownPrice | CannotProvide
    ):
        if records.index.summary(name).parked != str(error):
            parked = records.journal.append(Phase.HOST, Parked, str(error))
            text = f"{name} is parked. {error} Then run: torpor resume {name}"
            records.index.outbox.add(name, "parked", parked.id, text, now)
        replan(records, parked=str(error))
    elif isinstance(error, BudgetReached):
        reset = records.budget.resets_at()
        about = WHOLE_HOME if error.scope == "home" else name
        records.index.outbox.add(about, "cap", reset, str(error), now)
        replan(records, held_until=reset, held_why=str(error))
    else:
        postpone(records.index, name, error, records.clock)


def postpone(index: TorporDb, name: str, error: Exception, clock: Clock) -> None:
    """Makes it wait, with torpor.db alone: the trouble may be that nothing else opens."""
    summary = index.summary(name)
    now = clock.now()
    tried = summary.held_until
    wrote = summary.last_event
    costly = isinstance(error, ModelFailed) or (tried and wrote and wrote >= tried)
    longest = _LONGEST_COSTLY_WAIT if costly else _LONGEST_WAIT
    backoff = longest / 120 * 2 ** min(summary.setbacks, _DOUBLINGS)
    until = now + min(_FIRST_WAIT + backoff, longest)
    why = str(error) if isinstance(error, TorporError | OSError) else f"Torpor failed: {error!r}"
    due = None if summary.paused or summary.parked else until
    index.update(name, held_until=until, held_why=why, due=due, setbacks=summary.setbacks + 1)
    if summary.setbacks + 1 == _ALERT_AFTER:
        index.outbox.add(name, "stuck", now, f"{name} cannot run, and keeps trying. {why}", now)
