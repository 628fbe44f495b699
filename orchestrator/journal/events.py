"""One entry of the journal, and the kinds there are."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Generic, Literal, TypeGuard, cast

from typing_extensions import TypeVar

from orchestrator.journal import payloads
from orchestrator.journal.payloads import AnyPayload


class Phase(StrEnum):
    WAKE = "wake"
    DREAM = "dream"
    CREATOR = "creator"
    REFLECTION = "reflection"
    REFEREE = "referee"
    """Judges whether the evidence for a change to memory supports it."""
    READER = "reader"
    """Describes a patch to the genome, as a second reader beside the Creator."""
    NIGHT = "night"
    TRIAL = "trial"
    OPERATOR = "operator"
    HOST = "host"
    ELSEWHERE = "elsewhere"
    """Its life in another system, before an import."""


PAID_PHASES = (
    Phase.WAKE,
    Phase.DREAM,
    Phase.CREATOR,
    Phase.REFLECTION,
    Phase.REFEREE,
    Phase.READER,
)
_SERVED = {Phase.REFEREE: Phase.DREAM, Phase.READER: Phase.CREATOR}


def main_phase(phase: Phase) -> Phase:
    """Gives the phase whose limits, share of the budget and default model a phase has."""
    return _SERVED.get(phase, phase)


Trust = Literal["world", "echo"]
"""Whether a tool's result shows the world, or only repeats memory or a model's own words."""
OUTWARD_TOOLS = ("bash", "http")
_ECHOING_WAKE_TOOLS = {
    "remember", "recall", "set_rule", "drop_rule", "rewrite_purpose", "diary", "sleep", "progress",
    "notify", "load_skill", "ask", "mail", "see", "reply", "close_question",
}  # fmt: skip


def trust_by_name(phase: str, tool: str) -> Trust:
    """Judges a tool that the genome runs, and an action from before trust was recorded.

    The host's tools state their own trust. Any that a genome adds runs in the sandbox, like bash.
    """
    if phase == Phase.WAKE:
        return "echo" if tool in _ECHOING_WAKE_TOOLS else "world"
    return "world" if tool in OUTWARD_TOOLS else "echo"


class Kind(StrEnum):
    BORN = "born"
    MESSAGE = "message"
    REVIEW = "review"
    DELIVERED = "delivered"
    EDIT = "edit"
    WAKE_STARTED = "wake_started"
    WAKE_ENDED = "wake_ended"
    NOTICE = "notice"
    REPLY = "reply"
    ACTION = "action"
    RETRY = "retry"
    REFUSAL = "refusal"
    CONTINUED = "continued"
    DREAM_STARTED = "dream_started"
    DREAM_ENDED = "dream_ended"
    CORRECTION = "correction"
    RECHECK = "recheck"
    NIGHT_ENDED = "night_ended"
    REFLECTION_STARTED = "reflection_started"
    REFLECTION_ENDED = "reflection_ended"
    EVALUATION_STARTED = "evaluation_started"
    EVALUATION_ENDED = "evaluation_ended"
    PROPOSED = "proposed"
    READING = "reading"
    DECIDED = "decided"
    TRIAL = "trial"
    GENOME = "genome"
    EDIT_REFUSED = "edit_refused"
    FORKED = "forked"
    IMPORTED = "imported"
    MAIL = "mail"
    SENT = "sent"
    TRIGGER_SET = "trigger_set"
    TRIGGER_DROPPED = "trigger_dropped"
    APP_STARTED = "app_started"
    APP_STOPPED = "app_stopped"
    CHANGE = "change"
    HEARD = "heard"
    QUESTION = "question"
    QUESTION_CLOSED = "question_closed"
    SAID = "said"
    LINGERING = "lingering"
    STOPPED = "stopped"
    CALL_ASKED = "call_asked"
    CALL_DECIDED = "call_decided"
    CALL_STARTED = "call_started"
    CALL_ENDED = "call_ended"
    HOSTS_REFUSED = "hosts_refused"
    FETCHED = "fetched"
    ROUSED = "roused"
    PAUSED = "paused"
    RESUMED = "resumed"
    PARKED = "parked"


PAYLOADS: Mapping[Kind, type] = {
    Kind.BORN: payloads.Born,
    Kind.MESSAGE: payloads.MessagePosted,
    Kind.REVIEW: payloads.ReviewerSaid,
    Kind.DELIVERED: payloads.MessagesDelivered,
    Kind.EDIT: payloads.MemoryEdited,
    Kind.WAKE_STARTED: payloads.WakeStarted,
    Kind.WAKE_ENDED: payloads.WakeEnded,
    Kind.NOTICE: payloads.NoticeGiven,
    Kind.REPLY: payloads.ModelReplied,
    Kind.ACTION: payloads.ToolCalled,
    Kind.RETRY: payloads.CallRetried,
    Kind.REFUSAL: payloads.ModelRefused,
    Kind.CONTINUED: payloads.ConversationContinued,
    Kind.DREAM_STARTED: payloads.DreamStarted,
    Kind.DREAM_ENDED: payloads.DreamEnded,
    Kind.CORRECTION: payloads.Corrected,
    Kind.RECHECK: payloads.Rechecked,
    Kind.NIGHT_ENDED: payloads.NightEnded,
    Kind.REFLECTION_STARTED: payloads.ReflectionStarted,
    Kind.REFLECTION_ENDED: payloads.ReflectionEnded,
    Kind.EVALUATION_STARTED: payloads.EvaluationStarted,
    Kind.EVALUATION_ENDED: payloads.EvaluationEnded,
    Kind.PROPOSED: payloads.Proposed,
    Kind.READING: payloads.ProposalRead,
    Kind.DECIDED: payloads.Decided,
    Kind.TRIAL: payloads.TrialEnded,
    Kind.GENOME: payloads.GenomeChanged,
    Kind.EDIT_REFUSED: payloads.EditRefused,
    Kind.FORKED: payloads.Forked,
    Kind.IMPORTED: payloads.Imported,
    Kind.MAIL: payloads.MailReceived,
    Kind.SENT: payloads.MailSent,
    Kind.TRIGGER_SET: payloads.TriggerSet,
    Kind.TRIGGER_DROPPED: payloads.TriggerDropped,
    Kind.APP_STARTED: payloads.AppStarted,
    Kind.APP_STOPPED: payloads.AppStopped,
    Kind.CHANGE: payloads.WatchChanged,
    Kind.HEARD: payloads.Heard,
    Kind.QUESTION: payloads.QuestionAsked,
    Kind.QUESTION_CLOSED: payloads.QuestionClosed,
    Kind.SAID: payloads.CreatureSaid,
    Kind.LINGERING: payloads.Lingering,
    Kind.STOPPED: payloads.WakeStopped,
    Kind.CALL_ASKED: payloads.CallAsked,
    Kind.CALL_DECIDED: payloads.CallDecided,
    Kind.CALL_STARTED: payloads.CallStarted,
    Kind.CALL_ENDED: payloads.CallEnded,
    Kind.HOSTS_REFUSED: payloads.HostsRefused,
    Kind.FETCHED: payloads.Fetched,
    Kind.ROUSED: payloads.Roused,
    Kind.PAUSED: payloads.Paused,
    Kind.RESUMED: payloads.Resumed,
    Kind.PARKED: payloads.Parked,
}
_KINDS: Mapping[object, Kind] = {payload: kind for kind, payload in PAYLOADS.items()}

Payload = TypeVar("Payload", bound=AnyPayload, default=AnyPayload)
Payload_co = TypeVar("Payload_co", bound=AnyPayload, default=AnyPayload, covariant=True)


def kind_of(selector: object) -> Kind:
    """Gives the kind that a payload type, a kind or a kind's name stands for."""
    return Kind(selector) if isinstance(selector, str) else _KINDS[selector]


