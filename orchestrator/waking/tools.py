"""The tools that the host runs for a waking creature."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import TypeVar

from pydantic import BaseModel, Field

from orchestrator.errors import Refused
from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import QuestionAsked
from orchestrator.memory import logs, tool_inputs
from orchestrator.memory.changes import Refusal
from orchestrator.memory.entries import SKILL_LIMIT
from orchestrator.memory.held_changes import hold_for_review
from orchestrator.memory.operations import Operations
from orchestrator.memory.recall import as_text
from orchestrator.model.toolbox import Toolbox
from orchestrator.redaction.credential_shapes import refuse_secrets
from orchestrator.text import clip
from orchestrator.waking import http_tool, mail
from orchestrator.waking.triggers import tools as trigger_tools

Request = TypeVar("Request")


class Notify(BaseModel):
    """Send your operator a report that should not wait: a result they asked for, or something
    that they must know. It may reach their phone, and you have only a few a day."""

    text: tool_inputs.Text = Field(max_length=2000)


class AskOperator(BaseModel):
    """Ask your operator something that only they can decide. It replaces your last question."""

    question: tool_inputs.Text = Field(max_length=1000)


def host_tools(records: Records) -> Toolbox:
    set_rule = partial(_change_memory, records, Operations.set_rule, "Set a rule")
    drop_rule = partial(_change_memory, records, Operations.drop_rule, "Drop a rule")
    rewrite = partial(_change_memory, records, Operations.rewrite_purpose, "Rewrite the purpose")
    toolbox = Toolbox()
    toolbox.add("remember", tool_inputs.Remember, _remember)
    toolbox.add("recall", tool_inputs.Recall, partial(_recall, records))
    toolbox.add("load_skill", tool_inputs.LoadSkill, partial(_load_skill, records))
    toolbox.add("set_rule", tool_inputs.SetRule, set_rule)
    toolbox.add("drop_rule", tool_inputs.DropRule, drop_rule)
    toolbox.add("rewrite_purpose", tool_inputs.RewritePurpose, rewrite)
    toolbox.add("diary", tool_inputs.Diary, partial(_write_diary, records))
    if records.settings.group:
        toolbox.add("mail", mail.Mail, partial(mail.send, records))
    if http_tool.services(records):
        toolbox.add("http", http_tool.Http, partial(http_tool.request, records), trust="world")
    trigger_tools.add_tools(toolbox, records)
    toolbox.add("ask", AskOperator, partial(_ask, records))
    toolbox.add("notify", Notify, partial(_notify, records))
    return toolbox


def _change_memory(
    records: Records,
    operation: Callable[[Operations, Request], str],
    message: str,
    request: Request,
) -> str:
    """Applies an operation now, without waiting for a dream. A refusal is logged, then raised."""
    reason = getattr(request, "reason", "")
    with records.memory.change(Author.CREATURE, f"{message}\n\n{reason}".strip()) as change:
        now = records.clock.now()
        limits = records.settings.memory
        operations = Operations(
            change.memory,
            records.journal,
            limits,
            now,
            Author.CREATURE,
            folder=records.memory.folder,
        )
        try:
            result = operation(operations, request)
            if hold_for_review(change.before, change.memory, limits, Author.CREATURE, now):
                return "Your operator reviews such changes. It takes effect once they accept it."
            return result
        except Refused as refusal:
            change.message = "Log a refusal"
            change.refused = [Refusal.of(operation.__name__, vars(request), str(refusal))]
    raise Refused(change.refused[0].reason)


def _remember(request: tool_inputs.Remember) -> str:
    refuse_secrets(request.text)
    return "Your next dream will weigh this."  # It reads the call in the journal.


def _recall(records: Records, request: tool_inputs.Recall) -> str:
    return as_text(records.recall(request.query))


def _load_skill(records: Records, request: tool_inputs.LoadSkill) -> str:
    memory = records.with_bundled_skills(records.memory.read())
    skill = memory.skill(request.name) or memory.skills.get(request.name.strip("[]"))
    if skill is None:
        names = ", ".join(known.name for known in memory.skills.values()) or "none"
        raise Refused(f"There is no such skill. Your skills: {clip(names, 2000)}.")
    origin = f"Written by the {skill.author} on {records.settings.creature_time(skill.at).date()}."
    return f"{origin}\n\n{clip(skill.file, 4 * SKILL_LIMIT)}"


def _write_diary(records: Records, request: tool_inputs.Diary) -> str:
    refuse_secrets(request.text)
    when = records.settings.stamp(records.clock.now())
    with records.memory.change(Author.CREATURE, "Write in the diary") as change:
        change.appends[logs.DIARY] = f"## {when}\n\n{request.text}\n\n"
    return "Written."


def _notify(records: Records, request: Notify) -> str:
    left = _alert(records, "report", request.text)
    return f"Your operator will get it. You have {left} left for today."


def _ask(records: Records, request: AskOperator) -> str:
    refuse_secrets(request.question)
    with suppress(Refused):  # With no alert left, it still shows in `ls`.
        _alert(records, "question", request.question)
    records.journal.append(Phase.WAKE, QuestionAsked, request.question)
    return "Asked. The answer will wake you, so do what you can without it, and sleep."


def _alert(records: Records, kind: str, text: str) -> int:
    """Queues an alert for the operator, and gives how many more there may be today."""
    refuse_secrets(text)
    outbox = records.index.outbox
    now = records.clock.now()
    allowed = records.settings.alerts.reports_per_day
    recent = outbox.since(now - timedelta(days=1), records.name)
    sent = sum(alert.kind in ("report", "question") for alert in recent)
    if sent >= allowed:
        raise Refused(f"You may send {allowed} in 24 hours. Put this in your summary instead.")
    outbox.add(records.name, kind, records.journal.tail(1)[0].id, text, now)
    return allowed - sent - 1
