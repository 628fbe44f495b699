"""Deep sleep: the Creator studies the creature, and may mend its memory or patch its genome."""

from dataclasses import replace

from orchestrator import bundled
from orchestrator.clock import OutOfTime, Stopped
from orchestrator.creator import patch as patches
from orchestrator.creator.evaluation_log import Evaluation
from orchestrator.creator.first_message import first_message
from orchestrator.creator.gate import Gate
from orchestrator.creator.patch import Patch
from orchestrator.creator.proposals import Case, Check, Proposal, ProposalState, proposals, propose
from orchestrator.creator.suite_changes import SuiteChanges
from orchestrator.creator.tools import MEMORY_TOOLS, creator_tools
from orchestrator.dreaming.draft import Draft
from orchestrator.dreaming.referee import ask_referee
from orchestrator.dreaming.scratch_sandbox import ScratchSandbox
from orchestrator.errors import Refused, TorporError
from orchestrator.home.history import Author
from orchestrator.host import GENOME, Host, Records
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import (
    EvaluationEnded,
    EvaluationStarted,
    ModelReplied,
    Proposed,
    ToolCalled,
)
from orchestrator.journal.store import Journal
from orchestrator.memory.changes import Refusal
from orchestrator.memory.entries import Citation
from orchestrator.memory.operations import Operations
from orchestrator.model.budget import BudgetReached
from orchestrator.model.conversation import Conversation, ConversationStart
from orchestrator.model.faults import ModelFailed
from orchestrator.model.meter import Meter
from orchestrator.sandbox import layout
from orchestrator.sandbox.lines import LineFault
from orchestrator.text import span


def deep_sleep(host: Host, question: str = "") -> tuple[Evaluation, TorporError | None]:
    """Runs an evaluation, and gives its result with the fault that cut it short, if one did.

    After such a fault, the evaluation stays due.
    """
    records = host.records
    journal = records.journal
    meter = host.meter(Phase.CREATOR)
    dreams = records.memory.read().marks.dreams
    last = journal.last(EvaluationEnded)
    second_try = last is not None and last.data["outcome"] == "postponed" and last.data["cost_usd"]
    had_its_chance = second_try or records.budget.spent_today() == 0
    started = journal.append(Phase.CREATOR, EvaluationStarted, question, model=meter.model.id)
    result = Evaluation(at=started.at, question=question, model=meter.model.id)
    error = None

    def log() -> None:
        result.cost_usd += meter.spent
        _log(journal, started, result, dreams)

    try:
        _EvaluationRun(host, meter, result).run()
    except OutOfTime:
        result.diagnosis = f"It reached the limit of {span(meter.deadline.seconds)}."
    except (ModelFailed, BudgetReached) as failure:
        # One that always outruns the budget must fail, or it would take every day's from now on.
        hopeless = isinstance(failure, BudgetReached) and had_its_chance and meter.spent
        result.outcome = "failed" if hopeless else "postponed"
        result.diagnosis = str(failure)
        error = failure
    except (TorporError, KeyboardInterrupt, Stopped) as cause:
        result.outcome = "postponed"
        result.diagnosis = str(cause) or "It was interrupted."
        log()
        raise
    log()
    return result, error


def close_interrupted_evaluation(records: Records) -> None:
    """Logs an evaluation whose host was killed once its patch was proposed, or it would run again.

    One that was killed before that stays due.
    """
    journal = records.journal
    started = journal.last(EvaluationStarted)
    if started is None or any(journal.since(started.id, EvaluationEnded)):
        return
    later = journal.since(started.id, Proposed)
    proposed = next((event for event in later if event.phase == Phase.CREATOR), None)
    if proposed is None:
        return
    replies = journal.since(started.id, ModelReplied)
    result = Evaluation(
        at=started.at,
        question=started.text,
        model=started.data["model"],
        outcome="proposed",
        title=proposed.text,
        diagnosis=proposed.data["diagnosis"],
        evidence=[Citation.model_validate(cited) for cited in proposed.data["evidence"]],
        proposal=proposed.data["id"],
        cost_usd=sum(reply.data["cost_usd"] for reply in replies if reply.id < proposed.id),
    )
    _log(journal, started, result, records.memory.recorded().marks.dreams)


def _log(journal: Journal, started: Event, result: Evaluation, dreams: int) -> None:
    covered = dreams
    seen_through = started.id
    if result.outcome == "postponed":
        last = journal.last(EvaluationEnded)
        covered = last.data["covered"] if last else 0
        seen_through = last.data["seen_through"] if last else 0
    journal.append(
        Phase.CREATOR,
        EvaluationEnded,
        "\n\n".join(filter(None, [result.title, result.diagnosis])),
        **result.model_dump(mode="json", exclude={"diagnosis"}),
        covered=covered,
        seen_through=seen_through,
    )


