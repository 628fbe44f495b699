"""What the Creator can do. The docstrings and descriptions here are prompts."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Annotated

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from orchestrator.creator.effect import Figure
from orchestrator.creator.own_task import OwnTask
from orchestrator.creator.proposals import Case
from orchestrator.dreaming.draft import Draft
from orchestrator.dreaming.scratch_sandbox import Bash, ScratchSandbox
from orchestrator.dreaming.transcript import ReadEvent, read_event, transcript
from orchestrator.errors import Refused
from orchestrator.host import Records
from orchestrator.journal.events import event_number
from orchestrator.memory import tool_inputs
from orchestrator.memory.operations import Operations
from orchestrator.memory.recall import as_text
from orchestrator.model.toolbox import Toolbox
from orchestrator.redaction.credential_shapes import redact
from orchestrator.text import fold

MEMORY_TOOLS = ("observe", "retire", "set_rule", "drop_rule")


class CreatorBash(Bash):
    """Run a command, with no network. Each starts in a new shell in a throwaway copy of the
    workspace. What you change in /creature/genome becomes your patch. It has no git: to see your
    changes, run `diff -ru /opt/torpor/genome /creature/genome`."""


class ReadJournal(BaseModel):
    """Read a stretch of the journal, such as one wake. Long outputs are shortened to fit."""

    first: tool_inputs.Id = Field(description="An event id, such as e41.")
    last: tool_inputs.Id


class CreatorObserve(tool_inputs.Observe):
    """Put one fact into the creature's memory, with evidence. RED never expires, YLW stays until
    superseded, and GRN is passing detail."""

    # Its sandbox has an edited genome, so a check that passes there proves nothing.
    check: Annotated[None, SkipJsonSchema()] = None


class RunGate(BaseModel):
    """Try your edits on the gate: allowed files, compiling, the tests as they were, the tests as
    you left them, and a rehearsed wake."""


class FinishEvaluation(BaseModel):
    """End the evaluation. Changes to memory are saved, and any edits in /creature/genome go to the
    gate and the operator."""

    title: tool_inputs.Text = Field(
        max_length=200, description="One line, like a commit's subject."
    )
    diagnosis: tool_inputs.Text = Field(
        max_length=8000,
        description="The pattern, its cause, why your remedy mends it, and what it risks. Or why "
        "nothing should change. Answer the operator's question here, if there is one.",
    )
    evidence: tool_inputs.Evidence = Field(
        default=[], description="Up to five events that show the pattern. Needed for a patch."
    )
    aims: list[Figure] = Field(default=[], description="The figures that your patch should lower.")
    task: OwnTask | None = Field(
        default=None, description="A small task that reproduces the failure which you patched."
    )


def creator_tools(
    records: Records,
    workshop: ScratchSandbox,
    draft: Draft,
    try_gate: Callable[[], str],
    conclude: Callable[[Case], None],
) -> Toolbox:
    def finish(request: FinishEvaluation) -> str:
        evidence = draft.operations.citations(request.evidence)
        for label in re.findall(r"(?<![\w./-])e[1-9]\d{0,6}(?![\w/-])", request.diagnosis):
            if not records.journal.get(event_number(label) or 0):
                raise Refused(f"Your diagnosis names {label}, and there is no such event.")
        title = redact(fold(request.title))
        diagnosis = redact(request.diagnosis)
        aims = list(dict.fromkeys(request.aims))
        conclude(
            Case(
                title=title,
                diagnosis=diagnosis,
                evidence=evidence,
                aims=aims,
                own_task=request.task,
            )
        )
        return "Done."

    toolbox = Toolbox()
    toolbox.add("bash", CreatorBash, workshop.bash, trust="world")
    toolbox.add("read_journal", ReadJournal, partial(_read_journal, records))
    toolbox.add(
        "read_event", ReadEvent, partial(read_event, records.journal, times=records.settings)
    )
    toolbox.add(
        "recall", tool_inputs.Recall, lambda request: as_text(records.recall(request.query))
    )
    toolbox.add("observe", CreatorObserve, draft.tool(Operations.observe))
    toolbox.add("retire", tool_inputs.Retire, draft.tool(Operations.retire))
    toolbox.add("set_rule", tool_inputs.SetRule, draft.tool(Operations.set_rule))
    toolbox.add("drop_rule", tool_inputs.DropRule, draft.tool(Operations.drop_rule))
    toolbox.add("run_gate", RunGate, lambda _: try_gate())
    toolbox.add("finish_evaluation", FinishEvaluation, finish)
    return toolbox


def _read_journal(records: Records, request: ReadJournal) -> str:
    first = event_number(request.first)
    last = event_number(request.last)
    if not first or not last or not 0 <= last - first < 1000:
        raise Refused("Give two event ids, in order and less than 1,000 apart.")
    events = list(islice(records.journal.since(first - 1), last - first + 1))
    return transcript(events, 30_000, records.settings) or "Nothing happened there."
