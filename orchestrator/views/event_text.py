"""Each kind of event in words, for the terminal and the page alike."""

from dataclasses import dataclass
from typing import Literal

from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.text import brief, count, dollars, span

Tone = Literal["heading", "plain", "thought", "operator", "news", "warning", "failure"]


@dataclass(frozen=True)
class EventText:
    """Every part may hold a creature's or a stranger's words."""

    tone: Tone
    lead: str = ""
    text: str = ""
    command: str = ""
    output: str = ""


def describe_event(event: Event, *, full: bool = False) -> EventText | None:
    """None for bookkeeping, which says nothing that another event does not."""
    facts, text = event.data, event.text
    match event.kind:
        case Kind.BORN:
            return EventText("plain", "Born.", text)
        case Kind.MESSAGE:
            return EventText("operator", "You:", text)
        case Kind.EDIT:
            return EventText("operator", "You edited memory:", text)
        case Kind.WAKE_STARTED:
            return EventText("heading", f"Wake {event.wake}", text)
        case Kind.DREAM_STARTED:
            return EventText("heading", "Dreaming")
        case Kind.EVALUATION_STARTED:
            return EventText("heading", "Deep sleep: the Creator", text)
        case Kind.REFLECTION_STARTED:
            return EventText("heading", "Reflection")
        case Kind.REPLY if text:
            return EventText("thought", text=text)
        case Kind.ACTION:
            return _action(event, full)
        case Kind.NOTICE:
            return EventText("warning", text=text)
        case Kind.RETRY:
            return EventText("warning", "The model call failed:", text)
        case Kind.CONTINUED:
            return EventText("plain", text="The conversation grew long, and goes on from a digest.")
        case Kind.WAKE_ENDED:
            totals = f"{count(facts['actions'], 'action')}, {dollars(facts['cost_usd'])}"
            said = [text, f'"{facts["summary"]}"' * bool(facts["summary"])]
            lead = f"Sleeps for {span(facts['seconds'])} ({totals}).\n"
            return EventText("warning" if text else "plain", lead, "\n".join(filter(None, said)))
        case Kind.DREAM_ENDED | Kind.EVALUATION_ENDED | Kind.REFLECTION_ENDED:
            lead = f"{facts['outcome'].capitalize()} ({dollars(facts['cost_usd'])})."
            return EventText("failure" if facts["outcome"] == "failed" else "plain", lead, text)
        case Kind.PROPOSED:
            return EventText("news", f"Proposal {facts['id']}:", text)
        case Kind.TRIAL:
            return EventText("news", f"Trial of {facts['id']}")
        case Kind.DECIDED:
            return EventText("plain", f"Proposal {facts['id']} is {facts['state']}.", text)
        case Kind.GENOME:
            return EventText("news", "The genome changed.", f"{text}\n{facts['why']}".strip())
        case Kind.EDIT_REFUSED:
            return EventText("failure", "Your edit of the genome failed the gate.", text)
        case Kind.IMPORTED:
            return EventText("plain", f"Imported from {text}.")
        case Kind.HEARD if event.phase == Phase.ELSEWHERE:
            when = f"{event.at.astimezone():%Y-%m-%d %H:%M}"
            return EventText(
                "plain", f"In {facts['sender']}, {when}, {facts.get('what')}:", output=text
            )
        case Kind.HEARD if "sender" in facts:
            return EventText("news", f"Mail from {facts['sender']}:", text)
        case Kind.HEARD:
            return EventText("news", "Its watch saw:", output=text)
        case Kind.HOSTS_REFUSED:
            return EventText("warning", "The proxy refused:", ", ".join(facts["hosts"]))
        case Kind.FORKED:
            return EventText("plain", f"Forked from {text}.")
        case Kind.ROUSED | Kind.PAUSED | Kind.RESUMED | Kind.PARKED:
            return EventText("warning", f"{event.kind.capitalize()}.", text)
        case Kind.RECHECK:
            lead = (
                f"The check of {facts['entry']} {'passes again' if facts['passed'] else 'failed'}."
            )
            return EventText("warning", lead, command=f"$ {facts['command']}", output=text)
        case Kind.NIGHT_ENDED:
            return EventText("news", "Night pass.", text)
    return None


def _action(event: Event, full: bool) -> EventText | None:
    failed, given = event.data["error"], event.data["input"]
    if (event.tool == "sleep" or event.tool.startswith("finish_")) and not failed:
        return None
    request = event.request
    if event.tool != "bash" and not full:
        about = next((given[key] for key in ("text", "claim", "question") if key in given), None)
        request = brief(request if about is None else f"{event.tool} {about}", 200)
    return EventText("failure" if failed else "plain", command=request, output=event.text)
