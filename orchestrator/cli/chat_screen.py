"""The interactive side of `torpor chat`: a prompt that stays usable while the creature works."""

import threading
from collections.abc import Callable

from prompt_toolkit import PromptSession
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import patch_stdout
from prompt_toolkit.styles import Style

from orchestrator.actions.chat import Answer, Chat, Command, Notice, Update
from orchestrator.actions.creature import Creature
from orchestrator.cli.chat_input import ChatInput
from orchestrator.cli.show.messages import show_message
from orchestrator.cli.terminal import hang, say
from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.journal.thread import Message
from orchestrator.text import brief, visible
from orchestrator.views.activity import Activity

_SHOWN_AT_START = 6
_IN_HISTORY = 200
_STYLE = Style.from_dict({"prompt": "bold ansimagenta", "bottom-toolbar": "noreverse ansicyan"})


class ChatScreen:
    def __init__(self, creature: Creature, chat: Chat) -> None:
        self._creature = creature
        self._chat = chat
        self._input = ChatInput(creature)
        self._activity = Activity("asleep")
        self._is_waiting = False
        self._typed_here: set[str] = set()
        self._sending = threading.Lock()
        self._leaving = threading.Event()
        self._interrupter = threading.Thread()
        self._failure: Exception | None = None
        self._earlier = creature.messages(last=_IN_HISTORY)
        # The history comes from the journal, so that no second copy of it outlives an erasure.
        history = [m.text for m in self._earlier if m.sender == "operator" and m.text]
        self._session: PromptSession[str] = PromptSession(
            [("class:prompt", "you › ")],  # noqa: RUF001
            history=InMemoryHistory(history),
            key_bindings=_keys(self._begin_interrupt),
            prompt_continuation="      ",
            bottom_toolbar=self._status,
            refresh_interval=0.25,
            style=_STYLE,
        )

    def run(self) -> None:
        self._greet()
        follower = threading.Thread(target=self._follow, daemon=True)
        with patch_stdout(raw=True):
            follower.start()
            try:
                while self._take_a_line():
                    pass
            finally:
                if self._interrupter.is_alive():
                    self._interrupter.join()
                self._leaving.set()
                follower.join()
        if self._failure:
            raise self._failure

    def _greet(self) -> None:
        name = self._creature.name
        recent = self._earlier[-_SHOWN_AT_START:]
        for message in self._earlier:
            if message in recent or (message.asks and message.asks.open):
                show_message(name, message)
        hint = f"Chat with {name}. Ctrl-C interrupts it, Ctrl-D leaves, and /help lists the rest."
        say((hint, "dim"))
        if reason := self._creature.why_no_answer():
            _notice(reason)

    def _take_a_line(self) -> bool:
        try:
            line = self._session.prompt()
            with self._sending:
                if sent := self._input.take(line):
                    self._typed_here.add(sent.label)
                    self._is_waiting = True
        except EOFError:
            return False
        except TorporError as error:
            _notice(str(error))
        return self._failure is None

    def _begin_interrupt(self) -> None:
        """Stopping takes a moment, in which the prompt must go on taking keys."""
        if not self._interrupter.is_alive():
            self._interrupter = threading.Thread(target=self._interrupt, daemon=True)
            self._interrupter.start()

    def _interrupt(self) -> None:
        is_working = self._activity.doing in ("waking", "thinking", "running")
        try:
            if not (is_working and self._creature.stop(talking=True)):
                say(("There is nothing to interrupt. Ctrl-D leaves.", "dim"))
        except TorporError as error:
            _notice(str(error))

    def _follow(self) -> None:
        try:
            for update in self._chat.updates():
                self._show(update)
                if self._leaving.is_set() and isinstance(update, Activity):
                    return
        except Exception as failure:
            self._failure = failure
            app = self._session.app
            if app.loop and app.is_running:
                app.loop.call_soon_threadsafe(lambda: app.exit(exception=EOFError))

    def _show(self, update: Update) -> None:
        match update:
            case Activity():
                self._activity = update
            case Command(text):
                hang(["  "], (text, "dim"))
            case Notice(text):
                _notice(text)
            case Answer(message, why_not):
                self._is_waiting = False
                if message:
                    self._show_message(message)
                else:
                    _notice(why_not)
            case Message():
                with self._sending:
                    was_typed_here = update.id in self._typed_here
                if not was_typed_here:
                    self._show_message(update)

    def _show_message(self, message: Message) -> None:
        show_message(self._creature.name, message)
        if message.asks:
            how = "a letter, or " if message.asks.choices else ""
            say((f"Answer with {how}/answer {message.id} TEXT", "dim"))
        say()

    def _status(self) -> str:
        name = self._creature.name
        activity = self._activity
        if activity.doing in ("running", "thinking"):
            words = activity.in_words(Clock().now())
        elif activity.doing == "dreaming":
            words = "Dreaming. It answers after that." if self._is_waiting else "Dreaming."
        elif self._is_waiting or activity.doing == "waking":
            words = "Waking."
        else:
            words = "Listening." if activity.doing == "lingering" else "Asleep. A message wakes it."
        return visible(brief(f"{name}: {words}", 400))


def _keys(interrupt: Callable[[], None]) -> KeyBindings:
    keys = KeyBindings()

    @keys.add("c-c")
    def clear_or_interrupt(event: KeyPressEvent) -> None:
        if event.current_buffer.text:
            event.current_buffer.reset()
        else:
            interrupt()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys


def _notice(text: str) -> None:
    hang([("torpor: ", "bold yellow")], (text, "yellow"))
