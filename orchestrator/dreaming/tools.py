"""What a dream can do. The docstrings and descriptions here are prompts."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TypeVar

from pydantic import BaseModel, Field

from orchestrator.dreaming.draft import Draft
from orchestrator.dreaming.dream_log import Dismissal, DreamRecord
from orchestrator.dreaming.scratch_sandbox import Bash, ScratchSandbox
from orchestrator.dreaming.transcript import ReadEvent, read_event
from orchestrator.dreaming.verdicts import GiveVerdict, verdict_operation
from orchestrator.errors import Refused
from orchestrator.host import Records
from orchestrator.journal.events import Event, Phase, event_number
from orchestrator.journal.payloads import CallData
from orchestrator.journal.tool_calls import record_action
from orchestrator.memory import tool_inputs
from orchestrator.memory.entries import BRIEFING_LIMIT, Memory, same_text
from orchestrator.memory.operations import Operations
from orchestrator.memory.recall import as_text
from orchestrator.memory.similarity import CLOSE, SimilarityIndex
from orchestrator.model.toolbox import Toolbox
from orchestrator.text import brief, clip

Checkable = TypeVar("Checkable", tool_inputs.Observe, tool_inputs.Confirm)


class Dismiss(BaseModel):
    """Close an operator's message: what you did not quote of it needs no remembering or doing."""

    event: tool_inputs.Id
    reason: tool_inputs.Reason


class FinishDream(BaseModel):
    """Save your changes and end. If a call of this turn is refused, you get to mend it."""

    reflection: tool_inputs.Text = Field(
        max_length=3000, description="For the operator, briefly: what really happened."
    )
    briefing: str = Field(
        default="",
        max_length=BRIEFING_LIMIT,
        description="For the next wake: corrections to its parting note, if any.",
    )
    notes: str = Field(
        default="",
        max_length=4000,
        description="Searchable bullets, if there is more to say. Mark a pattern `Lesson:`.",
    )


def dream_tools(
    records: Records,
    workshop: ScratchSandbox,
    draft: Draft,
    record: DreamRecord,
    messages: Sequence[Event],
) -> Toolbox:
    def checked(operation: Callable[[Operations, Checkable], str], request: Checkable) -> str:
        check = request.check or _failing_check(draft.operations.memory, request)
        if check:
            draft.rehearse(operation, request)  # Run only for what would otherwise be accepted.
            _require_check_passes(records, workshop, check)
        return draft.tool(operation)(request)

    @cache
    def similarity_index() -> SimilarityIndex:
        # It is built once, because that takes a while. The dream knows what it has added since.
        return SimilarityIndex(_known(draft.operations.memory))

    def observe(request: tool_inputs.Observe) -> str:
        kept = checked(Operations.observe, request)
        return kept + _look_alikes(similarity_index(), draft.operations.memory, request.text)

    def dismiss(request: Dismiss) -> str:
        labels = {message.id: message.label for message in messages}
        number = event_number(request.event)
        if number not in labels:
            raise Refused(f"The open messages are: {', '.join(labels.values()) or 'none'}.")
        record.dismissed.append(Dismissal(event=f"e{number}", reason=request.reason))
        return "Dismissed."

    def finish(request: FinishDream) -> str:
        record.reflection = request.reflection
        # A dream that ends again, after mending a refusal, need not repeat these.
        if "briefing" in request.model_fields_set:
            record.briefing = request.briefing
        record.notes = request.notes or record.notes
        return "Noted."

    toolbox = Toolbox()
    toolbox.add("bash", Bash, workshop.bash, trust="world")
    toolbox.add("verdict", GiveVerdict, draft.tool(verdict_operation(record)))
    toolbox.add("observe", tool_inputs.Observe, observe)
    toolbox.add("confirm", tool_inputs.Confirm, partial(checked, Operations.confirm))
    toolbox.add("retire", tool_inputs.Retire, draft.tool(Operations.retire))
    toolbox.add("set_rule", tool_inputs.SetRule, draft.tool(Operations.set_rule))
    toolbox.add("drop_rule", tool_inputs.DropRule, draft.tool(Operations.drop_rule))
    toolbox.add("rule_outcome", tool_inputs.RuleOutcome, draft.tool(Operations.rule_outcome))
    toolbox.add("sight", tool_inputs.Sight, draft.tool(Operations.sight))
    toolbox.add("keep", tool_inputs.Keep, draft.tool(Operations.keep))
    toolbox.add("write_skill", tool_inputs.WriteSkill, draft.tool(Operations.write_skill))
    toolbox.add("dismiss", Dismiss, dismiss)
    toolbox.add(
        "read_event", ReadEvent, partial(read_event, records.journal, times=records.settings)
    )
    toolbox.add(
        "recall", tool_inputs.Recall, lambda request: as_text(records.recall(request.query))
    )
    toolbox.add("finish_dream", FinishDream, finish)
    return toolbox


def _failing_check(
    memory: Memory, request: tool_inputs.Observe | tool_inputs.Confirm
) -> str | None:
    """Gives the stored check whose doubt this request would lift, if there is one."""
    if isinstance(request, tool_inputs.Observe) or request.check is not None:
        return None
    entry = memory.observations.get(request.id)
    return entry.check if entry and entry.failed_check else None


def _known(memory: Memory) -> dict[str, str]:
    known = {key: entry.text for key, entry in (memory.observations | memory.rules).items()}
    return known | {key: claim.text for key, claim in memory.candidates.items() if claim.is_open}


def _look_alikes(index: SimilarityIndex, memory: Memory, text: str) -> str:
    """Lists the entries that resemble a text. Similarity only nominates: the model decides."""
    close = [key for key, score in index.nearest(text) if score >= CLOSE]
    known = _known(memory) if close else {}
    others = [key for key in close if key in known and not same_text(known[key], text)][:3]
    if not others:
        return ""
    lines = "".join(f"\n- {key}: {brief(known[key], 200)}" for key in others)
    return f"\nThese are alike. If one is now wrong or says the same, `retire` it:{lines}"


def _require_check_passes(records: Records, sandbox: ScratchSandbox, check: str) -> None:
    sandbox.close()  # The night pass will not see what the dream did to its copy.
    output = sandbox.bash(Bash(command=check))
    call = CallData(id="", name="bash", input={"command": check})
    # Not marked as run: no reply recorded the command as a model's words, so it is no evidence.
    record_action(
        records.journal,
        Phase.DREAM,
        call,
        output.text,
        error=output.failed,
        ran=False,
        is_check=True,
    )
    if output.failed:
        raise Refused(
            "The check must exit 0 now, and it failed. Either the fact is false, or the check "
            f"needs mending or removing. {output.notice}\n$ {brief(check, 200)}\n"
            f"{clip(output.text, 500)}"
        )
