"""Shows events as a dream or the Creator reads them. Only an event's id ever starts a line."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.journal.events import Event, Phase, is_a
from orchestrator.journal.payloads import ToolCalled
from orchestrator.memory.event_reading import WHOLE, ReadEvent, read_event, show
from orchestrator.memory.render import IN_UTC
from orchestrator.settings.schema import Settings
from orchestrator.text import count

__all__ = [
    "ReadEvent", "Transcript", "fit_transcript", "is_for_the_dream", "read_event", "show",
    "transcript",
]  # fmt: skip

_WIDTHS = (13_000, 6000, 3000, 1500, 700, 300, 150)


@dataclass(frozen=True)
class Transcript:
    text: str
    left_out: list[Event]


def transcript(events: Sequence[Event], room: int, times: Settings = IN_UTC) -> str:
    return fit_transcript(events, room, times).text


def fit_transcript(events: Sequence[Event], room: int, times: Settings) -> Transcript:
    """Shows every event whole if they fit, else all shortened alike, else without the oldest.

    What was handed to the dream is neither shortened nor left out.
    """
    for width in _WIDTHS:
        parts = {}
        for event in events:
            if part := show(event, WHOLE if is_for_the_dream(event) else width, times):
                parts[event.id] = part
        size = sum(len(part) + 1 for part in parts.values())
        if size <= room:
            break
    left_out = []
    for event in events[:-1]:
        if size > room and event.id in parts and not is_for_the_dream(event):
            size -= len(parts.pop(event.id)) + 1
            left_out.append(event)
    lines = list(parts.values())
    if left_out:
        stretch = f"between {left_out[0].label} and {left_out[-1].label}"
        lines.insert(0, f"({count(len(left_out), 'earlier event')}, {stretch}, did not fit.)")
    return Transcript("\n".join(lines), left_out)


def is_for_the_dream(event: Event) -> bool:
    """Tells whether the event is a fact that the creature handed over with `remember`."""
    if not is_a(event, ToolCalled) or event.phase != Phase.WAKE:
        return False
    return event.tool == "remember" and not event.data["error"]
