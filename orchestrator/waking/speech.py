"""What a waking creature says to its operator: replies, reports and questions."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from orchestrator.errors import Refused
from orchestrator.home.attachments import MOST_FILES, Upload
from orchestrator.home.disk import is_locked, lock
from orchestrator.host import Records
from orchestrator.journal import inbox, questions, thread
from orchestrator.journal.events import Event, Phase, event_number
from orchestrator.journal.payloads import CreatureSaid, MessagePosted, QuestionAsked, QuestionClosed
from orchestrator.memory import tool_inputs
from orchestrator.model.toolbox import Toolbox
from orchestrator.redaction.credential_shapes import redact, refuse_secrets
from orchestrator.text import brief, clip, fold

TEXT_LIMIT = 20_000
_ALERT_LIMIT = 2000
_STILL_LOOKING = timedelta(minutes=2)
_DAY = timedelta(days=1)
Choice = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Reply(BaseModel):
    """Answer your operator's message, in Markdown. `files` are paths in your workspace."""

    text: tool_inputs.Text = Field(max_length=TEXT_LIMIT)
    files: list[str] = Field(default=[], max_length=MOST_FILES)


class Notify(Reply):
    """Send your operator a report: one that is due, or news that should not wait. It may reach
    their phone. After a few a day, reports are gathered and reach them later."""


class AskOperator(BaseModel):
    """Ask your operator something that only they can decide, with `choices` if there are few
    answers. It stays open until they answer it or you close it."""

    question: tool_inputs.Text = Field(max_length=1000)
    choices: list[Choice] = Field(default=[], max_length=questions.MOST_CHOICES)


class CloseQuestion(BaseModel):
    """Close an open question of yours that is settled, or that no longer matters."""

    id: tool_inputs.Id


