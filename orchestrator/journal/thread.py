"""The conversation between a creature and its operator, read from the journal."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from orchestrator.home import attachments
from orchestrator.home.paths import CreaturePaths
from orchestrator.journal import inbox, questions, reviewers
from orchestrator.journal.corrections import corrections_since
from orchestrator.journal.events import Event, Kind, is_a
from orchestrator.journal.payloads import CreatureSaid, FileData, MessagePosted, QuestionAsked
from orchestrator.journal.store import Journal
from orchestrator.text import fold

CREATURE = "creature"
INBOX = "/creature/workspace/.home/inbox"
"""Where a creature finds the files that it was sent. Git ignores `.home`."""
SPOKEN = (Kind.MESSAGE, Kind.REVIEW, Kind.SAID, Kind.QUESTION)
MessageKind = Literal["message", "reply", "report", "question", "review"]


@dataclass(frozen=True)
class Attachment:
    """A file that went with a message."""

    name: str
    size: int
    path: Path
    """The host's copy, as it was when it was sent. An imported creature may lack it."""


@dataclass(frozen=True)
class Question:
    """Something that a creature asked its operator."""

    id: str
    at: datetime
    text: str
    choices: list[str]
    open: bool


@dataclass(frozen=True)
class Message:
    """One turn of the conversation. Its id is that of its event, such as e12."""

    id: str
    at: datetime
    sender: str
    """`operator`, `creature`, or a reviewer's account. In JSON it is `from`."""
    kind: MessageKind
    text: str
    files: list[Attachment] = field(default_factory=list)
    asks: Question | None = None
    answers: Question | None = None
    gathered: bool = False
    """Whether it is a report past the day's limit, which must not be pushed to a phone alone."""
    correction: str = ""
    """What a dream found, if it refuted something in this message."""
    place: str = ""
    """Where on the forge a reviewer wrote it."""

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "at": self.at.isoformat(),
            "from": self.sender,
            "kind": self.kind,
            "text": self.text,
            "files": [{"name": f.name, "size": f.size, "path": str(f.path)} for f in self.files],
            "asks": _question_json(self.asks),
            "answers": _question_json(self.answers),
            "gathered": self.gathered,
            "correction": self.correction,
            "place": self.place,
        }


def _question_json(question: Question | None) -> dict[str, Any] | None:
    return vars(question) | {"at": question.at.isoformat()} if question else None


def spoken_since(journal: Journal, after: int) -> list[Event]:
    # One kind is read after another, so an event that arrives meanwhile could leave a gap.
    end = journal.tail(1)[0].id
    events: list[Event] = [e for kind in SPOKEN for e in journal.since(after, kind) if e.id <= end]
    return sorted(events, key=lambda event: event.id)


def spoken_last(journal: Journal, limit: int, before: int | None = None) -> list[Event]:
    end = before or journal.tail(1)[0].id + 1
    events: list[Event] = [e for kind in SPOKEN for e in journal.tail(limit, kind, end)]
    return sorted(events, key=lambda event: event.id)[-limit:]


def as_question(event: Event[QuestionAsked], is_open: bool) -> Question:
    return Question(event.label, event.at, event.text, event.data.get("choices", []), is_open)


def as_messages(creature: CreaturePaths, journal: Journal, events: list[Event]) -> list[Message]:
    if not events:
        return []
    still_open = {question.id for question in questions.open_questions(journal)}
    marks = corrections_of_messages(journal, events[0].id)
    return [
        replace(
            _as_message(creature, journal, event, still_open), correction=marks.get(event.id, "")
        )
        for event in events
    ]


def corrections_of_messages(journal: Journal, first: int) -> dict[int, str]:
    """A correction names a tool's call, which is recorded just after the message that it sent."""
    marks = {}
    for number, words in corrections_since(journal, first).items():
        report = journal.get(number)
        if report and report.kind == Kind.ACTION:
            kind = Kind.QUESTION if report.tool == "ask" else Kind.SAID
            sent = journal.tail(1, kind, before=number)
            number = sent[0].id if sent and sent[0].wake == report.wake else 0
        marks[number] = words
    return marks


def answered_question(journal: Journal, message: Event) -> Event[QuestionAsked] | None:
    number = message.payload(MessagePosted).get("answers")
    question = journal.get(number) if number else None
    return question if question and is_a(question, QuestionAsked) else None


def _as_message(
    creature: CreaturePaths, journal: Journal, event: Event, still_open: set[int]
) -> Message:
    if is_a(event, QuestionAsked):
        asks = as_question(event, event.id in still_open)
        return Message(event.label, event.at, CREATURE, "question", event.text, asks=asks)
    if is_a(event, CreatureSaid):
        kind: MessageKind = "report" if event.data["unprompted"] else "reply"
        files = _attachments(creature, event.data["files"])
        gathered = event.data.get("gathered", False)
        return Message(event.label, event.at, CREATURE, kind, event.text, files, gathered=gathered)
    if event.kind == Kind.REVIEW:
        account = reviewers.account_of(event)
        place = reviewers.place_of(event)
        return Message(event.label, event.at, account, "review", event.text, place=place)
    posted = event.payload(MessagePosted)
    question = answered_question(journal, event)
    return Message(
        id=event.label,
        at=event.at,
        sender=posted.get("sender", inbox.OPERATOR),
        kind="message",
        text=event.text,
        files=_attachments(creature, posted.get("files", [])),
        answers=as_question(question, is_open=False) if question else None,
    )


def _attachments(creature: CreaturePaths, files: list[FileData]) -> list[Attachment]:
    return [
        Attachment(f["name"], f["size"], attachments.path_of(creature, f["id"], f["name"]))
        for f in files
    ]


def keep_files(creature: CreaturePaths, uploads: list[attachments.Upload]) -> list[FileData]:
    """Stores files, and gives what a message's event says of them."""
    kept = []
    for upload in uploads:
        id, name = attachments.store(creature, upload)
        kept.append(FileData(id=id, name=name, size=len(upload[1])))
    return kept


def places_inside(message: Event[MessagePosted]) -> list[str]:
    """Gives the path in the creature's sandbox of each file that came with a message."""
    places: list[str] = []
    for number, file in enumerate(message.data.get("files", []), 1):
        name = attachments.safe_name(file["name"])
        place = f"{INBOX}/{message.label}/{name}"
        places.append(f"{INBOX}/{message.label}/{number}/{name}" if place in places else place)
    return places


def about(event: Event) -> list[str]:
    """Tells a model what belongs to a message beside its text: its question and its files."""
    if not is_a(event, MessagePosted):
        return []
    lines = [f"(With the file {place})" for place in places_inside(event)]
    if "answers" in event.data:
        asked = fold(event.data.get("question", ""))
        lines.insert(0, f'(This answers the question e{event.data["answers"]}: "{asked}")')
    return lines
