"""What a script for the scripted model reads and writes."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

from orchestrator.journal.events import Phase
from orchestrator.model.fake.api_rules import Json, blocks
from orchestrator.model.prices import Usage

_PHASE_OF_TOOL = {
    "give_rulings": Phase.REFEREE,
    "give_reading": Phase.READER,
    "finish_dream": Phase.DREAM,
    "finish_reflection": Phase.REFLECTION,
    "finish_evaluation": Phase.CREATOR,
}
ROUTINE_THINKING = "Thinking it over."
"""Thinking whose summary is empty."""
OPTIONAL_PHASES = (Phase.REFEREE, Phase.READER)
"""A script may leave these out. The model then answers with `NO_OPINION`."""


@dataclass(frozen=True)
class Request:
    """A request to the scripted model, which holds all that a real model would know."""

    body: Json

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def phase(self) -> Phase:
        for tool, phase in _PHASE_OF_TOOL.items():
            if tool in self.tools:
                return phase
        return Phase.WAKE

    @property
    def system(self) -> str:
        return "\n".join(block["text"] for block in blocks(self.body.get("system", [])))

    @property
    def is_first(self) -> bool:
        return len(self.body["messages"]) == 1

    @property
    def opening(self) -> str:
        return "\n".join(self._parts(0, "text", "text"))

    @property
    def text(self) -> str:
        """The text of the last message."""
        return "\n".join(self._parts(-1, "text", "text"))

    @property
    def results(self) -> list[str]:
        """The tool results of the last message."""
        return [
            blocks(content)[-1]["text"] for content in self._parts(-1, "tool_result", "content")
        ]

    @property
    def images(self) -> list[Json]:
        """The sources of the pictures in the tool results of the last message."""
        sources = []
        for content in self._parts(-1, "tool_result", "content"):
            sources += [block["source"] for block in blocks(content) if block["type"] == "image"]
        return sources

    def _parts(self, position: int, kind: str, key: str) -> list[str]:
        content = blocks(self.body["messages"][position]["content"])
        return [block[key] for block in content if block["type"] == kind]


@dataclass(frozen=True)
class Use:
    name: str
    input: Any
    """A string is streamed as it is, so it can be broken JSON."""


@dataclass(frozen=True)
class Turn:
    calls: Sequence[Use] = ()
    text: str = ""
    stop_reason: str | None = None
    thinking: str = ROUTINE_THINKING
    """It is shown only to a request that asks for summarised thinking."""
    usage: Usage | None = None
    fault: str | None = None
    """How the stream breaks after its content: `drop`, `error` or `end`."""
    tokens_needed: int = 0
    """With a lower `max_tokens`, the reply is cut off while the model is still thinking."""


@dataclass(frozen=True)
class Failure:
    status: int
    message: str = "Scripted failure."
    headers: dict[str, str] = field(default_factory=dict)
    error_code: str | None = None


NO_OPINION = Turn(text="I have no opinion.")
Answer = Turn | Failure
Script = Callable[[Request], Answer]
Part = Generator[Answer, Request, None]
"""One conversation's script: it yields each answer, and is sent the request that follows."""


def use(name: str, /, **given: Any) -> Use:
    return Use(name, given)


def turn(*calls: Use, text: str = "") -> Turn:
    return Turn(calls, text)


def in_parts(begin: Callable[[Request], Part]) -> Script:
    """Makes a script that plays a new part for each new conversation."""
    playing: dict[Phase, Part] = {}  # A referee may speak in the middle of a dream.

    def script(request: Request) -> Answer:
        try:
            if request.is_first:
                playing[request.phase] = begin(request)
                return next(playing[request.phase])
            return playing[request.phase].send(request)
        except StopIteration:
            if request.phase in OPTIONAL_PHASES:
                return NO_OPINION
            return Failure(400, "The script has no more to say.")

    return script
