"""The host's first message to the genome: the time, why it woke, and where it left off."""

from typing import Any

from orchestrator.host import Records
from orchestrator.journal import inbox
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.mail_and_watches import SLEEP_WATCH
from orchestrator.journal.payloads import Forked, ToolCalled, WakeEnded, WakeStopped
from orchestrator.memory import render
from orchestrator.memory.entries import Memory
from orchestrator.model.compaction import compact_actions
from orchestrator.text import span
from orchestrator.waking.ending import Outcome
from orchestrator.waking.http_tool import services
from orchestrator.waking.protocol import Watch
from orchestrator.waking.triggers.state import read_states

_ROOM_FOR_ACTIONS = 4000


def local_time(records: Records) -> str:
    return records.settings.creature_time(records.clock.now()).isoformat(timespec="seconds")


def why_awake(records: Records, cause: str) -> str:
    """Tells the creature why it woke, how long it slept, and how its last wake ended."""
    last = records.journal.last(WakeEnded)
    has_lived = last or records.journal.numbering().wake  # A repair may have lost every ending.
    parts = [cause if has_lived else "You were just born."]
    own = records.journal.last_own(WakeEnded)
    forked = records.journal.last(Forked)
    if forked and not own:
        parts.append(f"You are a fork of {forked.text}: its past is yours, and it lives on apart.")
    if inbox.undelivered(records.journal):
        parts = [part for part in parts if part != inbox.MESSAGE_ARRIVED]
        parts.append("Your operator has written to you.")
    if last:
        slept = (records.clock.now() - last.at).total_seconds()
        parts.append(f"You slept for {span(max(slept, 0))}.")
        if last.data["backed_off"]:
            parts.append("That was longer than you asked, because your last wakes did nothing.")
        if own and slept < last.data["seconds"] and _slept_until_a_time(records, last):
            parts.append(
                "The time that you gave `sleep` has not come, and it is cancelled. "
                "`set_trigger` makes a reminder that stands."
            )
        if own and last.data["watch"]:
            parts.append(_watch_reminder(records, Watch(**last.data["watch"])))
        if last.data["outcome"] != Outcome.SLEPT:
            parts.append(f"Your last wake was cut short. {last.text}")
    return " ".join(parts)


def _slept_until_a_time(records: Records, ended: Event[WakeEnded]) -> bool:
    calls = records.journal.tail(1, ToolCalled, before=ended.id)
    return any(call.tool == "sleep" and call.data["input"].get("until") for call in calls)


def _watch_reminder(records: Records, watch: Watch) -> str:
    failed = read_states(records.creature, {SLEEP_WATCH: watch.target})[SLEEP_WATCH].failures
    failing = f" Its last {failed} looks failed." if failed else ""
    return (
        f"You were watching `{watch.target}` every {watch.every:g} seconds.{failing} "
        "To go on, give that watch to `sleep` again, or make it stand with `set_trigger`."
    )


def wake_message(records: Records, started: Event, tools: list[dict[str, Any]]) -> dict[str, Any]:
    limits = records.settings.wake
    memory = records.memory.read()
    missed = _missed_by_memory(records, memory)
    return {
        "type": "wake",
        "name": records.name,
        "number": started.wake,
        "now": local_time(records),
        "reason": started.text,
        "briefing": f"{render.briefing(memory.briefing)}\n\n{missed}".rstrip(),
        "missed": missed,
        "budget_left_usd": records.budget.left(Phase.WAKE),
        "tools": tools,
        "services": services(records),
        "limits": {
            "check_every": limits.check_every,
            "warn_at": limits.warn_at,
            "sleep_at": limits.sleep_at,
            "command_seconds": limits.max_command_seconds,
            "short_sleep_seconds": records.settings.sleep.short_seconds,
        },
    }


def _missed_by_memory(records: Records, memory: Memory) -> str:
    """Gives the latest actions if no dream has taken them in, or else an empty string."""
    has_failed = memory.marks.attempted_through > memory.marks.dreamed_through
    stop = records.journal.last(WakeStopped)
    was_stopped = stop is not None and stop.wake + 1 == records.journal.tail(1)[0].wake
    if not (has_failed or was_stopped):
        return ""
    why = "Your last dream failed" if has_failed else "You have not dreamed since you were stopped"
    actions = [
        event
        for event in records.journal.tail(200, ToolCalled)
        if event.phase == Phase.WAKE and event.id > memory.marks.dreamed_through
    ]
    if not (has_failed or actions):
        return ""
    return (
        f"{why}, so your memory lacks your latest actions. "
        f"Here they are, from the journal:\n{compact_actions(actions, _ROOM_FOR_ACTIONS)}"
    )
