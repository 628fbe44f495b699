"""Takes the model's turns in a wake, and keeps from the genome those that are only talk.

A genome of any age therefore sees no turn without a call to scold, and counts no reply as an
action. It gets the model's call to `sleep` only once the wake has lingered.
"""

import time
from dataclasses import replace

from orchestrator.host import Host
from orchestrator.journal import inbox, mail_and_watches
from orchestrator.journal.events import Event, Kind, Phase, is_a
from orchestrator.journal.payloads import MessagePosted, MessagesDelivered
from orchestrator.memory import render
from orchestrator.model.conversation import Conversation
from orchestrator.model.meter import Meter
from orchestrator.model.prompt_cache import PhaseDeadline
from orchestrator.model.reply import Call, Reply
from orchestrator.model.toolbox import Toolbox
from orchestrator.text import count
from orchestrator.waking import recent_talk
from orchestrator.waking.ending import Ending, Outcome
from orchestrator.waking.features import WakeFeatures
from orchestrator.waking.lingering import LingerEnd, linger
from orchestrator.waking.loop_detector import LoopDetector
from orchestrator.waking.message_files import deliver_files
from orchestrator.waking.reminding import remind
from orchestrator.waking.speech import Speech
from orchestrator.waking.stopping import StoppedByOperator

_SPARE_TURNS = 20
_TURNS_FOR_A_FOLLOW_UP = 2
_MOST_PICTURES = 10
_SPEAKING_TOOLS = ("reply", "notify", "ask")
_ENDS_OF_A_TURN = ("end_turn", "stop_sequence")
_WINDING_DOWN = (
    "Your operator is stopping you for now. This is your last turn: call `sleep` with a summary. "
    "If your work is unfinished, ask for a short sleep, and you will go on when they start you."
)
_GONE_QUIET = "Your answer was sent, and nothing more has come. Go on with your work, or `sleep`."


