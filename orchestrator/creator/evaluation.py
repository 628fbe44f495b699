"""Deep sleep: the Creator studies the creature, and may patch a scratch copy of its genome."""

from itertools import islice

from pydantic import BaseModel, Field

from orchestrator import bundled
from orchestrator.clock import OutOfTime
from orchestrator.creator import patch as patches
from orchestrator.creator.dossier import dossier
from orchestrator.creator.gate import run_gate
from orchestrator.creator.patch import Patch
from orchestrator.creator.proposals import Check, propose
from orchestrator.dreaming.transcript import ReadEvent, read_event, transcript
from orchestrator.dreaming.workshop import Bash, Workshop
from orchestrator.errors import Refused, TorporError
from orchestrator.home.events import Kind, Phase, event_number
from orchestrator.host import Host
from orchestrator.memory import requests
from orchestrator.memory.recall import as_text
from orchestrator.model.budget import BudgetReached
from orchestrator.model.conversation import Brief, Conversation
from orchestrator.model.faults import ModelFailed
from orchestrator.model.meter import Meter
from orchestrator.model.toolbox import Toolbox
from orchestrator.sandbox import layout
from orchestrator.sandbox.lines import LineFault
from orchestrator.text import fold, span


class CreatorBash(Bash):
    """Run a command, with no network. Each starts in a new shell in a throwaway copy of the
    workspace. What you change in /creature/genome becomes your patch. It has no git: to see your
    changes, run `diff -ru /opt/torpor/genome /creature/genome`."""


class ReadJournal(BaseModel):
    """Read a stretch of the journal, such as one wake. Long outputs are shortened to fit."""

    first: requests.Id = Field(description="An event id, such as e41.")
    last: requests.Id


class RunGate(BaseModel):
    """Try your edits on the gate: allowed files, compiling, the tests and a rehearsed wake."""


class FinishEvaluation(BaseModel):
    """End the evaluation. Any edits in /creature/genome go to the gate and the operator."""

    title: requests.Text = Field(max_length=200, description="One line, like a commit's subject.")
    diagnosis: requests.Text = Field(
        max_length=8000,
        description="The pattern with its event ids, its cause, why the patch mends it, and what "
        "it risks. Or why nothing should change.",
    )


def deep_sleep(host: Host) -> TorporError | None:
    """Gives the fault that cut it short, if one did. The evaluation then stays due."""
    journal, budget, meter = host.records.journal, host.records.budget, host.meter(Phase.CREATOR)
    covered, last = host.records.memory.read().marks.dreams, journal.last(Kind.EVALUATION_ENDED)
    second_try = last is not None and last.data["outcome"] == "postponed" and last.data["cost_usd"]
    had_its_chance = second_try or budget.spent_today() == 0
    journal.append(Phase.CREATOR, Kind.EVALUATION_STARTED, model=meter.model.id)
    error = None
    try:
        outcome, text = _Evaluation(host, meter).run()
    except OutOfTime:
        outcome, text = "failed", f"It reached the limit of {span(meter.deadline.seconds)}."
    except (ModelFailed, BudgetReached) as failure:
        outcome, text, error = "postponed", str(failure), failure
        if isinstance(failure, BudgetReached) and had_its_chance and meter.spent:
            outcome = "failed"  # Or it would take every day's budget from now on.
    if outcome == "postponed":
        covered = last.data["covered"] if last else 0
    facts = {"outcome": outcome, "covered": covered, "cost_usd": meter.spent}
    journal.append(Phase.CREATOR, Kind.EVALUATION_ENDED, text, **facts)
    return error


class _Evaluation:
    def __init__(self, host: Host, meter: Meter) -> None:
        self._host, self._records, self._meter = host, host.records, meter
        self._base = self._records.history.head()
        self._genome = self._records.history.files(self._base, "genome")
        self._workshop = Workshop(host, meter.deadline, self._base, genome_writable=True)
        self._gated: tuple[Patch, list[Check]] | None = None
        self._verdict: FinishEvaluation | None = None

    def run(self) -> tuple[str, str]:
        records, settings, toolbox = self._records, self._records.settings, self._tools()
        instructions = bundled.prompt("creator/prompt.md", turns=settings.creator.turns)
        opening = Brief(
            system=lambda: [instructions, records.prompt(records.memory.read())],
            tools=toolbox.definitions,
            opening=lambda room: dossier(records, self._genome, room),
        )
        with self._workshop, Conversation(self._meter, settings, opening) as conversation:
            trouble = toolbox.work_until("finish_evaluation", conversation, settings.creator.turns)
            if self._verdict is None:
                return "failed", trouble or ""
            patch = self._patch()
        title, diagnosis = fold(self._verdict.title), self._verdict.diagnosis
        if not (patch.changes or patch.problems):
            return "unchanged", f"{title}\n\n{diagnosis}"
        propose(records, title, diagnosis, self._base, patch, self._gate(patch))
        return "proposed", f"{title}\n\n{diagnosis}"

    def _tools(self) -> Toolbox:
        records, toolbox = self._records, Toolbox()
        toolbox.add("bash", CreatorBash, self._workshop.bash)
        toolbox.add("read_journal", ReadJournal, self._read_journal)
        toolbox.add("read_event", ReadEvent, lambda request: read_event(records.journal, request))
        toolbox.add(
            "recall", requests.Recall, lambda request: as_text(records.recall(request.query))
        )
        toolbox.add("run_gate", RunGate, self._try_gate)
        toolbox.add("finish_evaluation", FinishEvaluation, self._finish)
        return toolbox

    def _read_journal(self, request: ReadJournal) -> str:
        first, last = event_number(request.first), event_number(request.last)
        if not first or not last or not 0 <= last - first < 1000:
            raise Refused("Give two event ids, in order and less than 1,000 apart.")
        events = list(islice(self._records.journal.since(first - 1), last - first + 1))
        return transcript(events, 30_000) or "Nothing happened there."

    def _try_gate(self, _: RunGate) -> str:
        patch = self._patch()
        if not (patch.changes or patch.problems):
            raise Refused("You have changed nothing in /creature/genome.")
        results = self._gate(patch)
        lines = [f"{c.name}: {'passed' if c.passed else 'FAILED'}. {c.detail}" for c in results]
        lines += [f"The operator will be warned: {warning}" for warning in patch.warnings]
        return "\n".join([f"Changed: {', '.join(patch.changes) or 'nothing usable'}", *lines])

    def _finish(self, request: FinishEvaluation) -> str:
        self._verdict = request
        return "Done."

    def _patch(self) -> Patch:
        if self._workshop.bench is None:
            return Patch(self._genome, self._genome, [])
        try:
            files = self._workshop.bench.collect(
                layout.GENOME, patches.MAX_FILES, patches.MAX_BYTES
            )
        except LineFault as fault:
            self._workshop.close()
            return Patch(self._genome, self._genome, [f"The edits are lost: the sandbox {fault}."])
        return Patch.between(self._genome, files)

    def _gate(self, patch: Patch) -> list[Check]:
        if self._gated is None or self._gated[0] != patch:
            self._gated = patch, run_gate(self._records, self._host.sandbox, patch, self._host.stop)
        return self._gated[1]
