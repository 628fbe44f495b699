"""A waking creature's tools for triggers, and its list of them. The docstrings are prompts."""

from functools import partial

from pydantic import BaseModel, ConfigDict, Field

from orchestrator.errors import Refused
from orchestrator.host import Records
from orchestrator.memory.tool_inputs import Text
from orchestrator.model.toolbox import Toolbox
from orchestrator.text import brief
from orchestrator.waking.triggers import log
from orchestrator.waking.triggers.standing import Triggers, set_trigger
from orchestrator.waking.triggers.state import State
from orchestrator.waking.triggers.trigger import Trigger

_ROOM_FOR_TEXTS = 6000


class SetTrigger(BaseModel):
    """Set a reason to wake that stands until you drop it, however you sleep, and costs nothing
    while quiet. Give one of at, cron, command and url. Times are in your zone."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    text: Text = Field(description="What to do then. You will have forgotten this wake.")
    at: str | None = Field(default=None, description="Once: 2030-01-31T08:00, or 90m, 2h, 3d.")
    cron: str | None = Field(default=None, description="Five fields.")
    command: str | None = Field(
        default=None,
        description="Runs in your workspace, read-only. A change in its output wakes you with the "
        "difference. It must exit 0, and print no times.",
    )
    url: str | None = Field(default=None, description="The same for a URL that you can reach.")
    every: float | None = Field(default=None, description="Seconds between looks. Default 300.")


class DropTrigger(BaseModel):
    """Remove a trigger that you set."""

    id: Text = Field(max_length=40)


def add_tools(toolbox: Toolbox, records: Records) -> None:
    if records.settings.triggers.max_own:
        toolbox.add("set_trigger", SetTrigger, partial(_set, records))
        toolbox.add("drop_trigger", DropTrigger, partial(_drop, records))


def _own(records: Records) -> list[str]:
    events = log.standing_events(records.journal)
    return [event.data["id"] for event in events if event.data["owner"] == "creature"]


def _set(records: Records, request: SetTrigger) -> str:
    most = records.settings.triggers.max_own
    if len(_own(records)) >= most:
        raise Refused(f"You may have {most} triggers of your own. Drop one first.")
    targets = request.model_dump(include={"at", "cron", "command", "url"})
    trigger = set_trigger(records, "creature", targets, request.text, request.every)
    answer = f"Set {trigger.id}. It wakes you {trigger.describe(records.settings)}"
    first = trigger.wake_time(records, State())
    if first and request.cron:
        answer += f", first at {records.settings.stamp(first)}"
    return f"{answer}."


def _drop(records: Records, request: DropTrigger) -> str:
    trigger = Triggers(records).find(request.id.strip("[]").lower())
    if trigger is None:
        raise Refused(f"There is no such trigger. Yours: {', '.join(_own(records)) or 'none'}.")
    if trigger.owner != "creature":
        raise Refused(f"{trigger.id} is your operator's, and only they can remove it.")
    log.drop(records, trigger.id, by="creature")
    return f"Dropped {trigger.id}."


def prompt(records: Records) -> str:
    """Lists the triggers. It names no next time, which would spoil the prompt cache."""
    triggers = Triggers(records)
    if not triggers.all:
        return ""
    room = max(40, min(300, _ROOM_FOR_TEXTS // len(triggers.all)))
    lines = [
        "# Triggers\n\nHowever long you sleep, these wake you, so sleep for days if you only "
        "wait for them. Do not set them again.\n"
    ]
    for trigger in triggers.all:
        lines.append(_line(records, trigger, triggers.states[trigger.id], room))
    return "\n".join(lines)


def _line(records: Records, trigger: Trigger, state: State, room: int) -> str:
    whose = "yours" if trigger.owner == "creature" else "your operator's"
    line = f"- {trigger.id} ({whose}), {trigger.describe(records.settings)}"
    if state.failures:
        line += " [its looks are failing]"
    return f"{line}: {brief(trigger.text, room)}" if trigger.text else line
