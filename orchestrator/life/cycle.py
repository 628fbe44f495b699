"""The cycle: wake, sleep, dream, and after every fifth dream a deep sleep."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from orchestrator.clock import Clock
from orchestrator.creator.evaluation import deep_sleep, evaluation_is_due
from orchestrator.dreaming.dream import dream, dream_is_due
from orchestrator.errors import TorporError
from orchestrator.home.events import Event, Kind
from orchestrator.home.index import State
from orchestrator.home.paths import Creature
from orchestrator.host import Host, Records
from orchestrator.life.birth import require_prices
from orchestrator.life.custody import custody
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.faults import ModelRejected, ModelUnavailable
from orchestrator.sandbox.protocol import Progress, SandboxUnavailable
from orchestrator.waking.ending import close_interrupted_wake
from orchestrator.waking.wake import wake

BY_HAND = "Your operator started this wake by hand."


def cycle(host: Host, cause: str) -> None:
    """Raises whatever would make the next cycle fail too, once all that happened is on record."""
    require_prices(host.records.settings)
    close_interrupted_wake(host.records)
    _consolidate(host, retry=False)  # What an interrupted run still owes.
    with _being(host, State.AWAKE):
        ending = wake(host, cause)
    if not isinstance(ending.error, ModelRejected | ModelUnavailable | SandboxUnavailable):
        _consolidate(host, retry=True)
    if ending.error:
        raise ending.error


def _consolidate(host: Host, *, retry: bool) -> None:
    if dream_is_due(host.records, retry=retry):
        with _being(host, State.DREAMING):
            _raise_if_lasting(dream(host).error)
        host.records.history.compact()
    if retry and evaluation_is_due(host.records):
        with _being(host, State.DEEP_SLEEP):
            _raise_if_lasting(deep_sleep(host))


def _raise_if_lasting(error: TorporError | None) -> None:
    if isinstance(error, ModelRejected | SandboxUnavailable):
        raise error


@contextmanager
def _being(host: Host, state: State) -> Iterator[None]:
    """Keeps the creature's summary true, for `ls` and `status`."""
    records = host.records
    records.index.update(records.name, state=state, reason="")
    try:
        yield
    finally:
        ended = records.journal.last(Kind.WAKE_ENDED)
        records.index.update(
            records.name,
            state=State.ASLEEP,
            reason=ended.text if ended else "",
            next_wake=datetime.fromisoformat(ended.data["next_wake"]) if ended else None,
            dreams=records.memory.read().marks.dreams,
        )


def run(
    creature: Creature,
    cycles: int,
    endpoint: Endpoint,
    clock: Clock,
    progress: Progress,
    listener: Callable[[Event], None] | None = None,
) -> None:
    """Cycles back to back, each with the settings as they are then."""
    with custody(creature, progress) as sandbox:
        for _ in range(cycles):
            with Records(creature, clock) as records:
                records.journal.listener = listener
                cycle(Host(records, sandbox, endpoint), BY_HAND)
