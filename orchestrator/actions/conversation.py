"""Talking with a creature, and steering it. `Creature` has these operations as its own."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.actions.callbacks import OnText, log_progress
from orchestrator.actions.inputs import event_id, require_number
from orchestrator.actions.operation import CreatureActions
from orchestrator.errors import NotFound, TorporError
from orchestrator.home.attachments import Upload, read_uploads
from orchestrator.home.disk import is_locked, lock
from orchestrator.home.torpor_db import State
from orchestrator.host import Records
from orchestrator.journal import inbox, questions, thread
from orchestrator.journal.events import Event, Kind, Phase
from orchestrator.journal.payloads import MessagePosted, QuestionClosed, WakeStopped
from orchestrator.journal.store import Journal
from orchestrator.journal.thread import Message, Question
from orchestrator.text import storable
from orchestrator.views.activity import Activity, activity
from orchestrator.views.availability import why_no_answer

if TYPE_CHECKING:
    from orchestrator.actions.chat import Chat
    from orchestrator.memory.entries import Purpose
    from orchestrator.memory.operator_edits import EditResult

_STOP_SECONDS = 30
_POLL_SECONDS = 0.05


class ConversationActions(CreatureActions):
    def tell(
        self,
        text: str,
        *,
        files: Sequence[str | Path | Upload] = (),
        answers: str | int | None = None,
        key: str | None = None,
    ) -> Event:
        """Sends it a message, which rouses a sleeper.

        A file is a path, or a pair of a name and bytes. `answers` is the id of an open question.
        If a message with this `key` was sent before, that one is given back and nothing is sent.
        """
        with self._target.changing() as operation:
            records = operation.records
            with lock(records.creature.lock("inbox")):
                message = inbox.with_key(records.journal, key) if key else None
                if message is None:
                    message = _post(records, text, read_uploads(files), answers, key)
            operation.lift_hold()
        return message

    def messages(self, after: str | int | None = None, *, last: int | None = None) -> list[Message]:
        """Gives the conversation, oldest first: all, what follows an event, or the last few."""
        require_number("last", last, 1)
        creature = self._target.existing()
        with Journal(creature.journal, self._target.clock) as journal:
            start = 0 if after is None else event_id(after)
            if last:
                events = [e for e in thread.spoken_last(journal, last) if e.id > start]
            else:
                events = thread.spoken_since(journal, start)
            return thread.as_messages(creature, journal, events)

    def questions(self) -> list[Question]:
        """Gives its open questions, oldest first."""
        with Journal(self._target.existing().journal, self._target.clock) as journal:
            return [thread.as_question(q, is_open=True) for q in questions.open_questions(journal)]

    def dismiss(self, question: str | int) -> None:
        """Closes a question without an answer, and without waking it."""
        with self._target.changing() as operation:
            journal = operation.records.journal
            with lock(operation.records.creature.lock("inbox")):
                asked = _open_question(operation.records, question)
                journal.append(Phase.OPERATOR, QuestionClosed, question=asked.id)

    def why_no_answer(self) -> str:
        """Says why it cannot answer, and until when: it is paused, parked or at a cap.

        The text is empty if it can. Unlike `why_not_now`, it does not need an orchestrator.
        """
        with self._target.reading() as records:
            return why_no_answer(records)

    def chat(self, *, lingers: bool = True, progress: OnText = log_progress) -> Chat:
        """Follows the conversation for the length of a `with` block, to wait for answers.

        With no orchestrator it runs the creature too, and `lingers` says whether a wake then waits
        for a follow-up. The block ends once that wake and its dream are over.
        """
        from orchestrator.actions.chat import Chat

        return Chat(self._target, progress, lingers=lingers)

    def activity(self) -> Activity:
        """Says what it is doing at this moment, such as which command is running."""
        with self._target.reading() as records:
            state = records.index.summary(records.name).state
            return activity(records.journal, state, is_locked(records.creature.lock("life")))

    def purpose(self) -> Purpose:
        """Gives its purpose, with who wrote it."""
        with self._target.reading() as records:
            return records.memory.read().purpose

    def set_purpose(self, text: str) -> EditResult:
        """Replaces its purpose, from its next wake on. `memory.undo` takes that back."""
        from orchestrator.life.birth import require_valid_purpose
        from orchestrator.memory.files import tidy
        from orchestrator.memory.operator_edits import MemoryEditor

        text = tidy(storable(text))
        if not text:
            raise TorporError("The purpose is empty. Say what the creature is for.")
        require_valid_purpose(text)
        with self._target.changing() as operation:
            records = operation.records
            editor = MemoryEditor(records.memory, records.name, records.settings, records.clock)
            return editor.set_purpose(records.journal.redact(text))

    def stop(self, *, talking: bool = False) -> bool:
        """Ends its wake at once, and returns when that is over. It gives False if none was running.

        Its files and its journal keep all that it did, and a dream follows as usual. With
        `talking`, the dream waits `wake.linger_seconds` in case you write again.
        """
        with self._target.changing() as operation:
            records = operation.records
            end = time.monotonic() + _STOP_SECONDS
            request = None
            while _is_awake(records, request):
                if request is None and _has_an_open_wake(records.journal):
                    request = records.journal.append(Phase.OPERATOR, WakeStopped, talking=talking)
                if time.monotonic() > end:
                    raise TorporError(
                        f"{records.name} has not stopped after {_STOP_SECONDS} seconds. "
                        "Try again, or end everything with: torpor down --now"
                    )
                time.sleep(_POLL_SECONDS)
        return request is not None


def _post(
    records: Records, text: str, uploads: list[Upload], answers: str | int | None, key: str | None
) -> Event:
    journal = records.journal
    text = inbox.checked(text, may_be_empty=bool(uploads))
    payload = MessagePosted(sender=inbox.OPERATOR)
    if answers is None:
        spoken_last = max((event.id for event in thread.spoken_last(journal, 1)), default=0)
        question = questions.plainly_answered(questions.open_questions(journal), text, spoken_last)
    else:
        question = _open_question(records, answers)
    if question:
        choices = questions.lettered(question.data.get("choices", []))
        payload["answers"] = question.id
        payload["question"] = " ".join([question.text, *choices])
    if uploads:
        payload["files"] = thread.keep_files(records.creature, uploads)
    if key:
        payload["key"] = key
    return journal.append(Phase.OPERATOR, MessagePosted, text, **payload)


def _open_question(records: Records, id: str | int) -> questions.Asked:
    number = event_id(id)
    still_open = questions.open_questions(records.journal)
    for question in still_open:
        if question.id == number:
            return question
    labels = ", ".join(question.label for question in still_open) or "none"
    raise NotFound(f"e{number} is no open question of {records.name}. Open questions: {labels}.")


def _has_an_open_wake(journal: Journal) -> bool:
    started = journal.last(Kind.WAKE_STARTED)
    ended = journal.last(Kind.WAKE_ENDED)
    return started is not None and (ended is None or ended.id < started.id)


def _is_awake(records: Records, request: Event | None) -> bool:
    """A wake that is about to begin counts. One that began after the request does not."""
    if not is_locked(records.creature.lock("life")):
        return False
    if request is None:
        return records.index.summary(records.name).state == State.AWAKE
    ended = records.journal.last(Kind.WAKE_ENDED)
    return ended is None or ended.wake < request.wake
