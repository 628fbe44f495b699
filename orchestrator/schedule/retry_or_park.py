"""What follows when a cycle cannot go on: the creature waits it out, or is parked."""

from datetime import UTC, datetime, timedelta

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.alert_queue import WHOLE_HOME
from orchestrator.home.torpor_db import TorporDb
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import Parked, WakeEnded
from orchestrator.model.budget import BudgetReached
from orchestrator.model.faults import (
    ModelFailed,
    ModelRejected,
    NotSetUp,
    RequestRefused,
    SpendLimitReached,
    lasting,
)
from orchestrator.model.prices import UnknownPrice
from orchestrator.sandbox.protocol import CannotProvide
from orchestrator.schedule.plan import replan

_ALERT_AFTER = 5
_FIRST_WAIT = timedelta(seconds=2)
# A try that left events in the journal may have cost money too. Any other cost nothing.
_LONGEST_COSTLY_WAIT = timedelta(hours=1)
_LONGEST_WAIT = timedelta(seconds=30)
_DOUBLINGS = 10
_REFUSALS_BEFORE_PARKING = 3


class NeedsOperator(TorporError):
    """Trying again would only fail again."""


def retry_or_park(records: Records, error: Exception) -> None:
    name = records.name
    now = records.clock.now()
    spent_for_good = isinstance(error, BudgetReached) and error.scope == "life"
    if isinstance(error, RequestRefused) and _keeps_being_refused(records):
        error = lasting(error)
    if isinstance(error, SpendLimitReached):
        _wait_for_account(records, error)
    elif spent_for_good or isinstance(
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


def _keeps_being_refused(records: Records) -> bool:
    endings = records.journal.tail(_REFUSALS_BEFORE_PARKING, WakeEnded)
    refused = sum(ended.text.startswith(RequestRefused.OPENING) for ended in endings)
    return refused == _REFUSALS_BEFORE_PARKING


def _wait_for_account(records: Records, limit: SpendLimitReached) -> None:
    now = records.clock.now()
    resumes = limit.until or _next_month(now)
    until = resumes if resumes > now else now + _LONGEST_COSTLY_WAIT
    why = (
        f"{limit} Creatures wait until {records.settings.local(until):%Y-%m-%d %H:%M %Z}. If you "
        "raise the limit sooner, run `torpor resume` for each."
    )
    records.index.outbox.add(WHOLE_HOME, "spend limit reached", resumes, why, now)
    replan(records, held_until=until, held_why=why)


def _next_month(now: datetime) -> datetime:
    first = now.astimezone(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return (first + timedelta(days=32)).replace(day=1)


def postpone(index: TorporDb, name: str, error: Exception, clock: Clock) -> None:
    """Makes it wait, with torpor.db alone: the trouble may be that nothing else opens."""
    summary = index.summary(name)
    now = clock.now()
    tried = summary.held_until
    wrote = summary.last_event
    was_sent = isinstance(error, ModelFailed) and not isinstance(error, NotSetUp)
    costly = was_sent or (tried and wrote and wrote >= tried)
    longest = _LONGEST_COSTLY_WAIT if costly else _LONGEST_WAIT
    backoff = longest / 120 * 2 ** min(summary.setbacks, _DOUBLINGS)
    until = now + min(_FIRST_WAIT + backoff, longest)
    why = str(error) if isinstance(error, TorporError | OSError) else f"Torpor failed: {error!r}"
    due = None if summary.paused or summary.parked else until
    index.update(name, held_until=until, held_why=why, due=due, setbacks=summary.setbacks + 1)
    if summary.setbacks + 1 == _ALERT_AFTER:
        index.outbox.add(name, "stuck", now, f"{name} cannot run, and keeps trying. {why}", now)
