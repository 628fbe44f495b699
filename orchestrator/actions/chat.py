"""Follows a conversation as it happens, and runs the creature if no orchestrator does."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Self

from orchestrator.actions.callbacks import OnText
from orchestrator.actions.model import open_endpoint
from orchestrator.actions.operation import Target
from orchestrator.daemon import process as daemon
from orchestrator.errors import TorporError
from orchestrator.home.disk import Busy, is_locked, lock
from orchestrator.host import Records
from orchestrator.journal import inbox, thread
from orchestrator.journal.corrections import as_sentence
from orchestrator.journal.events import Event, Kind, Phase, is_a
from orchestrator.journal.payloads import Corrected, MessagePosted, MessagesDelivered, WakeEnded
from orchestrator.journal.thread import Message
from orchestrator.life.chat_cycle import ChatCycle
from orchestrator.model.choice import require_endpoints
from orchestrator.model.endpoint import Endpoint
from orchestrator.text import span
from orchestrator.views.activity import Activity, CallTracker, activity
from orchestrator.views.availability import why_no_answer
from orchestrator.waking.ending import Outcome

_POLL_SECONDS = 0.05
_CHECK_SECONDS = 0.5
_STOP_SECONDS = 10


@dataclass(frozen=True)
class Notice:
    """Something that Torpor says in a chat. It may quote the creature."""

    text: str


@dataclass(frozen=True)
class Command:
    """A command that has just started, or the name of another tool."""

    text: str


@dataclass(frozen=True)
class Answer:
    """The end of the wait for an answer: the creature's message, or else why there is none."""

    message: Message | None
    why_not: str = ""
    failed: bool = False
    """Whether something went wrong. A pause, a cap and a wake that said nothing are no failures."""


Update = Message | Notice | Command | Answer | Activity


