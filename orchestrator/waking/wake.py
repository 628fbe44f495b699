"""One run of the genome in a fresh sandbox, from start to sleep."""

from contextlib import suppress

from orchestrator.clock import OutOfTime, Stopped, uninterrupted
from orchestrator.home.disk_space import DiskFull
from orchestrator.host import GENOME, Host
from orchestrator.journal import inbox
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import WakeStarted
from orchestrator.model.budget import BudgetReached
from orchestrator.model.faults import ModelFailed
from orchestrator.model.meter import Meter
from orchestrator.model.prompt_cache import PhaseDeadline
from orchestrator.sandbox import layout
from orchestrator.sandbox.lines import Ended, LineFault
from orchestrator.sandbox.protocol import CannotProvide, Mount, SandboxUnavailable, require_not_lost
from orchestrator.text import brief, span
from orchestrator.waking.channel import Channel, WorkspaceGrew
from orchestrator.waking.ending import Ending, Outcome, record_ending
from orchestrator.waking.first_message import why_awake
from orchestrator.waking.stopping import STOPPED, StopCheck, StoppedByOperator
from orchestrator.waking.triggers.standing import Triggers

_KILLED = 137


def wake(host: Host, cause: str, workspace: Mount | None = None) -> Ending:
    """Runs a wake. However it ends, the sandbox is gone and the journal says how."""
    records = host.records
    creature = host.records.creature
    meter = host.meter(Phase.WAKE)
    records.budget.require_a_wake(meter.model)
    host.workspace_size = None
    records.memory.read()  # Hand edits are committed, and a damaged memory stops us here.
    commit = records.history.head()
    mounts = [
        workspace or layout.workspace_mount(creature, writable=True),
        *host.mounts_beside_workspace(records.history.export(commit, GENOME)),
    ]
    Triggers(records).fire_due()
    reason = why_awake(records, cause)
    started = records.journal.append(
        Phase.WAKE,
        WakeStarted,
        reason,
        commit=commit,
        genome=records.history.version(GENOME, commit),
        model=meter.model.id,
        messages_waiting=len(inbox.undelivered(records.journal)),
    )
    ending = Ending(Outcome.INTERRUPTED, "The host failed.", 0)
    assert isinstance(meter.deadline, PhaseDeadline)
    meter.deadline.interrupt = StopCheck(records.journal, started)
    try:
        with host.conversing(meter.deadline):
            ending = _run(host, meter, started, mounts)
    except StoppedByOperator:
        ending = Ending(Outcome.INTERRUPTED, STOPPED)
    except OutOfTime:
        limit = span(meter.deadline.seconds)
        ending = Ending(Outcome.LIMIT, f"It reached the host's limit of {limit}.")
    except BudgetReached as error:
        ending = Ending(Outcome.BUDGET, "The budget ran out.", 0, error=error)
    except ModelFailed as error:
        ending = Ending(Outcome.MODEL, str(error), 0, error=error)
    except WorkspaceGrew:
        ending = Ending(Outcome.LIMIT, "It wrote more to the disk than its workspace may hold.")
    except (SandboxUnavailable, CannotProvide, DiskFull) as error:
        ending = Ending(Outcome.SANDBOX, str(error), 0, error=error)
    except (KeyboardInterrupt, Stopped):
        ending = Ending(Outcome.INTERRUPTED, "The operator stopped the host.", seconds=0)
        raise
    finally:
        with uninterrupted():
            record_ending(records, started, ending)
    if ending.outcome in (Outcome.SLEPT, Outcome.FORCED):
        with suppress(SandboxUnavailable):
            Triggers(records).look_after_wake(host)
    return ending


def _run(host: Host, meter: Meter, started: Event, mounts: list[Mount]) -> Ending:
    records = host.records
    entry = f"{layout.GENOME}/main.py"
    limits = records.settings.sandbox
    process = layout.start(host.sandbox, records.creature, limits, entry, mounts, records.access())
    try:
        return Channel(host, meter, process).serve(started)
    except Ended:
        require_not_lost(host.sandbox, process)
        status = process.stop()
        how = f"signal {status - 128}" if 128 < status < 160 else f"exit status {status}"
        detail = f"The genome's process ended without sleeping ({how})."
        if status == _KILLED:
            detail += " A command killed it, or the sandbox ran out of memory."
        last_words = records.journal.redact(process.errors.decode(errors="replace")).strip()
        if last_words:
            detail += f" It said: {brief(last_words[-400:], 400)}"
        return Ending(Outcome.CRASHED, detail)
    except LineFault as fault:
        return Ending(Outcome.CRASHED, f"The genome {fault}.")
    finally:
        process.stop()
        records.note_refused(process.refused_hosts)
