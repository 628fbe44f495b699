"""Shows one event as a model reads it. Only the event's id ever starts a line."""

from pydantic import BaseModel

from orchestrator.errors import Refused
from orchestrator.journal import reviewers, thread
from orchestrator.journal.events import Event, Kind, Phase, event_number
from orchestrator.journal.mail_and_watches import firing_of, heading
from orchestrator.journal.payloads import Heard, MessagesDelivered, Rechecked
from orchestrator.journal.store import Journal
from orchestrator.memory.render import IN_UTC
from orchestrator.memory.tool_inputs import Id
from orchestrator.settings.schema import Settings
from orchestrator.text import brief, clip, indent

WHOLE = 40_000


class ReadEvent(BaseModel):
    """Show one event of the journal whole, when it was shortened."""

    event: Id


def read_event(journal: Journal, request: ReadEvent, times: Settings = IN_UTC) -> str:
    event = journal.get(event_number(request.event) or 0)
    if event is None:
        raise Refused(f"There is no event {request.event}.")
    shown = show(event, WHOLE, times)
    return shown or f"[{event.label}] is the host's own record ({event.kind})."


def show(event: Event, width: int, times: Settings = IN_UTC) -> str:
    head = f"[{event.label}]"
    body = indent(clip(event.text, width))
    match event.kind:
        case Kind.WAKE_STARTED:
            when = times.stamp(event.at)
            return f"{head} Wake {event.wake} began, {when}. {brief(event.text, width)}"
        case Kind.WAKE_ENDED:
            how = brief(event.text, 600) or "The creature went to sleep."
            return f"{head} Wake {event.wake} ended. {how}"
        case Kind.MESSAGE:
            said = "\n".join([event.text, *thread.about(event)])
            return f"{head} Message from the operator:\n{indent(said)}"
        case Kind.REVIEW:
            return f"{head} {reviewers.heading(event)}:\n{indent(event.text)}"
        case Kind.SAID if event.data.get("plain"):
            return f"{head} The creature answered its operator (unverified):\n{body}"
        case Kind.HEARD if event.phase == Phase.ELSEWHERE:
            return f"{head} From the creature's life before Torpor (unverified):\n{body}"
        case Kind.HEARD if sender := event.data.get("sender"):
            return f"{head} Mail from the creature {sender} (unverified):\n{body}"
        case Kind.HEARD if firing_of(event):
            return f"{head} The creature was told: {heading(event)}\n{body}"
        case Kind.HEARD:
            target = brief(event.payload(Heard)["target"], 200)
            return f"{head} The creature's watch saw a change: {target}\n{body}"
        case Kind.DELIVERED:
            messages = event.payload(MessagesDelivered)["messages"]
            return f"(The creature had just read {', '.join(messages)}.)"
        case Kind.REPLY if event.text and event.phase == Phase.WAKE:
            return f"{head} The creature said (unverified):\n{body}"
        case Kind.NOTICE if event.phase == Phase.WAKE:
            return f"{head} The creature was told: {brief(event.text, min(width, 300))}"
        case Kind.ACTION if event.phase == Phase.WAKE or event.shows_world:
            request = indent(clip(event.request, width), "  > ").removeprefix("  > ")
            if event.phase != Phase.WAKE:
                return f"{head} (run by the {event.phase}) {request}\n{body}"
            own_words = "" if event.shows_world else "(unverified) "
            return f"{head} {own_words}{request}\n{body}"
        case Kind.RECHECK:
            command = brief(event.payload(Rechecked)["command"], width)
            return f"{head} (run by the night pass) $ {command}\n{body}"
        case Kind.DREAM_ENDED | Kind.EVALUATION_ENDED | Kind.REFLECTION_ENDED:
            return f"{head} The {event.phase} concluded:\n{body}"
    return ""
