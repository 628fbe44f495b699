"""The tools that the host runs for a waking creature."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from orchestrator.errors import Refused
from orchestrator.home.history import Author
from orchestrator.host import Records
from orchestrator.memory import logs, skill_folder, tool_inputs
from orchestrator.memory.changes import Refusal
from orchestrator.memory.entries import SKILL_LIMIT
from orchestrator.memory.event_reading import ReadEvent, read_event
from orchestrator.memory.held_changes import hold_for_review
from orchestrator.memory.operations import Operations
from orchestrator.memory.recall import as_text
from orchestrator.model.toolbox import Toolbox
from orchestrator.redaction.credential_shapes import refuse_secrets
from orchestrator.sandbox import layout
from orchestrator.text import clip
from orchestrator.waking import mail, page_tools
from orchestrator.waking.speech import Speech
from orchestrator.waking.triggers import tools as trigger_tools

Request = TypeVar("Request")


def host_tools(records: Records, speech: Speech | None = None) -> Toolbox:
    set_rule = partial(_change_memory, records, Operations.set_rule, "Set a rule")
    drop_rule = partial(_change_memory, records, Operations.drop_rule, "Drop a rule")
    rewrite = partial(_change_memory, records, Operations.rewrite_purpose, "Rewrite the purpose")
    toolbox = Toolbox()
    toolbox.add("remember", tool_inputs.Remember, _remember)
    toolbox.add("recall", tool_inputs.Recall, partial(_recall, records))
    toolbox.add(
        "read_event", ReadEvent, partial(read_event, records.journal, times=records.settings)
    )
    page_tools.add_tools(toolbox, records)
    toolbox.add("load_skill", tool_inputs.LoadSkill, partial(_load_skill, records))
    toolbox.add("set_rule", tool_inputs.SetRule, set_rule)
    toolbox.add("drop_rule", tool_inputs.DropRule, drop_rule)
    toolbox.add("rewrite_purpose", tool_inputs.RewritePurpose, rewrite)
    toolbox.add("diary", tool_inputs.Diary, partial(_write_diary, records))
    if records.settings.group:
        toolbox.add("mail", mail.Mail, partial(mail.send, records))
    trigger_tools.add_tools(toolbox, records)
    (speech or Speech(records)).add_tools(toolbox)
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
    origin = f"{skill.origin.capitalize()} on {records.settings.creature_time(skill.at).date()}."
    if files := skill_folder.contents(records.memory.folder, skill.name):
        folder = f"{layout.MEMORY}/skills/{skill.name}"
        origin += f" Its paths start at {folder}, which also has: {clip(', '.join(files), 2000)}"
    return f"{origin}\n\n{clip(skill.file, 4 * SKILL_LIMIT)}"


def _write_diary(records: Records, request: tool_inputs.Diary) -> str:
    refuse_secrets(request.text)
    when = records.settings.stamp(records.clock.now())
    with records.memory.change(Author.CREATURE, "Write in the diary") as change:
        change.appends[logs.DIARY] = f"## {when}\n\n{request.text}\n\n"
    return "Written."
