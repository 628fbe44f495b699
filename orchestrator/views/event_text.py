"""Each kind of event in words, for the terminal and the page alike."""

from dataclasses import dataclass
from typing import Literal

from orchestrator.journal import reviewers, thread
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.mail_and_watches import APP_CRASHES, SLEEP_WATCH
from orchestrator.journal.payloads import (
    CallAsked,
    CallDecided,
    CallEnded,
    Corrected,
    Decided,
    DreamEnded,
    EvaluationEnded,
    Fetched,
    GenomeChanged,
    Heard,
    HostsRefused,
    ProposalRead,
    Proposed,
    Rechecked,
    ReflectionEnded,
    ToolCalled,
    TrialEnded,
    TriggerDropped,
    TriggerSet,
    WakeEnded,
)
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
    """Puts an event into words, or gives None for bookkeeping that says nothing new."""
    text = event.text
    match event.kind:
        case Kind.BORN:
            return EventText("plain", "Born.", text)
        case Kind.MESSAGE:
            return EventText("operator", "You:", "\n".join([text, *thread.about(event)]).strip())
        case Kind.REVIEW:
            lead = f"The reviewer {reviewers.account_of(event)}, {reviewers.place_of(event)}:"
            return EventText("news", lead, output=text)
        case Kind.SAID if event.data.get("plain"):
            return EventText("news", "That went to you as its answer.")
        case Kind.LINGERING:
            return EventText("plain", text="It waits a little for your next message.")
        case Kind.QUESTION_CLOSED if event.phase == Phase.OPERATOR:
            return EventText("operator", f"You dismissed e{event.data.get('question')}.")
        case Kind.STOPPED:
            return EventText("warning", "You stopped the wake.")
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
        case Kind.REFUSAL:
            return EventText("failure", text=text)
        case Kind.RETRY if event.data.get("renewal"):
            return EventText("plain", text=text)
        case Kind.RETRY:
            return EventText("warning", "The model call failed:", text)
        case Kind.CONTINUED:
            return EventText("plain", text="The conversation goes on from a digest.")
        case Kind.WAKE_ENDED:
            return _wake_ended(text, event.payload(WakeEnded))
        case Kind.DREAM_ENDED:
            return _concluded(text, event.payload(DreamEnded))
        case Kind.CORRECTION:
            corrected = event.payload(Corrected)
            lead = f"Correction to e{corrected['event']}:"
            return EventText("failure", lead, f'"{corrected["claim"]}" is refuted. {text}')
        case Kind.EVALUATION_ENDED:
            return _concluded(text, event.payload(EvaluationEnded))
        case Kind.REFLECTION_ENDED:
            return _concluded(text, event.payload(ReflectionEnded))
        case Kind.PROPOSED:
            return EventText("news", f"Proposal {event.payload(Proposed)['id']}:", text)
        case Kind.READING:
            return _reading(text, event.payload(ProposalRead))
        case Kind.TRIAL:
            return EventText("news", f"Trial of {event.payload(TrialEnded)['id']}")
        case Kind.DECIDED:
            decided = event.payload(Decided)
            return EventText("plain", f"Proposal {decided['id']} is {decided['state']}.", text)
        case Kind.GENOME:
            why = event.payload(GenomeChanged)["why"]
            return EventText("news", "The genome changed.", f"{text}\n{why}".strip())
        case Kind.EDIT_REFUSED:
            return EventText("failure", "Your edit of the genome failed the gate.", text)
        case Kind.IMPORTED:
            return EventText("plain", f"Imported from {text}.")
        case Kind.TRIGGER_SET:
            new = event.payload(TriggerSet)
            target = "" if new["kind"] == "webhook" else f" {brief(new['target'], 200)}"
            return EventText("plain", f"Trigger {new['id']} set ({new['kind']}{target}).", text)
        case Kind.TRIGGER_DROPPED if event.phase != Phase.HOST:
            return EventText("plain", f"Trigger {event.payload(TriggerDropped)['id']} removed.")
        case Kind.APP_STARTED if event.phase == Phase.OPERATOR:
            return EventText("operator", "You started its app.", command=f"$ {text}")
        case Kind.APP_STOPPED if event.data.get("holds"):
            return EventText("operator", "You stopped its app.")
        case Kind.HEARD:
            return _heard(event)
        case Kind.CALL_ASKED:
            lead = "Waits for your approval:"
            return EventText("warning", lead, event.payload(CallAsked)["permission"])
        case Kind.CALL_DECIDED:
            call = event.payload(CallDecided)
            verb = "approved" if call["approved"] else "refused"
            return EventText("operator", f"You {verb} the call e{call['event']}.")
        case Kind.CALL_ENDED:
            ended = event.payload(CallEnded)
            outcome = ended["outcome"].replace("_", " ")
            tone: Tone = "news" if outcome == "succeeded" else "failure"
            return EventText(
                tone, f"Outcome of the call e{ended['event']}: {outcome}.", output=text
            )
        case Kind.HOSTS_REFUSED:
            hosts = event.payload(HostsRefused)["hosts"]
            return EventText("warning", "The proxy refused:", ", ".join(hosts))
        case Kind.FETCHED if event.payload(Fetched)["failed"]:
            return EventText("warning", "Its repository could not be fetched:", text)
        case Kind.FETCHED:
            return EventText("news", "Fetched its repository.", text)
        case Kind.FORKED:
            return EventText("plain", f"Forked from {text}.")
        case Kind.ROUSED | Kind.PAUSED | Kind.RESUMED | Kind.PARKED:
            return EventText("warning", f"{event.kind.capitalize()}.", text)
        case Kind.RECHECK:
            check = event.payload(Rechecked)
            result = "passes again" if check["passed"] else "failed"
            lead = f"The check of {check['entry']} {result}."
            return EventText("warning", lead, command=f"$ {check['command']}", output=text)
        case Kind.NIGHT_ENDED:
            return EventText("news", "Night pass.", text)
    return None


