"""Serves a running genome over its standard input and output, until it sleeps or must."""

from typing import Any

from orchestrator.errors import Refused
from orchestrator.home.disk_space import require_space
from orchestrator.host import Host
from orchestrator.journal import inbox, mail_and_watches
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import MessagePosted, MessagesDelivered
from orchestrator.memory import render
from orchestrator.model.conversation import Conversation, ConversationStart
from orchestrator.model.images import image_block
from orchestrator.model.meter import Meter
from orchestrator.model.reply import Call
from orchestrator.sandbox.lines import LineFault, Lines
from orchestrator.sandbox.protocol import Process, Workspace
from orchestrator.text import brief, count, short_hash
from orchestrator.waking import protocol
from orchestrator.waking.access_prompt import access_prompt
from orchestrator.waking.ending import Ending, Outcome
from orchestrator.waking.first_message import local_time, wake_message
from orchestrator.waking.loop_detector import LoopDetector
from orchestrator.waking.tools import host_tools

_SPARE_TURNS = 20
_OTHER_WRITERS_MB = 1024
_WINDING_DOWN = (
    "Your operator is stopping you for now. This is your last turn: call `sleep` with a summary. "
    "If your work is unfinished, ask for a short sleep, and you will go on when they start you."
)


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
        self._max_turns = self._limits.max_turns or self._limits.sleep_at + _SPARE_TURNS
        self._tools = host_tools(records)
        self._delivered = inbox.delivered_through(records.journal)
        self._opening = ""
        self._loops = LoopDetector(self._limits.loop_warn_at, self._limits.loop_sleep_at)
        self._had_last_turn = False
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
                case protocol.Ask() if conversation.turns >= self._max_turns:
                    limit = count(self._max_turns, "turn")
                    return Ending(Outcome.LIMIT, f"It reached the host's limit of {limit}.")
                case protocol.Ask() if self._had_last_turn:
                    return Ending(Outcome.INTERRUPTED, "The operator stopped it.", seconds=0)
                case protocol.Ask() if self._loops.must_sleep():
                    repeats = count(self._loops.repeats, "action")
                    return Ending(Outcome.LOOP, f"It repeated {repeats} in a row to no effect.")
                case protocol.Ask(text=text):
                    self._ask(conversation, text)
                case protocol.Result() as result:
                    self._loops.see(_answer(conversation, result))
                case protocol.Delegate(id=call_id):
                    done = self._tools.serve(conversation, _waiting(conversation, call_id))
                    self._loops.see(done)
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
        about = access_prompt(self._records, self._host.extra_mounts())

        def system() -> list[str]:
            memory = self._records.memory.read()
            messages = self._records.open_messages(memory, self._delivered)
            return [message.system, about, self._records.prompt(memory, messages)]

        tools = [tool.model_dump() for tool in message.tools]
        opening = ConversationStart(system, tools, lambda _room: self._opening)
        return Conversation(self._meter, self._records.settings, opening)

    def _ask(self, conversation: Conversation, text: str) -> None:
        journal = self._records.journal
        if conversation.turns == 0:
            self._opening = text.strip() or "You are awake."
        else:
            conversation.say(text)
        conversation.say(self._loops.warning())
        if self._host.is_winding_down():
            self._had_last_turn = True
            conversation.say(_WINDING_DOWN)
        messages = list(journal.since(self._delivered, MessagePosted))
        for message in messages:
            conversation.say(render.message(message), record=False)
        news = mail_and_watches.unheard(journal)
        for event in news:
            conversation.say(mail_and_watches.announcement(event), record=False, source=event)
        # A message counts as delivered only once the model has answered a request that held it.
        reply = conversation.ask()
        if messages:
            self._delivered = messages[-1].id
            labels = [message.label for message in messages]
            journal.append(Phase.WAKE, MessagesDelivered, through=self._delivered, messages=labels)
        for event in news:
            mail_and_watches.note_heard(journal, event)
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