class Speech:
    """The creature's side of the conversation, for the length of one wake."""

    def __init__(
        self,
        records: Records,
        read_files: Callable[[Sequence[str]], list[Upload]] = lambda paths: [],
    ) -> None:
        self.owes_an_answer = False
        """Whether it has read a message in this wake, and said nothing since."""
        self.latest: Event | None = None
        """The last thing that it has said since a message of this wake."""
        self._records = records
        self._read_files = read_files
        self._was_addressed = False

    def add_tools(self, toolbox: Toolbox) -> None:
        toolbox.add("reply", Reply, self._reply)
        toolbox.add("notify", Notify, self._notify)
        toolbox.add("ask", AskOperator, self._ask)
        toolbox.add("close_question", CloseQuestion, self._close)

    def hear(self, messages: Sequence[Event[MessagePosted]]) -> None:
        if any(map(inbox.is_the_operators, messages)):
            self.owes_an_answer = True
            self._was_addressed = True

    def answer_in_plain_text(self, text: str) -> None:
        words = clip(redact(text.strip()), TEXT_LIMIT)
        self._answer(words, CreatureSaid(unprompted=False, files=[], plain=True))

    def _reply(self, request: Reply) -> str:
        # A reply to nobody is a report, or it would be a way round the limit on those.
        return self._send(request, is_answer=self._was_addressed or self._left_one_unanswered())

    def _notify(self, request: Notify) -> str:
        return self._send(request, is_answer=self.owes_an_answer)

    def _left_one_unanswered(self) -> bool:
        journal = self._records.journal
        message = journal.last_own(MessagePosted)
        if message is None:
            return False
        return all(said.data["unprompted"] for said in journal.since(message.id, CreatureSaid))

    def _send(self, request: Reply, *, is_answer: bool) -> str:
        refuse_secrets(request.text)
        files = thread.keep_files(self._records.creature, self._read_files(request.files))
        payload = CreatureSaid(unprompted=not is_answer, files=files)
        if not is_answer:
            return self._report(request.text, payload)
        self._answer(request.text, payload)
        return "Sent."

    def _answer(self, text: str, payload: CreatureSaid) -> None:
        records = self._records
        # These are read first, because whoever waits for the answer leaves as soon as it is there.
        message = records.journal.last(MessagePosted)
        is_seen_anyway = self._is_watched() or self._came_from_a_chat_just_now(message)
        said = records.journal.append(Phase.WAKE, CreatureSaid, text, **payload)
        self._note(said)
        if not is_seen_anyway:
            records.alert("reply", said.id, self._alert_text(said))

    def _report(self, text: str, payload: CreatureSaid) -> str:
        records = self._records
        outbox = records.index.outbox
        now = records.clock.now()
        allowed = records.settings.alerts.reports_per_day
        sent = [a.at for a in outbox.since(now - _DAY, records.name) if a.kind == "report"]
        if len(sent) >= allowed:
            payload["gathered"] = True
        said = records.journal.append(Phase.WAKE, CreatureSaid, text, **payload)
        self._note(said)
        if len(sent) < allowed:
            records.alert("report", said.id, self._alert_text(said))
            return f"Your operator will get it. You have {allowed - len(sent) - 1} left for today."
        line = f"{records.settings.stamp(now)}: {brief(said.text, 300)} ({said.label})"
        due = outbox.gather(records.name, said.id, line, now, min(sent, default=now) + _DAY)
        return (
            f"It is in your operator's messages. You are past {allowed} in 24 hours, so their "
            f"alert gathers it with any others, at {records.settings.stamp(due)}."
        )

    def _ask(self, request: AskOperator) -> str:
        records = self._records
        refuse_secrets(request.question, *request.choices)
        choices = list(dict.fromkeys(map(fold, request.choices)))
        still_open = questions.open_questions(records.journal)
        for earlier in still_open:
            if fold(earlier.text) == fold(request.question):
                raise Refused(f"Not asked again: it is still open, as {earlier.label}.")
        if len(still_open) >= questions.MOST_OPEN:
            raise Refused(f"Not asked: {len(still_open)} are open. Close one with close_question.")
        asked = records.journal.append(
            Phase.WAKE,
            QuestionAsked,
            request.question,
            choices=choices,
            also_open=[earlier.id for earlier in still_open],
        )
        self._note(asked)
        records.index.update(records.name, question=asked.text)  # So it shows during the wake.
        how = f"Answer with: torpor tell {records.name} --answer {asked.label} …"
        lines = [asked.text, *questions.lettered(asked.data["choices"]), how]
        records.alert("question", asked.id, "\n".join(lines))
        return (
            f"Asked, as {asked.label}. The answer will wake you, so do what you can without it, "
            "and sleep."
        )

    def _close(self, request: CloseQuestion) -> str:
        records = self._records
        number = event_number(request.id) or 0
        with lock(records.creature.lock("inbox")):
            still_open = questions.open_questions(records.journal)
            if number not in [question.id for question in still_open]:
                labels = ", ".join(question.label for question in still_open) or "none"
                raise Refused(f"That is no open question. Open questions: {labels}.")
            records.journal.append(Phase.WAKE, QuestionClosed, question=number)
        return "Closed."

    def _note(self, said: Event) -> None:
        self.owes_an_answer = False
        if self._was_addressed:
            self.latest = said

    def _is_watched(self) -> bool:
        return is_locked(self._records.creature.lock(inbox.LISTENER))

    def _came_from_a_chat_just_now(self, message: Event[MessagePosted] | None) -> bool:
        """The dashboard and the phone give their messages keys, and show the answer themselves."""
        if message is None or "key" not in message.data:
            return False
        return self._records.clock.now() - message.at < _STILL_LOOKING

    def _alert_text(self, said: Event[CreatureSaid]) -> str:
        names = [file["name"] for file in said.data["files"]]
        if len(said.text) <= _ALERT_LIMIT and not names:
            return said.text
        lines = [clip(said.text, _ALERT_LIMIT)]
        if names:
            lines.append(f"Files: {', '.join(names)}")
        return "\n".join([*lines, f"All of it: torpor messages {self._records.name}"])
