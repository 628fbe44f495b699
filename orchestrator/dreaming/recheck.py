"""Runs stored checks against the world as it is now, in a dream's sandbox and with no model."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from orchestrator.clock import Deadline, OutOfTime
from orchestrator.dreaming.scratch_sandbox import ScratchSandbox
from orchestrator.errors import TorporError
from orchestrator.host import Host
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import Rechecked
from orchestrator.memory.entries import Memory, Observation, number_of
from orchestrator.redaction.credential_shapes import redact
from orchestrator.text import brief, last_lines


@dataclass(frozen=True)
class Recheck:
    entry: Observation
    passed: bool | None
    """Whether the check passed, or None when the sandbox could not settle it."""
    output: str
    event: Event | None
    """Only a result that is news gets one, so that quiet nights do not fill the journal."""


def recheck(host: Host, memory: Memory) -> list[Recheck]:
    """Runs the observations' checks. If there are too many for one night, they take turns."""
    entries = [entry for entry in memory.observations.values() if entry.check]
    entries.sort(key=lambda entry: number_of(entry.id) <= memory.marks.last_rechecked)
    done: list[Recheck] = []
    with suppress(OutOfTime), _scratch_sandbox(host) as sandbox:
        done.extend(_results(host, sandbox, entries[: host.records.settings.night.rechecks]))
    return done


def require_passing(host: Host, check: str) -> None:
    """Raises unless a check that the operator wants to store passes now."""
    with _scratch_sandbox(host) as sandbox:
        passed, output = sandbox.check(check, host.records.settings.night.recheck_seconds)
    if not passed:
        raise TorporError(
            f"A check must exit 0 when it is stored, and this one does not: {brief(output, 300)}"
        )


def _scratch_sandbox(host: Host) -> ScratchSandbox:
    deadline = Deadline(host.records.settings.dream.max_minutes * 60, host.stop)
    return ScratchSandbox(host, deadline, host.records.history.head())


def _results(host: Host, sandbox: ScratchSandbox, entries: list[Observation]) -> Iterator[Recheck]:
    records = host.records
    for entry in entries:
        assert entry.check
        passed, output = sandbox.check(entry.check, records.settings.night.recheck_seconds)
        if passed is False and sandbox.is_used:  # An earlier check may have changed the copy.
            sandbox.close()
            passed, output = sandbox.check(entry.check, records.settings.night.recheck_seconds)
        event = None
        was_passing = entry.failed_check is None
        if passed is not None and passed != was_passing:
            event = records.journal.append(
                Phase.NIGHT, Rechecked, output, entry=entry.id, command=entry.check, passed=passed
            )
        yield Recheck(entry, passed, last_lines(redact(output)), event)
