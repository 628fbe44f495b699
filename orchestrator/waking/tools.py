"""The tools that the host runs for a waking creature."""

from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from pydantic import BaseModel, Field

from orchestrator.errors import Refused
from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.memory import logs, requests
from orchestrator.memory.changes import Refusal
from orchestrator.memory.entries import SKILL_LIMIT
from orchestrator.memory.operations import Operations
from orchestrator.memory.recall import as_text
from orchestrator.memory.secrets import refuse_secrets
from orchestrator.model.toolbox import Toolbox
from orchestrator.text import clip

Request = TypeVar("Request")


class Notify(BaseModel):
    """Send your operator a report that should not wait: a result they asked for, or something
    that blocks you. It may reach their phone, and you have only a few a day."""

    text: requests.Text = Field(max_length=2000)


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

    def remember(request: requests.Remember) -> str:
        refuse_secrets(request.text)
        return "Your next dream will weigh this."  # It reads the call in the journal.

    def load_skill(request: requests.LoadSkill) -> str:
        memory = records.memory.read()
        skill = memory.skill(request.name) or memory.skills.get(request.name.strip("[]"))
        if skill is None:
            names = ", ".join(known.name for known in memory.skills.values()) or "none"
            raise Refused(f"There is no such skill. Your skills: {clip(names, 2000)}.")
        origin = f"Written by the {skill.author} on {skill.at.date()}."
        return f"{origin}\n\n{clip(skill.file, 4 * SKILL_LIMIT)}"

    def diary(request: requests.Diary) -> str:
        refuse_secrets(request.text)
        when = records.settings.local(records.clock.now())
        with records.memory.change(Author.CREATURE, "Write in the diary") as change:
            change.appends[logs.DIARY] = f"## {when:%Y-%m-%d %H:%M}\n\n{request.text}\n\n"
        return "Written."

    def notify(request: Notify) -> str:
        refuse_secrets(request.text)
        outbox, now = records.index.outbox, records.clock.now()
        allowed = records.settings.alerts.reports_per_day
        sent = [
            a for a in outbox.since(now - timedelta(days=1), records.name) if a.kind == "report"
        ]
        if len(sent) >= allowed:
            raise Refused(f"You may send {allowed} in 24 hours. Put this in your summary instead.")
        outbox.add(records.name, "report", records.journal.tail(1)[0].id, request.text, now)
        return f"Your operator will get it. You have {allowed - len(sent) - 1} left for today."

    toolbox = Toolbox()
    toolbox.add("remember", requests.Remember, remember)
    toolbox.add("recall", requests.Recall, lambda request: as_text(records.recall(request.query)))
    toolbox.add("load_skill", requests.LoadSkill, load_skill)
    toolbox.add("set_rule", requests.SetRule, at_once(Operations.set_rule, "Set a rule"))
    toolbox.add("drop_rule", requests.DropRule, at_once(Operations.drop_rule, "Drop a rule"))
    rewrite = at_once(Operations.rewrite_purpose, "Rewrite the purpose")
    toolbox.add("rewrite_purpose", requests.RewritePurpose, rewrite)
    toolbox.add("diary", requests.Diary, diary)
    toolbox.add("notify", Notify, notify)
    return toolbox
