"""One entry of the journal, and the kinds there are."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any


class Phase(StrEnum):
    WAKE = "wake"
    DREAM = "dream"
    CREATOR = "creator"
    REFLECTION = "reflection"
    NIGHT = "night"
    TRIAL = "trial"
    OPERATOR = "operator"
    HOST = "host"
    ELSEWHERE = "elsewhere"
    """Its life in another system, before an import."""


PAID_PHASES = (Phase.WAKE, Phase.DREAM, Phase.CREATOR, Phase.REFLECTION)
OUTWARD_TOOLS = ("bash", "http")
"""Those of a dream or the Creator that show something of the world."""


class Kind(StrEnum):
    BORN = "born"
    MESSAGE = "message"
    DELIVERED = "delivered"
    EDIT = "edit"
    WAKE_STARTED = "wake_started"
    WAKE_ENDED = "wake_ended"
    NOTICE = "notice"
    REPLY = "reply"
    ACTION = "action"
    RETRY = "retry"
    CONTINUED = "continued"
    DREAM_STARTED = "dream_started"
    DREAM_ENDED = "dream_ended"
    RECHECK = "recheck"
    NIGHT_ENDED = "night_ended"
    REFLECTION_STARTED = "reflection_started"
    REFLECTION_ENDED = "reflection_ended"
    EVALUATION_STARTED = "evaluation_started"
    EVALUATION_ENDED = "evaluation_ended"
    PROPOSED = "proposed"
    DECIDED = "decided"
    TRIAL = "trial"
    GENOME = "genome"
    EDIT_REFUSED = "edit_refused"
    FORKED = "forked"
    IMPORTED = "imported"
    MAIL = "mail"
    SENT = "sent"
    CHANGE = "change"
    HEARD = "heard"
    QUESTION = "question"
    HOSTS_REFUSED = "hosts_refused"
    ROUSED = "roused"
    PAUSED = "paused"
    RESUMED = "resumed"
    PARKED = "parked"


@dataclass(frozen=True)
class Event:
    id: int
    at: datetime
    wake: int
    phase: str
    kind: str
    text: str
    data: Mapping[str, Any]

    @property
    def label(self) -> str:
        return f"e{self.id}"

    @property
    def tool(self) -> str:
        return str(self.data.get("tool", ""))

    @property
    def request(self) -> str:
        """What an action asked for: a bash command as it was typed, another tool's input whole."""
        if self.kind != Kind.ACTION:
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


def event_number(label: str) -> int | None:
    """41 for `e41`, and for the ways a model writes it: `[e41]`, `E41`, `41`."""
    match = re.fullmatch(r"\[?e?([0-9]{1,15})\]?", label.strip(), re.IGNORECASE)
    return int(match[1]) if match else None