class Chat:
    """From `creature.chat()`, for a `with` block. Send with `creature.tell`, and read `updates`."""

    def __init__(self, target: Target, progress: OnText, *, lingers: bool) -> None:
        self._target = target
        self._progress = progress
        self._lingers = lingers
        self._held = ExitStack()
        self._endpoint: Endpoint | None = None
        self._cycle: ChatCycle | None = None
        self._seen = 0
        self._waiting: Event | None = None
        self._delivered = 0
        self._calls = CallTracker()
        self._checked = 0.0

    def __enter__(self) -> Self:
        with self._target.reading() as records:
            self._seen = records.journal.tail(1)[0].id
        with suppress(Busy):  # Another chat is listening, which does as well.
            self._held.enter_context(lock(self._target.paths.lock(inbox.LISTENER), busy=""))
        if self._lingers and not daemon.is_up(self._target.paths.home):
            with suppress(TorporError):  # The slow import goes on while the operator types.
                threading.Thread(target=self._open_endpoint().warm, daemon=True).start()
        return self

    def updates(self) -> Iterator[Update]:
        """Yields what happens, without end, and the present `Activity` many times a second.

        One `Answer` follows each message of the operator's, or each run of them. A `Message` of
        the creature's that is no `Answer` came unasked, or after the answer.
        """
        with self._target.reading() as records:
            while True:
                self._target.existing()
                cycle = self._cycle if self._cycle and self._cycle.ended.is_set() else None
                for event in records.journal.since(self._seen):
                    self._seen = event.id
                    yield from self._take(records, event)
                if cycle:
                    yield from self._reap(cycle)
                if self._waiting and (answer := self._see_to_a_wake()):
                    self._waiting = None
                    yield answer
                state = records.index.summary(records.name).state
                yield activity(records.journal, state, is_locked(records.creature.lock("life")))
                time.sleep(_POLL_SECONDS)

    def answer(self) -> Answer:
        """Waits for the answer to the message that was sent last."""
        return next(update for update in self.updates() if isinstance(update, Answer))

    def _take(self, records: Records, event: Event) -> Iterator[Update]:
        if self._calls.see(event) and self._calls.running:
            yield Command(self._calls.running)
        if is_a(event, MessagesDelivered):
            self._delivered = event.data["through"]
        elif is_a(event, Corrected):
            yield Notice(as_sentence(event))
        elif is_a(event, WakeEnded):
            yield from self._after_a_wake(records, event)
        elif event.kind == Kind.RETRY and event.phase == Phase.WAKE and self._waiting:
            was_stopped = any(records.journal.since(self._waiting.id, Kind.STOPPED))
            if not (was_stopped or event.data.get("renewal")):
                yield Notice(f"The model call failed: {event.text}")
        elif event.kind in thread.SPOKEN:
            yield self._spoken(records, event)

    def _spoken(self, records: Records, event: Event) -> Message | Answer:
        (message,) = thread.as_messages(records.creature, records.journal, [event])
        if is_a(event, MessagePosted):
            if inbox.is_the_operators(event):
                self._waiting = event
                self._checked = 0.0
        elif event.kind == Kind.REVIEW:
            return message
        elif self._waiting and self._delivered >= self._waiting.id:
            self._waiting = None
            return Answer(message)
        return message

    def _after_a_wake(self, records: Records, ended: Event[WakeEnded]) -> Iterator[Update]:
        waiting = self._waiting
        started = records.journal.tail(1, Kind.WAKE_STARTED, before=ended.id)
        stops = records.journal.tail(1, Kind.STOPPED, before=ended.id)
        is_for_the_next_wake = (
            waiting is not None
            and self._delivered < waiting.id
            and all(waiting.id > event.id for event in (*started, *stops))
        )
        next_wake = f"It sleeps for {span(ended.data['seconds'])}, or until you write."
        if ended.data["outcome"] == Outcome.BUDGET:
            resets = records.settings.stamp(records.budget.resets_at())
            next_wake = f"Its daily caps start afresh at {resets}. `torpor config` raises a cap."
        if waiting is None or is_for_the_next_wake:
            if ended.text:
                yield Notice(f"Its wake ended. {ended.text} {next_wake}")
            return
        self._waiting = None
        if ended.text:
            failed = ended.data["outcome"] in (Outcome.CRASHED, Outcome.MODEL, Outcome.SANDBOX)
            after = self._why_no_answer() or ("" if failed else next_wake)
            yield Answer(None, f"Its wake ended first. {ended.text} {after}".strip(), failed)
        else:
            note = f' Its parting note: "{ended.data["summary"]}"' if ended.data["summary"] else ""
            yield Answer(None, f"It read your message, and slept without answering.{note}")

    def _reap(self, cycle: ChatCycle) -> Iterator[Update]:
        self._cycle = None
        self._checked = 0.0
        if cycle.failure is None:
            return
        if not isinstance(cycle.failure, TorporError | OSError):
            raise cycle.failure
        if self._waiting:
            self._waiting = None
            yield Answer(None, str(cycle.failure), failed=True)
        else:
            yield Notice(str(cycle.failure))

    def _see_to_a_wake(self) -> Answer | None:
        """Starts a cycle if nothing else will, or else says why none can run."""
        if time.monotonic() - self._checked < _CHECK_SECONDS:
            return None
        self._checked = time.monotonic()
        assert self._waiting
        if self._delivered >= self._waiting.id and is_locked(self._target.paths.lock("life")):
            return None
        if reason := self._why_no_answer():
            return Answer(None, reason)
        paths = self._target.paths
        if self._cycle or is_locked(paths.lock("life")) or daemon.is_up(paths.home):
            return None
        try:
            endpoint = self._open_endpoint()
            with self._target.reading() as records:
                require_endpoints(records.settings, endpoint)
        except TorporError as error:
            return Answer(None, str(error), failed=True)
        clock = self._target.clock
        self._cycle = ChatCycle(paths, endpoint, clock, self._progress, lambda: self._lingers)
        self._cycle.start()
        return None

    def _why_no_answer(self) -> str:
        with self._target.reading() as records:  # Afresh, since a cap may have been raised.
            return why_no_answer(records)

    def _open_endpoint(self) -> Endpoint:
        if self._endpoint is None:
            self._endpoint = self._held.enter_context(open_endpoint(self._target.endpoint))
        return self._endpoint

    def __exit__(self, failure: object, *_: object) -> None:
        """Lets a cycle of its own finish, with its dream. An exception cuts that short."""
        self._lingers = False
        cycle = self._cycle
        with self._held:
            if cycle is None or cycle.ended.is_set():
                return
            try:
                if failure is None:
                    self._progress(
                        f"No orchestrator is running, so {self._target.paths.name} ends its wake "
                        "and dreams here. Ctrl-C leaves that for later, and loses nothing."
                    )
                    cycle.ended.wait()
            finally:
                cycle.cut_short.set()
                cycle.ended.wait(_STOP_SECONDS)
