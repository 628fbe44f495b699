"""Writes a short account of actions. Code makes it, so that it cannot invent anything."""

from collections.abc import Sequence

from orchestrator.journal.events import Event
from orchestrator.journal.payloads import ToolCalled
from orchestrator.text import brief, clip, count, indent


def compact_actions(actions: Sequence[Event[ToolCalled]], room: int, in_full: int = 0) -> str:
    """Lists each action with its outcome in `room` characters, dropping the oldest first.

    The last `in_full` actions keep as much of their output as half of the room allows.
    """
    older = actions[: len(actions) - in_full]
    latest = actions[len(actions) - in_full :]
    share = room // 2 // max(in_full, 1)
    full = [f"{_heading(a, 200)}\n{clip(indent(a.text), share)}" for a in latest]
    for width in (300, 150, 70):
        lines = [f"{_heading(a, width)}\n    {_outcome(a, width)}" for a in older] + full
        size = sum(len(line) + 1 for line in lines)
        if size <= room:
            break
    left_out = 0
    while size > room and left_out < len(lines) - 1:
        size -= len(lines[left_out]) + 1
        left_out += 1
    note = [f"({count(left_out, 'earlier action')} left out.)"] if left_out else []
    return "\n".join(note + lines[left_out:])


def _heading(action: Event[ToolCalled], width: int) -> str:
    return f"[{action.label}] {brief(action.request, width)}"


def _outcome(action: Event[ToolCalled], width: int) -> str:
    """Gives the end of an output, which is where a command sums up and its exit status stands."""
    text = " ".join(action.text[-4 * width :].split())
    verdict = "failed" if action.data["error"] else "ok"
    ellipsis = "…" if len(text) > width else ""
    return f"{verdict}: {ellipsis}{text[-width:]}"