class _EvaluationRun:
    def __init__(self, host: Host, meter: Meter, result: Evaluation) -> None:
        records = host.records
        self._host = host
        self._records = records
        self._meter = meter
        self._result = result
        self._base = records.history.head()
        self._genome = records.history.files(self._base, GENOME)
        self._sandbox = ScratchSandbox(host, meter.deadline, self._base, genome_writable=True)
        limits = records.settings.memory
        now = records.clock.now()
        self._draft = Draft(
            Operations(
                records.memory.read(),
                records.journal,
                limits,
                now,
                Author.CREATOR,
                folder=records.memory.folder,
            )
        )
        self._last_gate_run: tuple[Patch, list[Check]] | None = None

    def run(self) -> None:
        records = self._records
        result = self._result
        limits = records.settings.creator
        cases: list[Case] = []
        toolbox = creator_tools(records, self._sandbox, self._draft, self._try_gate, cases.append)
        instructions = bundled.prompt(
            "creator/prompt.md", turns=limits.turns, lines=limits.max_patch_lines
        )
        opening = ConversationStart(
            system=lambda: [instructions, records.prompt(self._draft.operations.memory)],
            tools=toolbox.definitions,
            opening=lambda room: first_message(records, self._genome, result.question, room),
        )
        with self._sandbox, Conversation(self._meter, records.settings, opening) as conversation:
            if trouble := toolbox.work_until("finish_evaluation", conversation, limits.turns):
                result.diagnosis = trouble
                return
            patch = self._patch()
        (case,) = cases
        checks = self._gate(patch) if patch.changes or patch.problems else []
        result.title = case.title
        result.diagnosis = case.diagnosis
        result.evidence = case.evidence
        self._save_memory(case, conversation.actions)
        result.outcome = "changed" if result.changes else "unchanged"
        if checks:
            result.outcome = "proposed"
            result.proposal = propose(records, case, self._base, patch, checks).id

    def _save_memory(self, case: Case, actions: list[Event[ToolCalled]]) -> None:
        refused = (a for a in actions if a.tool in MEMORY_TOOLS and a.data["error"])
        hearing = ask_referee(self._host, self._draft.items)
        self._result.cost_usd += hearing.cost_usd
        with self._records.memory.change(Author.CREATOR, case.title) as change:
            change.refused = [Refusal.of(a.tool, a.data["input"], a.text) for a in refused]
            now = self._records.clock.now()
            change.refused += self._draft.apply(change.memory, now, hearing.rulings)
        if change.logged:
            self._result.changes = [step.shown() for step in change.logged.steps]
            self._result.refused = change.logged.refused

    def _try_gate(self) -> str:
        patch = self._patch()
        if not (patch.changes or patch.problems):
            raise Refused("You have changed nothing in /creature/genome.")
        results = self._gate(patch)
        lines = [f"{c.name}: {'passed' if c.passed else 'FAILED'}. {c.detail}" for c in results]
        lines += [f"The operator will be warned: {w}" for w in SuiteChanges.of(patch).warnings]
        return "\n".join([f"Changed: {', '.join(patch.changes) or 'nothing usable'}", *lines])

    def _patch(self) -> Patch:
        """Collects the Creator's edits from its sandbox, with any reason to refuse them."""
        genome = self._genome
        runner = self._sandbox.bench
        if runner is None:
            return Patch(genome, genome)
        try:
            found = runner.collect(layout.GENOME, patches.MAX_FILES, patches.MAX_BYTES)
        except LineFault as fault:
            self._sandbox.close()
            self._host.sandbox.require_running()
            return Patch(genome, genome, [f"The edits are lost: the sandbox {fault}."])
        if found.too_large:
            return Patch(genome, genome, [patches.TOO_LARGE])
        patch = Patch.checked(genome, {file.path: file.content for file in found.files})
        written = [(data or b"").decode() for data in patch.changes.values()]
        if self._records.memory.holds_a_secret([*written, *patch.changes]):
            return Patch(genome, genome, ["It holds one of the operator's secrets."])
        if earlier := self._repeated_proposal(patch):
            return replace(patch, problems=[f"It repeats {earlier.id}, which is {earlier.state}."])
        return patch

    def _repeated_proposal(self, patch: Patch) -> Proposal | None:
        """Finds a proposal of the same patch that still waits, or has been turned down."""
        if not patch.changes:
            return None
        tried = (ProposalState.PENDING, ProposalState.REJECTED, ProposalState.ROLLED_BACK)
        for earlier in proposals(self._records):
            if earlier.fingerprint == patch.fingerprint and earlier.state in tried:
                return earlier
        return None

    def _gate(self, patch: Patch) -> list[Check]:
        """Runs the gate on a patch, unless it is the very patch that the gate saw last."""
        if self._last_gate_run is None or self._last_gate_run[0] != patch:
            self._last_gate_run = patch, Gate.of(self._host)(patch)
        return self._last_gate_run[1]
