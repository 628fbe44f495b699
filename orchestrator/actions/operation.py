"""How every operation reaches a creature, and what follows from each change to one."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from orchestrator.actions.callbacks import OnText, log_progress
from orchestrator.actions.model import open_endpoint
from orchestrator.alerts import raise_alerts
from orchestrator.clock import Clock
from orchestrator.errors import FAULTS, TorporError
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.torpor_db import State
from orchestrator.host import Host, Records
from orchestrator.life.run_lock import creature_sandbox, run_lock
from orchestrator.model.endpoint import Endpoint
from orchestrator.schedule.plan import replan


@dataclass(frozen=True)
class Target:
    """The creature that operations act on, with their clock and model. It holds nothing open."""

    paths: CreaturePaths
    clock: Clock
    endpoint: Endpoint | None = None

    def existing(self) -> CreaturePaths:
        """Raises NotFound if the creature has been destroyed since this was made."""
        return self.paths.home.creature(self.paths.name)

    def reading(self) -> AbstractContextManager[Records]:
        """Opens the creature's records for a `with` block that changes nothing."""
        return Records(self.existing(), self.clock)

    @contextmanager
    def changing(self, progress: OnText = log_progress) -> Iterator["Operation"]:
        """Runs one change. However it ends, the schedule and the alerts are true afterwards.

        Every operation that changes a creature's records goes through here. The locks that it
        takes are held until the schedule has been written.
        """
        self.existing()
        with ExitStack() as held:
            operation = Operation(self, progress, held)
            try:
                yield operation
            except BaseException:
                # The operator needs to see the first failure, and not one that follows from it.
                with suppress(*FAULTS):
                    self._settle(operation)
                raise
            self._settle(operation)

    def _settle(self, operation: "Operation") -> None:
        try:
            opened = self.reading()  # Afresh, because the settings may have changed.
        except TorporError:
            if operation.schedule:
                raise
            return  # The change was made. Whatever needs the damaged file next will name it.
        with opened as records:
            replan(records, **operation.schedule)
            raise_alerts(records)


class Operation:
    """What one change holds while it runs. Each part is opened when it is first asked for."""

    def __init__(self, target: Target, progress: OnText, held: ExitStack) -> None:
        self.schedule: dict[str, str | float | datetime | None] = {}
        """Columns of the creature's schedule, which are written together with its new plan."""
        self._target = target
        self._progress = progress
        self._held = held

    @cached_property
    def records(self) -> Records:
        return self._held.enter_context(self._target.reading())

    def model(self) -> Endpoint:
        used = [self.records.settings]
        return self._held.enter_context(open_endpoint(self._target.endpoint, used))

    def lift_hold(self) -> None:
        """Lets a creature that waits after a failure or a cap try again at once."""
        self.schedule.update(held_until=None, held_why="")

    def take_charge(self, state: State, endpoint: Endpoint | None = None) -> Host:
        """Takes the run lock, so that no cycle runs meanwhile. A failure parks nobody."""
        records = self.records
        sandbox = self._held.enter_context(run_lock(records.creature, self._progress))
        self.schedule["state"] = State.ASLEEP
        records.index.update(records.name, state=state)
        return Host(records, sandbox, endpoint)

    def work_on_copies(self, endpoint: Endpoint | None = None) -> Host:
        """Opens a sandbox without the run lock, for work that can go on beside a wake."""
        records = self.records
        sandbox = self._held.enter_context(creature_sandbox(records.creature, self._progress))
        return Host(records, sandbox, endpoint)


class CreatureActions:
    """The base of each group of operations on one creature."""

    def __init__(self, target: Target) -> None:
        self._target = target
