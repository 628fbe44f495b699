"""The one way to talk to a model, for wake, dream and Creator alike. It only ever appends."""

import json
from collections.abc import Callable, Collection, Sequence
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
from orchestrator.model.choice import CACHED, request_options
from orchestrator.model.compaction import compact_actions
from orchestrator.model.faults import ModelChanged, ModelRejected, PromptTooLong, RequestRefused
from orchestrator.model.meter import Meter
from orchestrator.model.prices import Usage
from orchestrator.model.refusals import may_draw_a_refusal, record_refusal, unread_outputs
from orchestrator.model.reply import Block, Call, Reply, ReplyAssembler
from orchestrator.model.withheld import MARK, Withheld
from orchestrator.settings.schema import Settings
from orchestrator.text import clip

_BYTES_PER_TOKEN = 3  # Low for prose and right for code, so that sizes err on the safe side.
_API_OVERHEAD = 1000  # Tokens that the API adds to describe tool use.
_LEAST_ROOM = 1500  # Characters. With less beside the system prompt, no work can be done.
BUDGET_WARNING = "The budget is nearly spent."
_LAST_CALLS = 2.5
_OUTPUT_LIMIT = 50_000
_ACCOUNT_LIMIT = 80_000
_LONGEST_REPLY = 128_000
_NOTICE_FOR_UNUSABLE_REPLY = {
    "max_tokens": "Your reply hit the output limit and was cut off, so none of its calls ran. "
    "Do less in one turn: write a long file in several parts.",
    "model_context_window_exceeded": "Your reply ran out of room, so none of its calls ran.",
    "schema_enforcement_failed": "Your reply did not match a tool's schema, so nothing ran.",
}
_REFUSED = (
    "Your last reply was stopped as a refusal, so none of its calls ran. Output that may have "
    "drawn it is withheld: do not fetch it again. Take another approach, or stop here."
)
_PICTURES_DROPPED = (
    "This account holds no pictures. Look again at any that you need, a few at a time."
)
_EMPTY_REPLY = "Your reply was empty, or its tool call could not be read. Call one of your tools."


@dataclass(frozen=True)
class ConversationStart:
    """How a conversation begins. It is used again whenever a long one goes on in a new one."""

    system: Callable[[], Sequence[str]]
    tools: Sequence[Block]
    opening: Callable[[int], str]
    """Writes the first message, given the number of characters that it may take."""
    unlisted: Collection[str] = ()
    """Tools that the model is not told of, and that answer if it calls them all the same."""


