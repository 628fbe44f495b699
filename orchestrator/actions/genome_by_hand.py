"""Work on a genome that the operator starts by hand."""

from orchestrator import bundled
from orchestrator.actions.run_now import tending
from orchestrator.creator import policy, review, sources
from orchestrator.creator.evaluation import deep_sleep
from orchestrator.creator.evaluation_log import Evaluation
from orchestrator.creator.gate import Gate
from orchestrator.creator.patch import Patch
from orchestrator.creator.proposals import Check, Proposal, Trial, find, require_pending, waiting
from orchestrator.creator.tasks import require_tasks
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.creator.trial import TrialPlan, run_trial
from orchestrator.creator.upgrade import upgrade
from orchestrator.errors import TorporError
from orchestrator.home.torpor_db import State
from orchestrator.host import Host, Records
from orchestrator.journal.inbox import MESSAGE_LIMIT
from orchestrator.life.run_lock import creature_sandbox
from orchestrator.model.endpoint import Endpoint
from orchestrator.sandbox.protocol import Progress
from orchestrator.text import count
from orchestrator.waking.ending import close_interrupted_wake


def gate_for(
    records: Records, progress: Progress, why: str = "Running the gate."
) -> review.RunGate:
    """Opens a sandbox only if it comes to that. Needs no custody, so it can run beside a wake."""

    def gate(patch: Patch) -> list[Check]:
        progress(why)
        with creature_sandbox(records.creature, progress) as sandbox:
            return Gate(
                ThrowawayCreatures(records.creature, sandbox, records.clock), records.settings
            )(patch)

    return gate


def evaluate_now(
    records: Records, question: str, endpoint: Endpoint, progress: Progress
) -> Evaluation:
    if len(question) > MESSAGE_LIMIT:
        raise TorporError(f"The question is over the limit of {MESSAGE_LIMIT:,} characters.")
    if (pending := len(waiting(records))) >= records.settings.creator.max_waiting:
        raise TorporError(
            f"The Creator is paused, with {count(pending, 'proposal')} waiting. "
            f"First run: torpor review {records.name}"
        )
    with tending(records, State.DEEP_SLEEP, endpoint, progress) as host:
        close_interrupted_wake(records)
        result, _ = deep_sleep(host, question.strip())
        policy.follow_up(host, progress)
    return result


def trial_now(
    records: Records,
    proposal_id: str,
    runs: int | None,
    budget_usd: float | None,
    endpoint: Endpoint,
    progress: Progress,
) -> Trial:
    limits = records.settings.trial
    require_pending(proposal := find(records, proposal_id))
    usd = limits.budget_usd if budget_usd is None else budget_usd
    if not 0 <= usd < float("inf"):
        raise TorporError("The budget must be a number of dollars, zero or more.")
    plan = TrialPlan(require_tasks(records.creature), runs or limits.runs, usd)
    with creature_sandbox(records.creature, progress) as sandbox:
        return run_trial(Host(records, sandbox, endpoint), proposal, plan, progress)


def upgrade_now(records: Records, source: str | None, progress: Progress) -> Proposal | None:
    given = bundled.genome_files() if source is None else sources.read_genome(source).files
    return upgrade(records, given, gate_for(records, progress), bundled=source is None)
