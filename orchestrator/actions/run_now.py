"""Work on a creature that the operator starts by hand, outside its cycle."""

from collections.abc import Iterator
from contextlib import contextmanager

from orchestrator import alerts
from orchestrator.dreaming.night import Night, night_pass
from orchestrator.dreaming.recheck import require_passing
from orchestrator.dreaming.reflection import Reflection, reflect
from orchestrator.errors import TorporError
from orchestrator.home.torpor_db import State
from orchestrator.host import Host, Records
from orchestrator.life.run_lock import creature_sandbox, run_lock
from orchestrator.model.endpoint import Endpoint
from orchestrator.sandbox.protocol import Progress
from orchestrator.schedule.plan import replan


def night_pass_now(records: Records, progress: Progress) -> Night:
    with tending(records, State.NIGHT_PASS, None, progress) as host:
        return night_pass(host)


def reflect_now(records: Records, endpoint: Endpoint, progress: Progress) -> Reflection:
    with tending(records, State.REFLECTING, endpoint, progress) as host:
        result, _ = reflect(host)
    if result.id is None:
        raise TorporError(f"The reflection failed, and changed nothing. {result.summary}")
    return result


def try_check(records: Records, check: str, progress: Progress) -> None:
    """Needs no custody: it works on a copy, so it can run beside a wake."""
    with creature_sandbox(records.creature, progress) as sandbox:
        require_passing(Host(records, sandbox, None), check)


@contextmanager
def tending(
    records: Records, state: State, endpoint: Endpoint | None, progress: Progress
) -> Iterator[Host]:
    """Sole charge of the creature. A failure goes to the operator, and parks nobody."""
    with run_lock(records.creature, progress) as sandbox:
        records.index.update(records.name, state=state)
        try:
            yield Host(records, sandbox, endpoint)
        finally:
            replan(records, state=State.ASLEEP)
            alerts.raise_alerts(records)
