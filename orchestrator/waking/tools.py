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
from orchestrator.memory.credential_shapes import refuse_secrets
from orchestrator.memory.entries import SKILL_LIMIT
from orchestrator.memory.operations import Operations
from orchestrator.memory.recall import as_text
from orchestrator.model.toolbox import Toolbox
from orchestrator.text import clip
from orchestrator.waking import http_tool, mail

Request = TypeVar("Request")


class Notify(BaseModel):
    """Send your operator a report that should not wait: a result they asked for, or something
    that they must know. It may reach their phone, and you have only a few a day."""

    text: tool_inputs.Text = Field(max_length=2000)


class AskOperator(BaseModel):
    """Ask your operator something that only they can decide. It replaces your last question."""

    question: tool_inputs.Text = Field(max_length=1000)


def host_tools(records: Records) -> Toolbox:
    def at_once(
        operation: Callable[[Operations, Request], str], message: str
    ) -> Callable[[Request], str]:
        def run(request: Request) -> str:
            reason = getattr(request, "reason", "")
            with records.memory.change(Author.CREATURE, f"{message}\n\n{reason}".strip()) as change:
                now, settings = records.clock.now(), records.settings.memory
                operations = Operations(
                    change.memory, records.journal, settings, now, Author.CREATURE
                )
                try:
                    return operation(operations, request)
                except Refused as refusal:
                    change.message = "Log a refusal"
                    change.refused = [Refusal.of(operation.__name__, vars(request), str(refusal))]
            raise Refused(change.refused[0].reason)

        return run

    def remember(request: tool_inputs.Remember) -> str:
        refuse_secrets(request.text)
        return "Your next dream will weigh this."  # It reads the call in the journal.

    def load_skill(request: tool_inputs.LoadSkill) -> str:
        memory = records.with_bundled_skills(records.memory.read())
        skill = memory.skill(request.name) or memory.skills.get(request.name.strip("[]"))
        if skill is None:
            names = ", ".join(known.name for known in memory.skills.values()) or "none"
            raise Refused(f"There is no such skill. Your skills: {clip(names, 2000)}.")
        origin = f"Written by the {skill.author} on {skill.at.date()}."
        return f"{origin}\n\n{clip(skill.file, 4 * SKILL_LIMIT)}"

    def diary(request: tool_inputs.Diary) -> str:
        refuse_secrets(request.text)
        when = records.settings.local(records.clock.now())
        with records.memory.change(Author.CREATURE, "Write in the diary") as change:
            change.appends[logs.DIARY] = f"## {when:%Y-%m-%d %H:%M}\n\n{request.text}\n\n"
        return "Written."

    def alert(kind: str, text: str) -> int:
        """Gives how many more there may be today."""
        refuse_secrets(text)
        outbox, now = records.index.outbox, records.clock.now()
        allowed, today = records.settings.alerts.reports_per_day, now - timedelta(days=1)
        sent = [a for a in outbox.since(today, records.name) if a.kind in ("report", "question")]
        if len(sent) >= allowed:
            raise Refused(f"You may send {allowed} in 24 hours. Put this in your summary instead.")
        outbox.add(records.name, kind, records.journal.tail(1)[0].id, text, now)
        return allowed - len(sent) - 1

    def notify(request: Notify) -> str:
        return (
            f"Your operator will get it. You have {alert('report', request.text)} left for today."
        )

    def ask(request: AskOperator) -> str:
        refuse_secrets(request.question)
        with suppress(Refused):  # With no alert left, it still shows in `ls`.
            alert("question", request.question)
        records.journal.append(Phase.WAKE, QuestionAsked, request.question)
        return "Asked. The answer will wake you, so do what you can without it, and sleep."

    toolbox = Toolbox()
    toolbox.add("remember", tool_inputs.Remember, remember)
    toolbox.add(
        "recall", tool_inputs.Recall, lambda request: as_text(records.recall(request.query))
    )
    toolbox.add("load_skill", tool_inputs.LoadSkill, load_skill)
    toolbox.add("set_rule", tool_inputs.SetRule, at_once(Operations.set_rule, "Set a rule"))
    toolbox.add("drop_rule", tool_inputs.DropRule, at_once(Operations.drop_rule, "Drop a rule"))
    rewrite = at_once(Operations.rewrite_purpose, "Rewrite the purpose")
    toolbox.add("rewrite_purpose", tool_inputs.RewritePurpose, rewrite)
    toolbox.add("diary", tool_inputs.Diary, diary)
    if records.settings.group:
        toolbox.add("mail", mail.Mail, partial(mail.send, records))
    if http_tool.services(records):
        toolbox.add("http", http_tool.Http, partial(http_tool.request, records), trust="world")
    toolbox.add("ask", AskOperator, ask)
    toolbox.add("notify", Notify, notify)
    return toolbox
