"""The operator's changes to a memory, with what follows from them for the schedule."""

from collections.abc import Iterator
from contextlib import contextmanager

from orchestrator.host import Records
from orchestrator.life import alerts
from orchestrator.life.planning import replan
from orchestrator.memory.curation import Curator


@contextmanager
def curating(records: Records) -> Iterator[Curator]:
    yield Curator(records.memory, records.name, records.settings, records.clock)
    replan(records)
    alerts.notice(records)
