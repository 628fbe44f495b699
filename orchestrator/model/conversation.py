"""The one way to talk to a model, for wake, dream and Creator alike. It only ever appends."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from orchestrator.journal.events import Event, Trust
from orchestrator.journal.payloads import (
    CallData,
    ConversationContinued,
    ModelReplied,
    NoticeGiven,
    ToolCalled,
)
from orchestrator.journal.tool_calls import record_action
from orchestrator.model import images
from orchestrator.model.compaction import compact_actions
from orchestrator.model.faults import ModelFailed, ModelRejected, TooLong
from orchestrator.model.meter import Meter
from orchestrator.model.reply import Block, Call, Reply
from orchestrator.settings.schema import ModelFacts, Settings
from orchestrator.text import clip

_BYTES_PER_TOKEN = 3  # Low for prose and right for code, so that sizes err on the safe side.
_API_OVERHEAD = 1000  # Tokens that the API adds to describe tool use.
_LEAST_ROOM = 1500  # Characters. With less beside the system prompt, no work can be done.
_LAST_CALLS = 2.5
_OUTPUT_LIMIT = 50_000
_DIGEST_LIMIT = 80_000
_CACHED = {"type": "ephemeral"}
_SPOILED = {
    "max_tokens": "Your reply hit the output limit and was cut off, so none of its calls ran. "
    "Do less in one turn: write a long file in several parts.",
    "model_context_window_exceeded": "Your reply ran out of room, so none of its calls ran.",
    "refusal": "Your reply was stopped as a refusal, so none of its calls ran. "
    "Take another approach, or stop here.",
    "schema_enforcement_failed": "Your reply did not match a tool's schema, so nothing ran.",
}
_UNSEEN = "This account holds no pictures. Look again at any that you need, a few at a time."
_EMPTY = "Your reply was empty, or its tool call could not be read. Call one of your tools."


@dataclass(frozen=True)
class ConversationStart:
    """How a conversation begins. Used again whenever a long one goes on in a new one."""

    system: Callable[[], Sequence[str]]
    tools: Sequence[Block]
    opening: Callable[[int], str]
    """The first message, given the characters that it may take."""


class Conversation:
    def __init__(self, meter: Meter, settings: Settings, brief: ConversationStart) -> None:
        self.turns = 0
        self.actions: list[Event[ToolCalled]] = []
        self.unanswered: dict[str, Call] = {}
        self._meter = meter
        self._settings = settings
        self._brief = brief
        window = meter.model.context_window
        stated = settings.models.get(meter.model.id, ModelFacts())
        # A gateway hands a request's own mark on to other vendors, whose APIs do not know it.
        self._is_cached = "claude" in meter.model.id.lower() or stated.cache_read is not None
        self._max_output = min(
            settings.of(meter.phase).max_output_tokens,
            stated.max_output_tokens or window,
            window // 4,
        )
        self.redact = meter.journal.redact
        self._tools = self.redact.json(list(brief.tools))
        self._images = 0
        self._ceiling = window - self._max_output
        self._used_ids: set[str] = set()
        self._results: list[Block] = []
        self._notes: list[str] = []
        self._system: list[Block] = []
        self._messages: list[Block] = []
        self._long = 0  # Tokens at which this conversation is too long.
        self._measured = 0  # Tokens that the API counted, up to its last reply.
        self._unmeasured = 0  # Bytes added since.
        self._size = 0
        self._warned = False

    def say(self, text: str, *, record: bool = True) -> None:
        """Adds text to the next turn."""
        if text.strip():
            self._notes.append(text)
            if record:
                self._meter.journal.append(self._meter.phase, NoticeGiven, text)

    def answer(
        self,
        call: Call,
        output: str,
        *,
        error: bool = False,
        label: bool = False,
        ran: bool = True,
        image: Block | None = None,
        trust: Trust | None = None,
    ) -> Event[ToolCalled]:
        """Records a call's result. With `label`, the model sees the event's id before it."""
        del self.unanswered[call.id]
        output = clip(self.redact(output), _OUTPUT_LIMIT) if output.strip() else "[no output]"
        event = record_action(
            self._meter.journal,
            self._meter.phase,
            _call_data(call),
            output,
            error=error,
            ran=ran,
            trust=trust,
        )
        self.actions.append(event)
        text = f"[{event.label}]\n{event.text}" if label else event.text
        content = [image, {"type": "text", "text": text}] if image else text
        self._images += image is not None
        self._results.append(
            {"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": error}
        )
        return event

    def abandon(self, why: str) -> None:
        """Puts the calls that have no result on record."""
        for call in list(self.unanswered.values()):
            self.answer(call, why, error=True, ran=False)

    def ask(self) -> Reply:
        """The model's next reply. Its calls are whole, and wait for `answer`."""
        self.abandon("[not run]")
        self.turns += 1
        if self._messages:
            self._warn_of_budget()
            self._append("user", self._results + self._texts(self._notes or self._filler()))
        is_long = self._tokens() > min(self._long, self._ceiling)
        if not self._messages or is_long or self._images > images.MOST_IN_A_CONVERSATION:
            self._begin()
        while True:
            try:
                bound = self._measured + self._unmeasured + _API_OVERHEAD
                assembly, cost = self._meter.call(self._request(), bound)
                break
            except TooLong:
                self._ceiling = int(self._tokens() * 0.8)
                self._begin()
            except ModelFailed as error:
                if type(error) is not ModelFailed or not self._images:
                    raise
                self.say(f"The API did not take a picture, so go on without it. {error}")
                self._begin()
        self._results, self._notes = [], []
        reply, usage = assembly.reply(self._used_ids), assembly.usage
        self._meter.journal.append(
            self._meter.phase,
            ModelReplied,
            reply.text,
            model=self._meter.model.id,
            stop_reason=reply.stop_reason,
            calls=[_call_data(call) for call in reply.calls],
            usage=usage.as_data(),
            cost_usd=cost,
        )
        reply = self._take(reply)
        if usage.prompt:
            self._measured, self._unmeasured = usage.prompt + usage.output, 0
        if reply.stop_reason == "model_context_window_exceeded":
            self._ceiling = int(self._tokens() * 0.8)
        return reply

    def _warn_of_budget(self) -> None:
        size = self._measured + self._unmeasured + _bytes(self._results)
        if not self._warned and self._meter.calls_left(size) < _LAST_CALLS:
            self._warned = True
            self.say(f"The budget is nearly spent. Bring this {self._meter.phase} to its end now.")

    def _filler(self) -> list[str]:
        return [] if self._results else ["Go on."]

    def _take(self, reply: Reply) -> Reply:
        """Appends a reply, leaving only the calls that are fit to run."""
        self.unanswered = {call.id: call for call in reply.calls}
        if reply.stop_reason in _SPOILED or not (reply.text or reply.calls):
            self.abandon(f"[not run: the reply ended with {reply.stop_reason}]")
            self._results = []
            kept = reply.text if reply.stop_reason == "max_tokens" else ""
            self._append("assistant", self._texts([kept or "(No usable reply.)"]))
            self.say(_SPOILED.get(reply.stop_reason, _EMPTY))
            return replace(reply, calls=[])
        self._append("assistant", reply.blocks)
        known = [tool["name"] for tool in self._brief.tools]
        for call in reply.calls:
            if call.name not in known:
                problem = f"There is no tool named {call.name}. Your tools: {', '.join(known)}."
                self.answer(call, problem, error=True, ran=False)
            elif call.malformed:
                problem = f"The input of {call.name} must be one valid JSON object."
                self.answer(call, problem, error=True, ran=False)
        return replace(reply, calls=list(self.unanswered.values()))

    def _begin(self) -> None:
        """Starts the conversation, or a new one from a digest of what was done so far."""
        self._system = self._texts(self._brief.system())
        self._system[-1]["cache_control"] = _CACHED
        if self._images:
            self._notes.append(_UNSEEN)
        self._messages, self._measured, self._images = [], 0, 0
        self._size = self._unmeasured = _bytes([self._system, self._brief.tools])
        base = self._tokens() + _bytes(self._notes) // _BYTES_PER_TOKEN
        self._long = max(self._settings.model.long_conversation_tokens, 2 * base)
        room = (min(self._long, self._ceiling) - base) * _BYTES_PER_TOKEN
        if room < _LEAST_ROOM:
            raise ModelRejected(
                f"The {self._meter.phase}'s prompt takes about {base:,} tokens before any work, "
                f"and {self._meter.model.id} has room for about {self._ceiling:,}. Choose a model "
                "with a larger window, or lower memory.observation_characters."
            )
        while (
            room > 4 * _LEAST_ROOM and self._meter.calls_left(self._size + room // 2) < _LAST_CALLS
        ):
            room //= 2  # A short account that can be paid for.
        if self.turns == 1:
            self._append("user", self._texts([self._brief.opening(room // 2), *self._notes]))
            return
        opening = self._brief.opening(room // 3)
        account = compact_actions(
            self.actions,
            min(max(room - len(opening), 0) // 2, _DIGEST_LIMIT),
            in_full=len(self._results),
        )
        self._meter.journal.append(
            self._meter.phase, ConversationContinued, actions=len(self.actions)
        )
        so_far = (
            "You have been at this for a while. The conversation grew long, so it goes on here. "
            f"These are your actions so far, with their outcomes. Carry on from there.\n\n{account}"
        )
        self._append("user", self._texts([opening, so_far, *self._notes]))

    def _append(self, role: str, content: list[Block]) -> None:
        self._messages.append(message := {"role": role, "content": content})
        self._size += (size := _bytes(message))
        self._unmeasured += size

    def _texts(self, texts: Sequence[str]) -> list[Block]:
        return [{"type": "text", "text": self.redact(text)} for text in texts if text.strip()]

    def _tokens(self) -> int:
        # The size is a floor, because a local server may truncate a prompt and count what is left.
        return max(self._measured + self._unmeasured // _BYTES_PER_TOKEN, self._size // 5)

    def _request(self) -> dict[str, Any]:
        effort = self._settings.model.effort
        return {
            "model": self._meter.model.id,
            "max_tokens": self._max_output,
            "system": self._system,
            "tools": self._tools,
            "messages": self._messages,
            **({"cache_control": _CACHED} if self._is_cached else {}),
            **({"output_config": {"effort": effort}} if effort else {}),
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.abandon(f"[no result: the {self._meter.phase} ended first]")


def _call_data(call: Call) -> CallData:
    return CallData(id=call.id, name=call.name, input=call.input)


def _bytes(value: object) -> int:
    return len(json.dumps(images.by_their_cost(value), ensure_ascii=False).encode())
