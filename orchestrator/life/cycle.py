"""The cycle: wake, sleep, dream, and after every fifth dream a deep sleep."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from orchestrator import alerts
from orchestrator.clock import Clock
from orchestrator.creator import edits, policy, probation
from orchestrator.creator.evaluation import close_interrupted_evaluation, deep_sleep
from orchestrator.creator.gate import Gate
from orchestrator.dreaming.dream import dream
from orchestrator.dreaming.night import night_pass
from orchestrator.dreaming.reflection import reflect
from orchestrator.errors import TorporError
from orchestrator.home.disk_space import require_space
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.torpor_db import State
from orchestrator.host import Host, Records
from orchestrator.journal.events import Event
from orchestrator.journal.payloads import GenomeChanged, Parked, WakeEnded, WakeStarted
from orchestrator.life import lost_events
from orchestrator.life.app_supervisor import app_kept_meanwhile
from orchestrator.life.birth import require_prices
from orchestrator.life.indexing import index_after_cycle
from orchestrator.life.run_lock import require_workspace, run_lock
from orchestrator.life.workspace_limit import require_workspace_within_limit
from orchestrator.model.budget import BudgetReached
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.faults import ModelRejected
from orchestrator.repository.fetching import fetch_before_wake
from orchestrator.sandbox.protocol import Progress, SandboxUnavailable
from orchestrator.schedule.due import (
    dream_is_due,
    evaluation_time,
    has_come,
    night_time,
    reflection_time,
)
from orchestrator.schedule.plan import replan
from orchestrator.schedule.retry_or_park import NeedsOperator, retry_or_park
from orchestrator.waking.ending import Ending, Outcome, close_interrupted_wake
from orchestrator.waking.features import make_approved_calls
from orchestrator.waking.triggers.standing import Triggers
from orchestrator.waking.wake import wake

BY_HAND = "Your operator started this wake by hand."
_CRASHES_BEFORE_PARKING = 5


def cycle(host: Host, cause: str | None) -> None:
    """Runs a wake and the sleep after it. With no cause to wake, it only does what is overdue."""
    with _supervised(host):
        make_approved_calls(host)
        _sleep(host, retry=False)  # What an earlier cycle left undone comes first.
        if cause is None:
            Triggers(host.records).look_at_due(host)
        elif not host.is_winding_down():
            ending = _wake(host, cause)
            if ending.error is None or isinstance(ending.error, BudgetReached):
                _sleep(host, retry=True)
            index_after_cycle(host.records)
            _raise_if_unfit_to_go_on(host, ending)


def _sleep(host: Host, *, retry: bool) -> None:
    """Runs each phase of sleep that is due. With `retry`, one that failed before is due again."""
    _dream(host, retry=retry)
    _deep_sleep(host, retry=retry)
    policy.follow_up(host)
    _night_pass(host)
    _reflect(host)


def _wake(host: Host, cause: str) -> Ending:
    _enter(host, State.AWAKE)
    edits.commit_edits(host.records, Gate.of(host))
    # In this order, so that the fetch brings any merge that the look tells of.
    Triggers(host.records).look_before_wake(host)
    fetch_before_wake(host)
    ending = wake(host, cause)
    probation.enforce(host.records)
    return ending


def _dream(host: Host, *, retry: bool) -> None:
    if not host.closing.is_set() and dream_is_due(host.records, retry=retry):
        _enter(host, State.DREAMING)
        _raise_if_lasting(dream(host).error)
        host.records.history.compact()


def _deep_sleep(host: Host, *, retry: bool) -> None:
    records = host.records
    if not host.is_winding_down() and has_come(records, evaluation_time(records, retry=retry)):
        _enter(host, State.DEEP_SLEEP)
        _, error = deep_sleep(host)
        _raise_if_lasting(error)


def _night_pass(host: Host) -> None:
    records = host.records
    if host.is_winding_down():
        return
    if has_come(records, night_time(records, records.memory.recorded())):
        _enter(host, State.NIGHT_PASS)
        night_pass(host)


def _reflect(host: Host) -> None:
    records = host.records
    if host.is_winding_down():
        return
    if has_come(records, reflection_time(records, records.memory.recorded())):
        _enter(host, State.REFLECTING)
        _, error = reflect(host)
        _raise_if_lasting(error)


def _raise_if_lasting(error: TorporError | None) -> None:
    if isinstance(error, ModelRejected):
        raise error


def _raise_if_unfit_to_go_on(host: Host, ending: Ending) -> None:
    recent = host.records.journal.tail(_CRASHES_BEFORE_PARKING, WakeEnded)
    if recent[-1].data["actions"] and not isinstance(ending.error, SandboxUnavailable):
        require_workspace_within_limit(host)
    if ending.error:
        raise ending.error
    changed = host.records.journal.last(GenomeChanged)  # Another genome gets a chance of its own.
    recent = [ended for ended in recent if not changed or ended.id > changed.id]
    if sum(ended.data["outcome"] == Outcome.CRASHED for ended in recent) == _CRASHES_BEFORE_PARKING:
        raise NeedsOperator(
            f"Its last {len(recent)} wakes crashed. {ending.detail} Mend the cause."
        )


@contextmanager
def _supervised(host: Host) -> Iterator[None]:
    """Checks what a cycle needs, and leaves the schedule true whichever way it ends."""
    records = host.records
    try:
        require_space(records.creature.root)
        require_prices(records.settings)
        require_workspace(records.creature, host.sandbox)
        lost_events.catch_up(records)
        close_interrupted_wake(records)
        close_interrupted_evaluation(records)
        host.require_equipment()
        probation.enforce(records)  # It also settles a merge or a rollback that was cut off.
        parked = records.journal.last(Parked)
        started = records.journal.last(WakeStarted)
        if parked and started and parked.id > started.id:
            require_workspace_within_limit(host)  # Resuming must not be a way past the limit.
        yield
    except TorporError as error:
        replan(records, state=State.ASLEEP)
        retry_or_park(records, error)
        raise
    except BaseException:
        replan(records, state=State.ASLEEP)
        raise
    else:
        replan(records, state=State.ASLEEP, parked="", held_until=None, held_why="", setbacks=0)
    finally:
        alerts.raise_alerts(records)


def _enter(host: Host, state: State) -> None:
    # Due now, so that if the host is killed, the next one takes this creature up at once.
    records = host.records
    now = host.records.clock.now()
    with records.index.transaction():
        due = None if records.index.summary(records.name).paused else now
        records.index.update(records.name, state=state, due=due, last_event=now)


def run(
    creature: CreaturePaths,
    cycles: int,
    endpoint: Endpoint,
    clock: Clock,
    progress: Progress,
    listener: Callable[[Event], None] | None = None,
) -> None:
    """Cycles back to back, each with the settings as they are then."""
    with run_lock(creature, progress) as sandbox, app_kept_meanwhile(creature, clock):
        for _ in range(cycles):
            try:
                with Records(creature, clock) as records:
                    records.journal.listener = listener
                    cycle(Host(records, sandbox, endpoint), BY_HAND)
            except TorporError:
                alerts.send(creature.home, clock, progress)
                raise
            alerts.send(creature.home, clock, progress)
