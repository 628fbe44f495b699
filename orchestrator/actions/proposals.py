"""Reading the proposals to change a creature's genome, trying them, and deciding on them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.actions.callbacks import OnText, log_progress
from orchestrator.actions.genome import gate_for
from orchestrator.actions.inputs import require_number
from orchestrator.actions.operation import CreatureActions
from orchestrator.actions.review import Review, review_of
from orchestrator.creator import proposals, review
from orchestrator.creator.patch import Patch
from orchestrator.creator.proposals import Proposal, ProposalState, Trial, find
from orchestrator.creator.tasks import picked, require_tasks
from orchestrator.creator.trial import TrialPlan, run_trial
from orchestrator.errors import TorporError
from orchestrator.text import count

_GATE_AGAIN = "The genome has changed since this was proposed, so the gate runs again."


class ProposalActions(CreatureActions):
    """`creature.proposals`: patches to its genome, each with an id such as p1."""

    def all(self) -> list[Proposal]:
        """Gives every proposal, oldest first."""
        with self._target.reading() as records:
            return proposals.proposals(records)

    def get(self, id: str) -> Proposal:
        """Gives one proposal."""
        with self._target.reading() as records:
            return find(records, id)

    def pending(self, id: str) -> Proposal:
        """Gives one proposal, or raises if it can no longer be decided."""
        proposal = self.get(id)
        proposals.require_pending(proposal)
        return proposal

    def review(self, id: str) -> Review:
        """Gives a proposal with its evidence and its diff."""
        with self._target.reading() as records:
            return review_of(records, find(records, id))

    def patch(self, id: str) -> Patch:
        """Gives the genome's files before and after a proposal."""
        with self._target.reading() as records:
            return proposals.patch_of(records, find(records, id))

    def files(self, id: str) -> dict[str, bytes]:
        """Gives the files that a proposal adds or changes, to be edited for `revise`."""
        with self._target.reading() as records:
            return review.editable(records, find(records, id))

    def approve(
        self, id: str, *, commit: str | None = None, progress: OnText = log_progress
    ) -> Proposal:
        """Merges a proposal. Pass the `commit` that you read, and no other can be merged."""
        with self._target.changing() as operation:
            records = operation.records
            proposal = find(records, id)
            if commit not in (None, proposal.commit):
                raise TorporError(f"{proposal.id} is not the patch that you read. Read it again.")
            return review.approve(records, proposal, gate_for(records, progress, _GATE_AGAIN))

    def reject(self, id: str, *, why: str) -> Proposal:
        """Turns a proposal down. The Creator reads the reason."""
        with self._target.changing() as operation:
            return review.reject(operation.records, find(operation.records, id), why)

    def send_back(self, id: str, *, why: str) -> Proposal:
        """Turns a proposal down, and makes the Creator due at once to try again."""
        with self._target.changing() as operation:
            records = operation.records
            return review.reject(records, find(records, id), why, send_back=True)

    def revise(
        self, id: str, files: Mapping[str, bytes], *, progress: OnText = log_progress
    ) -> Proposal:
        """Makes a new proposal of edited files. It replaces the old one if it passes the gate."""
        with self._target.changing() as operation:
            records = operation.records
            return review.revise(records, find(records, id), files, gate_for(records, progress))

    def trial(
        self,
        id: str,
        *,
        runs: int | None = None,
        budget: float | None = None,
        tasks: Sequence[str] = (),
        with_memory: bool = False,
        own_task: bool = False,
        progress: OnText = log_progress,
    ) -> Trial:
        """Runs the present and the patched genome on each task, for at most `budget` dollars.

        `tasks` picks some by name, and `own_task` takes the Creator's in place of yours.
        `with_memory` gives each run a copy of the creature's memory.
        """
        require_number("runs", runs, 1, 100)
        if tasks and own_task:
            raise TorporError("The Creator's own task has a trial of its own. Ask for one of them.")
        trial = self._trial(id, runs, budget, progress, tasks, with_memory, own_task)
        if not any(task.runs for task in trial.tasks):
            raise TorporError(f"The trial finished no pair of runs. {trial.stopped}")
        return trial

    def consequence(self, decided: Proposal) -> str:
        """Says what follows from a decision that was just made."""
        if decided.sent_back:
            return f"Sent {decided.id} back. The Creator is due."
        if decided.state != ProposalState.MERGED:
            return f"Rejected {decided.id}. The Creator will see your reason."
        with self._target.reading() as records:
            wakes = records.settings.creator.probation_wakes
        probation = f", on probation for {count(wakes, 'wake')}" if wakes else ""
        return f"Merged {decided.id}. {decided.creature} runs it from its next wake{probation}."

    def _trial(
        self,
        id: str,
        runs: int | None,
        budget: float | None,
        progress: OnText,
        tasks: Sequence[str] = (),
        with_memory: bool = False,
        own_task: bool = False,
    ) -> Trial:
        with self._target.changing(progress) as operation:
            records = operation.records
            endpoint = operation.model()
            proposal = self.pending(id)
            limits = records.settings.trial
            usd = limits.budget_usd if budget is None else budget
            if not 0 <= usd < math.inf:
                raise TorporError("The budget must be a number of dollars, zero or more.")
            if not own_task:
                names = [tasks] if isinstance(tasks, str) else tasks
                found = require_tasks(records.creature)
                chosen = picked(found, names)
                plan = TrialPlan(
                    chosen, runs or limits.runs, usd, left_out=len(found) - len(chosen)
                )
            elif proposal.own_task:
                plan = TrialPlan.for_own_task(proposal.own_task, runs or limits.runs, usd)
            else:
                raise TorporError(f"The Creator attached no task to {proposal.id}.")
            plan = replace(plan, with_memory=plan.with_memory or with_memory)
            return run_trial(operation.work_on_copies(endpoint), proposal, plan, progress)
