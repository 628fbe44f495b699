"""Running the Creator, and trying and deciding on its proposals."""

from orchestrator.actions.creature import Creature
from orchestrator.creator.evaluation_log import Evaluation
from orchestrator.creator.probation import Rollback
from orchestrator.creator.proposals import Proposal, Trial
from orchestrator.journal.events import Event, Kind
from orchestrator.text import count
from orchestrator.web.actions.result import ActionResult
from orchestrator.web.routing import CREATURE, Handlers, Site, UpToAHundred

ACTIONS: Handlers[ActionResult[object]] = Handlers()
_PROPOSAL = f"{CREATURE}/proposals/{{id}}"


@ACTIONS.at(f"{CREATURE}/evaluate")
def evaluate_genome(site: Site, creature: Creature, question: str = "") -> ActionResult[Evaluation]:
    """Runs the Creator now, as `torpor evaluate` does."""

    def stop_with_the_server(event: Event) -> None:
        if event.kind == Kind.ACTION:
            site.require_open()

    with site.long_request():
        evaluation = creature.genome.evaluate(question, on_event=stop_with_the_server)
    return ActionResult(evaluation, f"The Creator has finished: {evaluation.title}")


@ACTIONS.at(f"{_PROPOSAL}/trial")
def trial_proposal(
    site: Site,
    creature: Creature,
    id: str,
    runs: UpToAHundred = None,
    budget: float | None = None,
    tasks: list[str] | None = None,
    with_memory: bool = False,
    own_task: bool = False,
) -> ActionResult[Trial]:
    """Runs the present and the patched genome on your tasks, as `torpor trial` does."""
    with site.long_request():
        trial = creature.proposals.trial(
            id,
            runs=runs,
            budget=budget,
            tasks=tasks or (),
            with_memory=with_memory,
            own_task=own_task,
            progress=lambda _: site.require_open(),
        )
    return ActionResult(trial, f"The trial of {id} has ended. {trial.stopped}")


def _decided(creature: Creature, proposal: Proposal) -> ActionResult[Proposal]:
    return ActionResult(proposal, creature.proposals.consequence(proposal))


@ACTIONS.at(f"{_PROPOSAL}/approve")
def approve_proposal(
    creature: Creature, id: str, commit: str | None = None
) -> ActionResult[Proposal]:
    """Merges it, as `torpor approve --yes` does. With `commit`, only if it has that one."""
    return _decided(creature, creature.proposals.approve(id, commit=commit))


@ACTIONS.at(f"{_PROPOSAL}/reject")
def reject_proposal(creature: Creature, id: str, why: str = "") -> ActionResult[Proposal]:
    """Turns it down, as `torpor reject` does."""
    return _decided(creature, creature.proposals.reject(id, why=why))


@ACTIONS.at(f"{_PROPOSAL}/send-back")
def send_proposal_back(creature: Creature, id: str, why: str = "") -> ActionResult[Proposal]:
    """Has the Creator try again, as `torpor send-back` does."""
    return _decided(creature, creature.proposals.send_back(id, why=why))


@ACTIONS.at(f"{_PROPOSAL}/rollback")
def roll_proposal_back(creature: Creature, id: str, why: str = "") -> ActionResult[Rollback]:
    """Returns to the genome before it, as `torpor rollback NAME ID` does."""
    rollback = creature.genome.roll_back(id, why=why)
    notice = f"Took back {count(len(rollback.undone), 'change')} of the genome."
    if rollback.saved_edits:
        notice += f" Your uncommitted edits are on the branch {rollback.saved_edits}."
    return ActionResult(rollback, notice)