class Turns:
    def __init__(
        self, host: Host, meter: Meter, tools: Toolbox, speech: Speech, features: WakeFeatures
    ) -> None:
        assert isinstance(meter.deadline, PhaseDeadline)
        limits = host.records.settings.wake
        self.delivered = inbox.delivered_through(host.records.journal)
        self.loops = LoopDetector(limits.loop_warn_at, limits.loop_sleep_at)
        self._host = host
        self._journal = host.records.journal
        self._meter = meter
        self._deadline = meter.deadline
        self._tools = tools
        self._speech = speech
        self._features = features
        self._max_turns = limits.max_turns or limits.sleep_at + _SPARE_TURNS
        self._had_last_turn = False
        self._was_stopped = False
        self._knows_how_to_answer = not host.explains_replies
        self._is_talking = False
        """Whether a turn of plain text is meant for the operator."""
        self._only_spoke = False
        """Whether the last turn called nothing but tools that speak to the operator."""
        self._held_sleep: Reply | None = None

    def next(self, conversation: Conversation, notice: str) -> Reply | Ending:
        """Gives the next turn that is for the genome, or else why there may be none."""
        held = self._held_sleep
        self._held_sleep = None
        if held and self._may_sleep(conversation, held.calls[0]):
            return held
        while not (ending := self._limit_reached(conversation)):
            conversation.say(notice)
            notice = ""
            reply = self._call_model(conversation)
            if for_genome := self._deal_with_talk(conversation, reply):
                return for_genome
        return ending

    def _limit_reached(self, conversation: Conversation) -> Ending | None:
        if self._was_stopped:
            raise StoppedByOperator
        if conversation.turns >= self._max_turns:
            limit = count(self._max_turns, "turn")
            return Ending(Outcome.LIMIT, f"It reached the host's limit of {limit}.")
        if self._had_last_turn:
            return Ending(Outcome.INTERRUPTED, "The operator stopped it.", seconds=0)
        if self.loops.must_sleep():
            repeats = count(self.loops.repeats, "action")
            return Ending(Outcome.LOOP, f"It repeated {repeats} in a row to no effect.")
        return None

    def _call_model(self, conversation: Conversation) -> Reply:
        journal = self._journal
        conversation.say(self.loops.warning())
        if self._host.is_winding_down():
            self._had_last_turn = True
            conversation.say(_WINDING_DOWN)
        self._features.tell_outcomes(conversation)
        messages = inbox.since(journal, self.delivered)
        posted = [message for message in messages if is_a(message, MessagePosted)]
        self._tell(conversation, posted)
        for review in (message for message in messages if message.kind == Kind.REVIEW):
            conversation.say(render.message(review), record=False, source=review)
        news = mail_and_watches.unheard(journal)
        for event in news:
            conversation.say(mail_and_watches.announcement(event), record=False, source=event)
        if conversation.turns == 0:
            remind(self._host.records, conversation, [*messages, *news])
        # A message counts as delivered only once the model has answered a request that held it.
        reply = conversation.ask()
        if messages:
            self.delivered = messages[-1].id
            labels = [message.label for message in messages]
            journal.append(Phase.WAKE, MessagesDelivered, through=self.delivered, messages=labels)
            self._speech.hear(posted)
            self._is_talking = self._is_talking or self._speech.owes_an_answer
        for event in news:
            mail_and_watches.note_heard(journal, event)
        self._features.note_outcomes_read()
        return reply

    def _tell(self, conversation: Conversation, messages: list[Event[MessagePosted]]) -> None:
        if any(map(inbox.is_the_operators, messages)) and not self._knows_how_to_answer:
            self._knows_how_to_answer = True
            conversation.say(recent_talk.HOW_TO_ANSWER, record=False)
        pictures = []
        for message in messages:
            conversation.say(render.message(message), record=False)
            delivery = deliver_files(self._host, message)
            pictures += delivery.pictures
            conversation.say("\n".join(delivery.notes))
        for picture in pictures[-_MOST_PICTURES:]:
            conversation.show(picture)

    def _deal_with_talk(self, conversation: Conversation, reply: Reply) -> Reply | None:
        """Gives what is left of a turn for the genome, or None if the model goes next."""
        names = [call.name for call in reply.calls]
        sleeps_at = names.index("sleep") if "sleep" in names else len(names)
        work = reply.calls[:sleeps_at]
        sleep = reply.calls[sleeps_at : sleeps_at + 1]
        speaks = any(call.name in _SPEAKING_TOOLS for call in work)
        has_just_spoken = self._only_spoke and self._all_went_out(conversation)
        self._only_spoke = bool(names) and all(name in _SPEAKING_TOOLS for name in names)
        if self._is_talking and not reply.calls and reply.stop_reason in _ENDS_OF_A_TURN:
            # After "I will look" and some work, this is the real answer. Straight after a `reply`,
            # it only says that the model has replied.
            if reply.text and not has_just_spoken:
                self._speech.answer_in_plain_text(reply.text)
            if not self._speech.owes_an_answer:
                self._wait_after_plain_text(conversation)
                return None
        elif sleep and reply.text and self._speech.owes_an_answer and not speaks:
            self._speech.answer_in_plain_text(reply.text)
        if work and all(call.name == "reply" for call in work):
            if not (self._send_replies(conversation, work) and sleep):
                return None
            reply = replace(reply, calls=sleep)
            work = []
        if not (sleep and self._could_linger(speaks)):
            return reply
        if work:
            self._held_sleep = replace(reply, blocks=[], calls=sleep)
            return replace(reply, calls=work)
        return reply if self._may_sleep(conversation, sleep[0]) else None

    def _all_went_out(self, conversation: Conversation) -> bool:
        return not (self._speech.owes_an_answer or conversation.actions[-1].data["error"])

    def _send_replies(self, conversation: Conversation, calls: list[Call]) -> bool:
        """Says whether all went out. The model must hear of one that did not before it sleeps."""
        results = [self._tools.serve(conversation, call) for call in calls]
        for result in results:
            self.loops.see(result)
        return not any(result.data["error"] for result in results)

    def _could_linger(self, is_about_to_speak: bool) -> bool:
        if self._had_last_turn or not self._host.may_linger():
            return False
        if not self._host.records.settings.wake.linger_seconds:
            return False
        return self._speech.latest is not None or (
            is_about_to_speak and self._speech.owes_an_answer
        )

    def _wait_after_plain_text(self, conversation: Conversation) -> None:
        if self._linger(float("inf")) == "quiet":
            self._is_talking = False
            conversation.say(_GONE_QUIET, record=False)

    def _may_sleep(self, conversation: Conversation, call: Call) -> bool:
        """Lingers first, though for no longer than the sleep that the model asked for."""
        asked = call.input.get("seconds")
        if self._linger(asked if isinstance(asked, int | float) else float("inf")) != "message":
            return True
        if call.id in conversation.unanswered:
            conversation.answer(call, "You are still awake: a message came first.", ran=False)
        return False

    def _linger(self, most_seconds: float) -> LingerEnd:
        if self._speech.latest is None or self._had_last_turn:
            return "quiet"
        self._meter.let_cache_expire()
        began = time.monotonic()
        end = linger(self._host, self._speech.latest, self.delivered, most_seconds)
        self._deadline.postpone(time.monotonic() - began)
        if end == "message":
            self._max_turns += _TURNS_FOR_A_FOLLOW_UP
            self.loops.forget()
        elif end == "stopped":  # A sleep that the model has asked for may still go through.
            self._was_stopped = True
            self._deadline.interrupt = lambda: None
        return end
