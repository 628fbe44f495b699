"""Which of a creature's questions are open, and which of them a message answers."""

import heapq
from string import ascii_lowercase

from orchestrator.journal.events import Event, is_a
from orchestrator.journal.payloads import MessagePosted, QuestionAsked, QuestionClosed
from orchestrator.journal.store import Journal

MOST_OPEN = 10
MOST_CHOICES = 8
Asked = Event[QuestionAsked]


def open_questions(journal: Journal) -> list[Asked]:
    """Gives the open questions, oldest first. A fork leaves its parent's with the parent."""
    latest = journal.last_own(QuestionAsked)
    if latest is None:
        return []
    if "choices" not in latest.data:  # It was asked when any message closed a question.
        message = journal.last(MessagePosted)
        if message and message.id > latest.id:
            return []
    earlier = filter(None, map(journal.get, latest.data.get("also_open", [])))
    still_open = {event.id: event for event in earlier if is_a(event, QuestionAsked)}
    still_open[latest.id] = latest
    oldest = min(still_open)
    answers = ((m.id, m.data.get("answers")) for m in journal.since(oldest, MessagePosted))
    closings = ((c.id, c.data["question"]) for c in journal.since(oldest, QuestionClosed))
    for _, number in heapq.merge(answers, closings):
        still_open.pop(number or 0, None)
        if not still_open:
            break
    return list(still_open.values())


def lettered(choices: list[str]) -> list[str]:
    return [f"({letter}) {text}" for letter, text in zip(ascii_lowercase, choices, strict=False)]


def chosen(question: Asked, text: str) -> str | None:
    """Gives the choice that a text names, by its words or by its letter."""
    choices = question.data.get("choices", [])
    by_letter = dict(zip(ascii_lowercase, choices, strict=False))
    by_words = {_bare(choice): choice for choice in choices}
    return by_words.get(_bare(text)) or by_letter.get(_bare(text))


def plainly_answered(questions: list[Asked], text: str, spoken_last: int) -> Asked | None:
    """Gives the one question that a message answers, where there can be no doubt of it.

    `spoken_last` is the latest event of the conversation, which a bare yes or no refers to.
    """
    word = _bare(text)
    fitting = [
        question
        for question in questions
        if chosen(question, text)
        or (len(word) == 1 and f"({word})" in question.text.casefold())
        or (word in ("yes", "no") and question.id == spoken_last and len(questions) == 1)
    ]
    return fitting[0] if len(fitting) == 1 else None


def _bare(text: str) -> str:
    return text.strip().casefold().strip("().!")
