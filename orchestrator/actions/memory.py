"""The operator's changes to a memory, with what follows from them for the schedule."""

from collections.abc import Iterator
from contextlib import contextmanager

from orchestrator import alerts
from orchestrator.host import Records
from orchestrator.memory.operator_edits import MemoryEditor
from orchestrator.schedule.plan import replan


@contextmanager
def curating(records: Records) -> Iterator[MemoryEditor]:
    yield MemoryEditor(records.memory, records.name, records.settings, records.clock)
    replan(records)
    alerts.raise_alerts(records)