@dataclass(frozen=True)
class Event(Generic[Payload_co]):
    id: int
    at: datetime
    wake: int
    phase: str
    kind: str
    text: str
    data: Payload_co

    @property
    def label(self) -> str:
        return f"e{self.id}"

    def payload(self, expected: type[Payload]) -> Payload:
        """Gives `data` with its type, where the caller knows the event's kind."""
        if self.kind != kind_of(expected):
            raise TypeError(f"{self.label} is a {self.kind} event, not a {kind_of(expected)} one.")
        return cast(Payload, self.data)

    @property
    def tool(self) -> str:
        return self.data["tool"] if is_a(self, payloads.ToolCalled) else ""

    @property
    def shows_world(self) -> bool:
        """Whether this is an action whose tool is trusted to show something of the world."""
        if not is_a(self, payloads.ToolCalled):
            return False
        return self.data.get("trust", trust_by_name(self.phase, self.tool)) == "world"

    @property
    def request(self) -> str:
        """What an action asked for: a bash command as it was typed, another tool's input whole."""
        if not is_a(self, payloads.ToolCalled):
            return ""
        given = self.data["input"]
        if self.tool == "bash" and isinstance(given.get("command"), str):
            return f"$ {given['command']}"
        return f"{self.tool} {json.dumps(given, ensure_ascii=False)}"

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.label,
            "at": self.at.isoformat(),
            "wake": self.wake,
            "phase": self.phase,
            "kind": self.kind,
            "text": self.text,
            "data": self.data,
        }


def is_a(event: Event, payload: type[Payload]) -> TypeGuard[Event[Payload]]:
    return event.kind == _KINDS[payload]


def event_number(label: str) -> int | None:
    """41 for `e41`, and for the ways a model writes it: `[e41]`, `E41`, `41`."""
    match = re.fullmatch(r"\[?e?([0-9]{1,15})\]?", label.strip(), re.IGNORECASE)
    return int(match[1]) if match else None
