"""What a dream can do. The docstrings and descriptions here are prompts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from orchestrator.dreaming.draft import Draft
from orchestrator.dreaming.record import Dismissal, DreamRecord, Finding, Verdict
from orchestrator.dreaming.transcript import ReadEvent, read_event
from orchestrator.dreaming.workshop import Bash, Workshop
from orchestrator.errors import Refused
from orchestrator.home.events import Event, Kind, Phase, event_number
from orchestrator.host import Records
from orchestrator.memory import requests
from orchestrator.memory.entries import BRIEFING_LIMIT, Basis, weakest
from orchestrator.memory.evidence import why_a_claim
from orchestrator.memory.operations import Operations
from orchestrator.memory.recall import as_text
from orchestrator.model.toolbox import Toolbox
from orchestrator.text import clip


class GiveVerdict(BaseModel):
    """Tell the operator what came of checking one of the creature's claims. Changes no memory."""

    claim: requests.Text = Field(max_length=500)
    verdict: Annotated[Finding, BeforeValidator(lambda v: "_".join(str(v).lower().split()))]
    evidence: requests.Evidence = Field(default=[], description="Needed to confirm or refute.")
    note: str = Field(default="", max_length=500, description="Such as why you could not check.")


class Dismiss(BaseModel):
    """Close an operator's message that holds nothing to remember and leaves nothing to do."""

    event: requests.Id
    reason: requests.Reason


class FinishDream(BaseModel):
    """End the dream and save its changes. Wait for your other results first: one may be refused."""

    reflection: requests.Text = Field(
        max_length=3000, description="For the operator, in a few sentences: what really happened."
    )
    briefing: str = Field(
        default="",
        max_length=BRIEFING_LIMIT,
        description="For the next wake: corrections to its parting note, and what to do first.",
    )


def dream_tools(
    records: Records,
    workshop: Workshop,
    draft: Draft,
    record: DreamRecord,
    messages: Sequence[Event],
) -> Toolbox:
    def observe(request: requests.Observe) -> str:
        if request.check:  # Only for an observation that would otherwise be accepted.
            copy = draft.operations.memory.model_copy(deep=True)
            replace(draft.operations, memory=copy).observe(request)
            _must_pass(records, workshop, request.check)
        return draft.tool(Operations.observe)(request)

    def verdict(request: GiveVerdict) -> str:
        checked = request.verdict != "could_not_check"
        evidence = draft.operations.citations(request.evidence) if checked else []
        if checked and weakest(evidence) == Basis.CLAIMED:
            raise Refused(f"That is no evidence: {why_a_claim(evidence)}.")
        given = request.model_dump(exclude={"evidence"})
        record.verdicts.append(Verdict(**given, evidence=evidence))
        return "Logged."

    def dismiss(request: Dismiss) -> str:
        labels = {message.id: message.label for message in messages}
        if (number := event_number(request.event)) not in labels:
            raise Refused(f"The open messages are: {', '.join(labels.values()) or 'none'}.")
        record.dismissed.append(Dismissal(event=f"e{number}", reason=request.reason))
        return "Dismissed."

    def finish(request: FinishDream) -> str:
        record.reflection, record.briefing = request.reflection, request.briefing
        return "Done."

    toolbox = Toolbox()
    toolbox.add("bash", Bash, workshop.bash)
    toolbox.add("verdict", GiveVerdict, verdict)
    toolbox.add("observe", requests.Observe, observe)
    toolbox.add("confirm", requests.Confirm, draft.tool(Operations.confirm))
    toolbox.add("retire", requests.Retire, draft.tool(Operations.retire))
    toolbox.add("set_rule", requests.SetRule, draft.tool(Operations.set_rule))
    toolbox.add("drop_rule", requests.DropRule, draft.tool(Operations.drop_rule))
    toolbox.add("dismiss", Dismiss, dismiss)
    toolbox.add("read_event", ReadEvent, partial(read_event, records.journal))
    toolbox.add("recall", requests.Recall, lambda request: as_text(records.recall(request.query)))
    toolbox.add("finish_dream", FinishDream, finish)
    return toolbox


def _must_pass(records: Records, workshop: Workshop, check: str) -> None:
    output = workshop.bash(Bash(command=check))
    facts = {"call": "", "tool": "bash", "input": {"command": check}, "error": output.failed}
    # Not marked as run: no reply recorded the command as a model's words, so it is no evidence.
    records.journal.append(Phase.DREAM, Kind.ACTION, output.text, **facts, ran=False, check=True)
    if output.failed:
        raise Refused(
            f"The check must exit 0 now, and it failed. Mend it or leave it out. {output.notice}\n"
            f"{clip(output.text, 500)}"
        )
