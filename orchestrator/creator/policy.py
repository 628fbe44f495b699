"""Has a proposal read, and tries and merges it without the operator if their settings say so."""

from contextlib import suppress

from orchestrator.creator import review
from orchestrator.creator.gate import Gate
from orchestrator.creator.proposals import (
    NotPending,
    Proposal,
    ProposalState,
    TaskResult,
    find,
    waiting,
)
from orchestrator.creator.reader import needs_reading, read_proposal
from orchestrator.creator.tasks import Task, require_tasks
from orchestrator.creator.trial import TrialPlan, run_trial
from orchestrator.errors import TorporError
from orchestrator.home.history import Author
from orchestrator.host import GENOME, Host, Records
from orchestrator.sandbox.protocol import Progress
from orchestrator.settings.files import creature_settings


def follow_up(host: Host, progress: Progress = lambda _: None) -> None:
    """Gives each waiting proposal its reading, and the trial and merge that the settings ask for.

    It goes by what is on record, so it also finishes what a killed host did not get to.
    """
    for proposal in waiting(host.records):
        # It is looked up afresh for each step: the operator may decide while one takes its time.
        while _take_next_step(host, find(host.records, proposal.id), progress):
            pass


def _take_next_step(host: Host, proposal: Proposal, progress: Progress) -> bool:
    """Has it read, tried or merged, whichever is next, and says whether more may follow."""
    records = host.records
    limits = records.settings.trial
    if proposal.state != ProposalState.PENDING or host.is_winding_down():
        return False
    if needs_reading(records, proposal):
        read_proposal(host, proposal)
        return True
    if proposal.own_task and limits.own_task and not proposal.own_trial:
        plan = TrialPlan.for_own_task(proposal.own_task, limits.runs, limits.budget_usd)
        run_trial(host, proposal, plan, progress)
        return True
    policy = _merge_policy(records, proposal)
    if (limits.every_proposal or policy == "trials") and not proposal.trial:
        found = _tasks_or_problem(records)
        if not isinstance(found, str):
            run_trial(host, proposal, TrialPlan(found, limits.runs, limits.budget_usd), progress)
            return True
    if policy and not _objection(records, proposal):
        with suppress(review.CannotMerge, NotPending):
            review.approve(records, proposal, Gate.of(host), policy)
    return False


def why_not_merged(records: Records, proposal: Proposal) -> str:
    """Says why the operator's settings have not got a waiting proposal its trial or its merge."""
    policy = _merge_policy(records, proposal)
    wants_trial = policy == "trials" or records.settings.trial.every_proposal
    if wants_trial and not proposal.trial:
        found = _tasks_or_problem(records)
        if isinstance(found, str):
            return found
    return _objection(records, proposal) if policy else ""


def _objection(records: Records, proposal: Proposal) -> str:
    """Says why a policy may not merge the proposal, or gives "" if it may."""
    trial = proposal.trial
    fewest_runs = records.settings.trial.runs
    if proposal.warnings:
        return "It does more to the tests than add some, so no policy merges it."
    if trouble := review.edit_in_the_way(records, proposal):
        return trouble
    if proposal.reading is None or proposal.reading.outcome == "unread":
        return "The second reader has not read it, so no policy merges it."
    if proposal.reading.outcome == "flagged":
        return "The second reader flagged it, so no policy merges it."
    # The Creator wrote that task and its check, so it can count against a patch and never for it.
    if proposal.own_trial and any(map(_did_worse, proposal.own_trial.tasks)):
        return "It did worse on the Creator's own task."
    if proposal.policy == "gate":
        return ""
    if not trial or trial.stopped or any(task.runs < fewest_runs for task in trial.tasks):
        return "It has no complete trial."
    if trial.left_out:
        return "Its latest trial left tasks out."
    if trial.against != records.history.version(GENOME):
        return "The genome has changed since its trial."
    for task in trial.tasks:
        if _did_worse(task):
            return f"It did worse on the task {task.task}."
    return "" if any(task.patched.successes for task in trial.tasks) else "It solved no task."


def _did_worse(task: TaskResult) -> bool:
    old = task.present
    new = task.patched
    return new.successes < old.successes or new.crashes > old.crashes


def _tasks_or_problem(records: Records) -> list[Task] | str:
    """Gives the trial's tasks, or what is wrong with them.

    A broken task is a reason to wait for the operator, and none to stop the creature.
    """
    try:
        return require_tasks(records.creature)
    except TorporError as error:
        return str(error)


def _merge_policy(records: Records, proposal: Proposal) -> str:
    """Names the merge policy that is in force now, and was when the Creator made the proposal.

    It is read afresh, because consent may be withdrawn in the middle of a long cycle.
    """
    policy = creature_settings(records.creature).creator.merge
    applies = policy != "review" and policy == proposal.policy and proposal.author == Author.CREATOR
    return policy if applies else ""