def _wake_ended(text: str, ended: WakeEnded) -> EventText:
    totals = f"{count(ended['actions'], 'action')}, {dollars(ended['cost_usd'])}"
    lead = f"Sleeps for {span(ended['seconds'])} ({totals}).\n"
    lines = [text] if text else []
    if ended["summary"]:
        lines.append(f'"{ended["summary"]}"')
    return EventText("warning" if text else "plain", lead, "\n".join(lines))


def _reading(text: str, data: ProposalRead) -> EventText:
    if data["outcome"] == "unread":
        return EventText("warning", f"The second reader could not read {data['id']}.", text)
    findings = "".join(f"\nNot in the diagnosis: {finding}" for finding in data["unmentioned"])
    lead = f"The second reader on {data['id']}:"
    return EventText("warning" if findings else "news", lead, text + findings)


def _concluded(text: str, ended: DreamEnded | EvaluationEnded | ReflectionEnded) -> EventText:
    lead = f"{ended['outcome'].capitalize()} ({dollars(ended['cost_usd'])})."
    return EventText("failure" if ended["outcome"] == "failed" else "plain", lead, text)


def _heard(event: Event) -> EventText:
    heard = event.payload(Heard)
    if event.phase == Phase.ELSEWHERE:
        when = f"{event.at.astimezone():%Y-%m-%d %H:%M}"
        lead = f"In {heard['sender']}, {when}, {heard.get('what')}:"
        return EventText("plain", lead, output=event.text)
    if "sender" in heard:
        return EventText("news", f"Mail from {heard['sender']}:", event.text)
    fired = heard.get("trigger")
    if fired and fired["id"] == APP_CRASHES:
        return EventText("failure", "Its app keeps crashing.", fired["text"], output=event.text)
    if fired and fired["id"] != SLEEP_WATCH:
        return EventText("news", f"Trigger {fired['id']} fired.", fired["text"], output=event.text)
    return EventText("news", "Its watch saw:", output=event.text)


def _action(event: Event, full: bool) -> EventText | None:
    if asked := event.payload(ToolCalled).get("asked"):  # Its input would read as a second call.
        return EventText("plain", f"It read the outcome of the call e{asked}.")
    failed = event.payload(ToolCalled)["error"]
    given = event.payload(ToolCalled)["input"]
    if (event.tool == "sleep" or event.tool.startswith("finish_")) and not failed:
        return None
    if event.tool == "give_rulings" and not (failed or full):
        return EventText("plain", "The referee has ruled.")
    request = event.request
    if event.tool != "bash" and not full:
        about = next((given[key] for key in ("text", "claim", "question") if key in given), None)
        request = brief(request if about is None else f"{event.tool} {about}", 200)
    return EventText("failure" if failed else "plain", command=request, output=event.text)
