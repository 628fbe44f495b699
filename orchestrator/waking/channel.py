"""Serves a running genome over its standard input and output, until it sleeps or must."""

from functools import partial
from typing import Any

from orchestrator.errors import Refused
from orchestrator.home.disk_space import require_space
from orchestrator.host import Host
from orchestrator.journal.events import Event, Phase
from orchestrator.model.conversation import Conversation, ConversationStart
from orchestrator.model.images import image_block
from orchestrator.model.meter import Meter
from orchestrator.model.reply import Call, Reply
from orchestrator.sandbox.lines import LineFault, Lines
from orchestrator.sandbox.protocol import Process, Workspace
from orchestrator.text import brief, short_hash
from orchestrator.waking import protocol
from orchestrator.waking.access_prompt import access_prompt
from orchestrator.waking.ending import Ending, Outcome
from orchestrator.waking.features import WakeFeatures
from orchestrator.waking.first_message import local_time, wake_message
from orchestrator.waking.message_files import read_files
from orchestrator.waking.recent_talk import recent_talk
from orchestrator.waking.speech import Speech
from orchestrator.waking.tools import host_tools
from orchestrator.waking.turns import Turns

_OTHER_WRITERS_MB = 1024


class WorkspaceGrew(Exception):
    """The disk lost more space during this wake than a workspace may take."""


def free_mb(host: Host) -> int:
    """Gives the space that is left where the creature's workspace is stored."""
    return host.sandbox.free_mb(Workspace(host.records.creature))


class Channel:
    """No flood is possible: each message opens, spends a turn, or answers a call of the model's."""

    def __init__(self, host: Host, meter: Meter, process: Process) -> None:
        self._host = host
        self._records = records = host.records
        self._meter = meter
        self._lines = Lines(process, meter.deadline, protocol.LINE_LIMIT, self._watch_disk)
        self._limits = records.settings.wake
        speech = Speech(records, partial(read_files, host))
        self._tools = host_tools(records, speech)
        self._features = WakeFeatures(host, self._tools)
        host.adapt_tools(self._tools)
        self._turns = Turns(host, meter, self._tools, speech, self._features)
        self._opening = ""
        self._free_mb = free_mb(host)

    def serve(self, started: Event) -> Ending:
        self._send(wake_message(self._records, started, self._tools.definitions))
        first = self._lines.receive(protocol.MESSAGE, self._limits.silence_seconds)
        if isinstance(first, protocol.Sleep):
            return _slept(first)
        if not isinstance(first, protocol.Open):
            raise LineFault(f"sent `{first.type}` before `open`")
        conversation = self._open(first)
        while True:
            self._watch_disk()
            working = self._limits.max_command_seconds if conversation.unanswered else 0
            match self._lines.receive(protocol.MESSAGE, self._limits.silence_seconds + working):
                case protocol.Ask(text=text):
                    turn = self._next_turn(conversation, text)
                    if isinstance(turn, Ending):
                        return turn
                    self._send_reply(turn)
                case protocol.Result() as result:
                    self._turns.loops.see(_answer(conversation, result))
                case protocol.Delegate(id=call_id):
                    done = self._tools.serve(conversation, _waiting(conversation, call_id))
                    self._turns.loops.see(done)
                    self._send({"type": "done", "output": done.text, "error": done.data["error"]})
                case protocol.Sleep() as sleep:
                    return _slept(sleep)
                case protocol.Open():
                    raise LineFault("sent `open` twice")

    def _watch_disk(self) -> None:
        """A workspace is measured only between wakes, and one command can fill a disk."""
        require_space(self._records.creature.root)
        allowed = self._records.settings.sandbox.workspace_mb + _OTHER_WRITERS_MB
        if self._free_mb - free_mb(self._host) > allowed:
            raise WorkspaceGrew

    def _open(self, message: protocol.Open) -> Conversation:
        about = access_prompt(self._records, self._host.extra_mounts()) + self._features.prompt

        def system() -> list[str]:
            memory = self._records.memory.read()
            messages = self._records.open_messages(memory, self._turns.delivered)
            return [message.system, about, self._records.prompt(memory, messages)]

        def opening(room: int) -> str:
            talk = recent_talk(self._records, self._turns.delivered, room)
            return f"{self._opening}\n\n{talk}".strip()

        tools = [tool.model_dump() for tool in message.tools]
        start = ConversationStart(system, tools, opening, self._tools.unlisted)
        return Conversation(self._meter, self._records.settings, start)

    def _next_turn(self, conversation: Conversation, text: str) -> Reply | Ending:
        if conversation.turns == 0:
            self._opening = text.strip() or "You are awake."
            text = ""
        return self._turns.next(conversation, text)

    def _send_reply(self, reply: Reply) -> None:
        self._send(
            {
                "type": "reply",
                "text": reply.text,
                "calls": [{"id": c.id, "name": c.name, "input": c.input} for c in reply.calls],
                "stop_reason": reply.stop_reason,
                "now": local_time(self._records),
                "budget_left_usd": self._records.budget.left(Phase.WAKE),
            }
        )

    def _send(self, message: dict[str, Any]) -> None:
        self._lines.send({"v": protocol.VERSION, **message}, self._limits.silence_seconds)


def _answer(conversation: Conversation, result: protocol.Result) -> Event:
    call = _waiting(conversation, result.id)
    output = result.output
    if not result.image:
        return conversation.answer(call, output, error=result.error)
    try:
        image = image_block(result.image)
    except Refused as refusal:
        return conversation.answer(call, str(refusal), error=True)
    # Without its hash, looking at a picture that has changed would count as a repeat.
    caption = f"{output} [picture {short_hash(result.image)}]"
    return conversation.answer(call, caption, error=result.error, image=image)


def _waiting(conversation: Conversation, call_id: str) -> Call:
    if call_id not in conversation.unanswered:
        raise LineFault(f"answered {brief(call_id, 40)!r}, which is no call that awaits a result")
    return conversation.unanswered[call_id]


def _slept(sleep: protocol.Sleep) -> Ending:
    if sleep.forced:
        detail = f"The genome ended it, because {brief(sleep.forced, 200)}."
        return Ending(Outcome.FORCED, detail, sleep.seconds, sleep.summary)
    return Ending(Outcome.SLEPT, "", sleep.seconds, sleep.summary, sleep.idle, watch=sleep.watch)
