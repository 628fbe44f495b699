"""The released operations, which took a creature's open records, on top of today's Python API."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

from orchestrator.actions.creature import Creature
from orchestrator.actions.genome import gate_for as gate_for
from orchestrator.actions.operation import Target
from orchestrator.actions.review import Review as Review
from orchestrator.clock import Clock
from orchestrator.creator.evaluation_log import Evaluation
from orchestrator.creator.proposals import Proposal, Trial
from orchestrator.daemon import process as daemon
from orchestrator.dreaming.night import Night
from orchestrator.dreaming.recheck import require_passing
from orchestrator.dreaming.reflection import Reflection
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.torpor_db import State, TorporDb
from orchestrator.host import Host, Records
from orchestrator.journal.events import Event
from orchestrator.memory.operator_edits import MemoryEditor
from orchestrator.model.endpoint import Endpoint
from orchestrator.sandbox.protocol import Progress


@dataclass(frozen=True)
class _OpenTarget(Target):
    """Acts through the caller's records, with their settings and their listener."""

    records: Records = field(kw_only=True)

    def reading(self) -> AbstractContextManager[Records]:
        return nullcontext(self.records)


def _target(records: Records, endpoint: Endpoint | None = None) -> Target:
    return _OpenTarget(records.creature, records.clock, endpoint, records=records)


def _creature(records: Records, endpoint: Endpoint | None = None) -> Creature:
    return Creature(_target(records, endpoint))


def tell(records: Records, text: str) -> Event:
    return _creature(records).tell(text)


def tell_quickly(creature: CreaturePaths, text: str, clock: Clock) -> Event | None:
    if not daemon.is_up(creature.home):
        return None
    with TorporDb(creature.home) as index:
        row = index.summary(creature.name)
    if row.due is None or row.held_until:
        return None
    return Creature(Target(creature, clock)).tell(text)


def rouse(records: Records) -> None:
    _creature(records).wake()


def pause(records: Records) -> None:
    _creature(records).pause()


def resume(records: Records) -> None:
    _creature(records).resume()


def why_not_now(records: Records) -> str:
    return _creature(records).why_not_now()


def allow(records: Records, hosts: list[str]) -> list[str]:
    return _creature(records).allow(*hosts)


def curating(records: Records) -> AbstractContextManager[MemoryEditor]:
    return _creature(records).memory._editing()


def night_pass_now(records: Records, progress: Progress) -> Night:
    return _creature(records).memory.night_pass(progress=progress)


def reflect_now(records: Records, endpoint: Endpoint, progress: Progress) -> Reflection:
    memory = _creature(records, endpoint).memory
    return memory.reflect(progress=progress, on_event=records.journal.listener)


def try_check(records: Records, check: str, progress: Progress) -> None:
    with _target(records).changing(progress) as operation:
        require_passing(operation.work_on_copies(), check)


@contextmanager
def tending(
    records: Records, state: State, endpoint: Endpoint | None, progress: Progress
) -> Iterator[Host]:
    with _target(records).changing(progress) as operation:
        yield operation.take_charge(state, endpoint)


def evaluate_now(
    records: Records, question: str, endpoint: Endpoint, progress: Progress
) -> Evaluation:
    genome = _creature(records, endpoint).genome
    return genome._evaluate(question, progress, records.journal.listener)


def trial_now(
    records: Records,
    proposal_id: str,
    runs: int | None,
    budget_usd: float | None,
    endpoint: Endpoint,
    progress: Progress,
) -> Trial:
    return _creature(records, endpoint).proposals._trial(proposal_id, runs, budget_usd, progress)


def upgrade_now(records: Records, source: str | None, progress: Progress) -> Proposal | None:
    return _creature(records).genome.upgrade(source, progress=progress)


def all_proposals(home: Home, clock: Clock, name: str | None = None) -> list[Proposal]:
    found = []
    for each in home.names() if name is None else [name]:
        found += Creature(Target(home.creature(each), clock)).proposals.all()
    return found


def approve(
    records: Records, proposal: Proposal, progress: Progress, commit: str | None = None
) -> Proposal:
    shown = proposal.commit if commit is None else commit
    return _creature(records).proposals.approve(proposal.id, commit=shown, progress=progress)


def reject(records: Records, proposal: Proposal, why: str, *, send_back: bool) -> Proposal:
    proposals = _creature(records).proposals
    decide = proposals.send_back if send_back else proposals.reject
    return decide(proposal.id, why=why)


def consequence(records: Records, decided: Proposal) -> str:
    return _creature(records).proposals.consequence(decided)
