"""Evaluating, comparing, upgrading and taking back a creature's genome."""

from dataclasses import replace
from pathlib import Path

from orchestrator import bundled
from orchestrator.actions.callbacks import OnEvent, OnText, log_progress
from orchestrator.actions.inputs import require_number
from orchestrator.actions.operation import CreatureActions
from orchestrator.creator import lineage, policy, probation, sources
from orchestrator.creator.edits import Edit, commit_edits
from orchestrator.creator.evaluation import deep_sleep
from orchestrator.creator.evaluation_log import Evaluation, evaluations
from orchestrator.creator.gate import Gate
from orchestrator.creator.lineage import Generation
from orchestrator.creator.measuring import effect_of
from orchestrator.creator.patch import Patch
from orchestrator.creator.probation import Rollback
from orchestrator.creator.proposals import Check, Proposal, proposals, waiting
from orchestrator.creator.review import GateRunner
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.creator.upgrade import upgrade
from orchestrator.errors import TorporError
from orchestrator.home.torpor_db import State
from orchestrator.host import Records
from orchestrator.journal.inbox import MESSAGE_LIMIT
from orchestrator.life.run_lock import creature_sandbox
from orchestrator.text import count
from orchestrator.waking.ending import close_interrupted_wake


class GenomeActions(CreatureActions):
    """`creature.genome`: the code that its wakes run, and the Creator that reviews it."""

    def files(self, *, at_birth: bool = False) -> dict[str, bytes]:
        """Gives the genome's files by path."""
        with self._target.reading() as records:
            return records.genome(at_birth=at_birth)

    def log(self) -> list[Generation]:
        """Gives each genome that the creature has had, oldest first."""
        with self._target.reading() as records:
            merged = {proposal.generation: proposal for proposal in proposals(records)}
            with records.history.exclusive():
                generations = lineage.generations(records)
            return [
                replace(each, effect=effect_of(records, merged[each.event]))
                if each.event in merged
                else each
                for each in generations
            ]

    def probation_wakes_left(self) -> int:
        """Counts the wakes during which the newest genome can still be rolled back unasked."""
        with self._target.reading() as records:
            return probation.wakes_left(records)

    def diff(self, other: str | None = None) -> Patch:
        """Compares the genome with the one at its birth, or with another creature's."""
        present = self.files()
        if other is None:
            return Patch(self.files(at_birth=True), present)
        with Records(self._target.paths.home.creature(other), self._target.clock) as records:
            return Patch(records.genome(), present)

    def extract(self, folder: str | Path) -> list[str]:
        """Writes the genome to a new or empty folder, and gives the paths of its files."""
        files = self.files()
        sources.extract(files, Path(folder))
        return list(files)

    def evaluations(self, *, last: int | None = None) -> list[Evaluation]:
        """Gives the Creator's evaluations, oldest first."""
        require_number("last", last, 0)
        with self._target.reading() as records:
            return evaluations(records.journal, last)

    def evaluate(
        self,
        question: str = "",
        *,
        progress: OnText = log_progress,
        on_event: OnEvent | None = None,
    ) -> Evaluation:
        """Runs the Creator now, with a question for it if one is given."""
        result = self._evaluate(question, progress, on_event)
        if result.outcome in ("failed", "postponed"):
            raise TorporError(f"The evaluation came to nothing. {result.diagnosis}")
        return result

    def upgrade(
        self, source: str | Path | None = None, *, progress: OnText = log_progress
    ) -> Proposal | None:
        """Proposes the bundled genome, or one from a folder or a git URL, merged with its own.

        It gives None if the creature has all of that already.
        """
        with self._target.changing() as operation:
            records = operation.records
            is_bundled = source is None
            files = bundled.genome_files() if is_bundled else sources.read_genome(str(source)).files
            return upgrade(records, files, gate_for(records, progress), bundled=is_bundled)

    def check(self, *, progress: OnText = log_progress) -> Edit:
        """Runs the gate on the operator's edits in genome/, and commits them if they pass."""
        with self._target.changing() as operation:
            records = operation.records
            edit = commit_edits(records, gate_for(records, progress), again=True)
        return edit or Edit(files=[], gate=[], committed=False)

    def roll_back(self, before: str | None = None, *, why: str = "") -> Rollback:
        """Returns to the last good genome, or to the one just before a proposal was merged."""
        with self._target.changing() as operation:
            return probation.roll_back(operation.records, before, why)

    def _evaluate(self, question: str, progress: OnText, on_event: OnEvent | None) -> Evaluation:
        with self._target.changing(progress) as operation:
            records = operation.records
            records.journal.listener = on_event
            endpoint = operation.model()
            _require_ready_to_evaluate(records, question)
            host = operation.take_charge(State.DEEP_SLEEP, endpoint)
            close_interrupted_wake(records)
            result, _ = deep_sleep(host, question.strip())
            policy.follow_up(host, progress)
        return result


def gate_for(records: Records, progress: OnText, why: str = "Running the gate.") -> GateRunner:
    """Gives a gate that opens a sandbox only when it is run. It can run beside a wake."""

    def gate(patch: Patch) -> list[Check]:
        progress(why)
        with creature_sandbox(records.creature, progress) as sandbox:
            throwaways = ThrowawayCreatures(records.creature, sandbox, records.clock)
            return Gate(throwaways, records.settings)(patch)

    return gate


def _require_ready_to_evaluate(records: Records, question: str) -> None:
    if len(question) > MESSAGE_LIMIT:
        raise TorporError(f"The question is over the limit of {MESSAGE_LIMIT:,} characters.")
    pending = len(waiting(records))
    if pending >= records.settings.creator.max_waiting:
        raise TorporError(
            f"The Creator is paused, with {count(pending, 'proposal')} waiting. "
            f"First run: torpor review {records.name}"
        )