class Conversation:
    def __init__(self, meter: Meter, settings: Settings, brief: ConversationStart) -> None:
        self.turns = 0
        self.actions: list[Event[ToolCalled]] = []
        self.unanswered: dict[str, Call] = {}
        self._meter = meter
        self._settings = settings
        self._start = brief
        self._fit_to_model()
        self.redact = meter.journal.redact
        self._tools = self.redact.json(list(brief.tools))
        self._images = 0
        self._withheld = Withheld.recorded_in(meter.journal)
        self._unread: list[Event] = []  # The outputs that the model has not yet replied to.
        self._has_replied = False
        self._was_refused = False
        self._used_ids: set[str] = set()
        self._results: list[Block] = []
        self._notes: list[str] = []
        self._pictures: list[Block] = []  # These go with the notes.
        self._system: list[Block] = []
        self._messages: list[Block] = []
        self._long_at_tokens = 0
        self._counted_tokens = 0  # Tokens that the API counted, up to its last reply.
        self._uncounted_bytes = 0  # Bytes added since.
        self._total_bytes = 0
        self._warned_of_budget = False

    def _fit_to_model(self) -> None:
        model = self._meter.model
        stated = self._settings.facts(model.id).max_output_tokens
        wanted = self._settings.of(self._meter.phase).max_output_tokens
        self._longest_output = min(stated or max(wanted, _LONGEST_REPLY), model.context_window // 4)
        self._max_output = min(wanted, self._longest_output)
        self._most_tokens = model.context_window - self._max_output

    def say(self, text: str, *, record: bool = True, source: Event | None = None) -> None:
        """Adds text to the next turn. The event that is its `source` can be withheld."""
        if source:
            self._unread.append(source)
        if text.strip():
            self._notes.append(text)
            if record:
                self._meter.journal.append(self._meter.phase, NoticeGiven, text)

    def show(self, picture: Block) -> None:
        """Adds a picture to the next turn."""
        self._pictures.append(picture)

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
        if may_draw_a_refusal(event):
            self._unread.append(event)
        text = self._withheld(event.text)
        if label:
            text = f"[{event.label}]\n{text}"
        content = [image, {"type": "text", "text": text}] if image else text
        if image is not None:
            self._images += 1
        self._results.append(
            {"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": error}
        )
        return event

    def abandon(self, why: str) -> None:
        """Puts the calls that have no result on record."""
        for call in list(self.unanswered.values()):
            self.answer(call, why, error=True, ran=False)

    def ask(self) -> Reply:
        """Gets the model's next reply. Its calls are whole, and wait for `answer`."""
        self.abandon("[not run]")
        self.turns += 1
        if self._messages:
            self._append_user_turn()
        is_long = self._estimated_tokens() > min(self._long_at_tokens, self._most_tokens)
        if not self._messages or is_long or self._images > images.MOST_IN_A_CONVERSATION:
            self._begin()
        assembly, cost = self._call_model()
        reply = assembly.reply(self._used_ids)
        usage = assembly.usage
        self._record(reply, usage, cost)
        self._pictures = []
        if reply.stop_reason == "refusal":
            self._take_back_last_turn(reply)
            return replace(reply, blocks=[], calls=[])
        self._results = []
        self._notes = []
        self._unread = []
        self._has_replied = True
        self._was_refused = False
        reply = self._accept_reply(reply)
        if usage.prompt:
            self._counted_tokens = usage.prompt + usage.output
            self._uncounted_bytes = 0
        if reply.stop_reason == "model_context_window_exceeded":
            self._lower_token_limit()
        if reply.stop_reason == "max_tokens":
            self._raise_output_limit()
        return reply

    def _record(self, reply: Reply, usage: Usage, cost: float) -> None:
        payload = ModelReplied(
            model=self._meter.model.id,
            stop_reason=reply.stop_reason,
            calls=[_call_data(call) for call in reply.calls],
            usage=usage.as_data(),
            cost_usd=cost,
        )
        if reply.stop_details:
            payload["stop_details"] = reply.stop_details
        # The words of a refused reply would go on into a dream, and be refused there.
        words = "" if reply.stop_reason == "refusal" else reply.words
        self._meter.journal.append(self._meter.phase, ModelReplied, words, **payload)

    def _take_back_last_turn(self, reply: Reply) -> None:
        """Drops the message that drew a refusal, to be sent again without the output in it.

        No reply has followed that message, so all that the API has signed stays as it was.
        """
        results = [result | {"content": MARK} for result in self._results]
        self.unanswered = {call.id: call for call in reply.calls}
        self.abandon("[not run: the reply ended with refusal]")
        self._results = results
        self._meter.let_cache_expire()
        refused = self._messages.pop()
        suspects = self._unread
        self._unread = []
        if not self._has_replied:
            suspects += unread_outputs(self._meter.journal, _prose([refused]))
        accepted = _prose([{"content": self._system}, *self._messages])
        record_refusal(self._meter, reply, suspects, accepted)
        self._withheld = Withheld.recorded_in(self._meter.journal)
        if self._was_refused:  # The cause stands further back, where only a digest leaves it out.
            self._messages = []
        else:
            self.say(_REFUSED)
        self._was_refused = True

    def _raise_output_limit(self) -> None:
        self._max_output = min(2 * self._max_output, self._longest_output)
        room = self._meter.model.context_window - self._max_output
        self._most_tokens = min(self._most_tokens, room)

    def _append_user_turn(self) -> None:
        self._warn_of_budget()
        notes = self._notes
        if not notes and not self._results:
            notes = ["Go on."]
        self._images += len(self._pictures)
        self._append("user", self._results + self._pictures + self._text_blocks(notes))

    def _call_model(self) -> tuple[ReplyAssembler, float]:
        """Sends the request, and begins anew if it is too long, or its picture or model is out."""
        while True:
            bound = self._counted_tokens + self._uncounted_bytes + _API_OVERHEAD
            try:
                return self._meter.call(self._request(), bound)
            except PromptTooLong:
                self._lower_token_limit()
                self._begin()
            except ModelChanged:
                self._fit_to_model()
                self._begin()
            except RequestRefused as error:
                if not self._images:
                    raise
                self.say(f"The API did not take a picture, so go on without it. {error}")
                self._pictures = []
                self._begin()

    def _lower_token_limit(self) -> None:
        self._most_tokens = int(self._estimated_tokens() * 0.8)

    def _warn_of_budget(self) -> None:
        size = self._counted_tokens + self._uncounted_bytes + _size_in_bytes(self._results)
        if not self._warned_of_budget and self._meter.calls_left(size) < _LAST_CALLS:
            self._warned_of_budget = True
            self.say(f"{BUDGET_WARNING} Bring this {self._meter.phase} to its end now.")

    def _accept_reply(self, reply: Reply) -> Reply:
        """Appends a reply, leaving only the calls that are fit to run."""
        self.unanswered = {call.id: call for call in reply.calls}
        if reply.stop_reason in _NOTICE_FOR_UNUSABLE_REPLY or not (reply.text or reply.calls):
            self.abandon(f"[not run: the reply ended with {reply.stop_reason}]")
            self._results = []
            kept = reply.text if reply.stop_reason == "max_tokens" else ""
            self._append("assistant", self._text_blocks([kept or "(No usable reply.)"]))
            self.say(_NOTICE_FOR_UNUSABLE_REPLY.get(reply.stop_reason, _EMPTY_REPLY))
            return replace(reply, calls=[])
        self._append("assistant", reply.blocks)
        known = [tool["name"] for tool in self._start.tools]
        for call in reply.calls:
            if call.name not in known and call.name not in self._start.unlisted:
                problem = f"There is no tool named {call.name}. Your tools: {', '.join(known)}."
                self.answer(call, problem, error=True, ran=False)
            elif call.malformed:
                problem = f"The input of {call.name} must be one valid JSON object."
                self.answer(call, problem, error=True, ran=False)
        return replace(reply, calls=list(self.unanswered.values()))

    def _begin(self) -> None:
        """Starts the conversation, or a new one from an account of what was done so far."""
        # Nothing is withheld here, or a harmful page could blank a rule by quoting it.
        parts = [part for part in self._start.system() if part.strip()]
        self._system = [{"type": "text", "text": self.redact(part)} for part in parts]
        self._system[-1]["cache_control"] = CACHED
        if self._images > len(self._pictures):
            self._notes.append(_PICTURES_DROPPED)
        self._messages = []
        self._images = len(self._pictures)
        self._counted_tokens = 0
        self._total_bytes = _size_in_bytes([self._system, self._start.tools])
        self._uncounted_bytes = self._total_bytes
        base = self._estimated_tokens() + _size_in_bytes(self._notes) // _BYTES_PER_TOKEN
        self._long_at_tokens = max(self._settings.model.long_conversation_tokens, 2 * base)
        room = self._room_for_opening(base)
        if self._has_replied:
            texts = self._opening_with_account(room)
        else:
            texts = [self._start.opening(room // 2)]
        self._append("user", self._pictures + self._text_blocks([*texts, *self._notes]))

    def _room_for_opening(self, base: int) -> int:
        """Gives the characters that are free once `base` tokens are taken."""
        room = (min(self._long_at_tokens, self._most_tokens) - base) * _BYTES_PER_TOKEN
        if room < _LEAST_ROOM:
            raise ModelRejected(
                f"The {self._meter.phase}'s prompt takes about {base:,} tokens before any work, "
                f"and {self._meter.model.id} has room for about {self._most_tokens:,}. Choose a "
                "model with a larger window, or lower memory.observation_characters."
            )
        while room > 4 * _LEAST_ROOM:
            if self._meter.calls_left(self._total_bytes + room // 2) >= _LAST_CALLS:
                break
            room //= 2  # The account must be short enough to be paid for.
        return room

    def _opening_with_account(self, room: int) -> list[str]:
        """Writes the texts with which a long conversation goes on, and records that it does."""
        opening = self._start.opening(room // 3)
        account = compact_actions(
            self.actions,
            min(max(room - len(opening), 0) // 2, _ACCOUNT_LIMIT),
            in_full=len(self._results),
        )
        self._meter.journal.append(
            self._meter.phase, ConversationContinued, actions=len(self.actions)
        )
        so_far = (
            "You have been at this for a while. The conversation grew long, so it goes on here. "
            f"These are your actions so far, with their outcomes. Carry on from there.\n\n{account}"
        )
        return [opening, so_far]

    def _append(self, role: str, content: list[Block]) -> None:
        message = {"role": role, "content": content}
        self._messages.append(message)
        size = _size_in_bytes(message)
        self._total_bytes += size
        self._uncounted_bytes += size

    def _text_blocks(self, texts: Sequence[str]) -> list[Block]:
        shown = (self._withheld(self.redact(text)) for text in texts if text.strip())
        return [{"type": "text", "text": text} for text in shown]

    def _estimated_tokens(self) -> int:
        tokens = self._counted_tokens + self._uncounted_bytes // _BYTES_PER_TOKEN
        # The size is a floor, because a local server may truncate a prompt and count what is left.
        return max(tokens, self._total_bytes // 5)

    def _request(self) -> dict[str, Any]:
        return {
            **request_options(self._meter.model.id, self._meter.phase, self._settings),
            "max_tokens": self._max_output,
            "system": self._system,
            "tools": self._tools,
            "messages": list(self._messages),
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._meter.let_cache_expire()
        self.abandon(f"[no result: the {self._meter.phase} ended first]")


def _call_data(call: Call) -> CallData:
    return CallData(id=call.id, name=call.name, input=call.input)


def _prose(messages: Sequence[Block]) -> str:
    """Gives the texts and the tool results of some messages."""
    blocks = [block for message in messages for block in message["content"]]
    texts = [block.get("text") or block.get("content") for block in blocks]
    return "\n".join(text for text in texts if isinstance(text, str))


def _size_in_bytes(value: object) -> int:
    return len(json.dumps(images.with_images_as_tokens(value), ensure_ascii=False).encode())
