"""Tells a waking model what was said lately, and which of its questions are open."""

from datetime import timedelta

from orchestrator.host import Records
from orchestrator.journal import inbox, questions, thread
from orchestrator.journal.events import Event, Kind, is_a
from orchestrator.journal.payloads import CreatureSaid, MessagePosted, QuestionAsked
from orchestrator.text import brief, clip, indent

HOW_TO_ANSWER = (
    "Your operator is waiting for an answer. Give it with `reply` once you have it. A turn of "
    "plain text is sent as your answer too, and then you wait a little for their next message."
)
_TURNS = 12
_WIDTH = 600
_LATEST_WIDTH = 3000
"""A follow-up most often refers to the last long thing that the creature said."""
_ROOM = 6000
_ROOM_WHEN_ALONE = 1500
_STALE = timedelta(days=3)


def recent_talk(records: Records, delivered: int, most_characters: int) -> str:
    """Leaves out the messages after `delivered`, which the model is about to get whole.

    When none is waiting, it gives less and only what is fresh, since every wake pays for it.
    """
    journal = records.journal
    is_addressed = any(journal.since(delivered, MessagePosted))
    room = min(_ROOM if is_addressed else _ROOM_WHEN_ALONE, most_characters)
    width = _LATEST_WIDTH if is_addressed else _WIDTH
    turns: list[str] = []
    for event in reversed(thread.spoken_last(journal, _TURNS)):
        if event.kind == Kind.REVIEW or (is_a(event, MessagePosted) and event.id > delivered):
            continue
        turn = _turn(records, event, width)
        room -= len(turn)
        if room < 0 or (not is_addressed and records.clock.now() - event.at > _STALE):
            break
        turns.insert(0, turn)
        if is_a(event, CreatureSaid):
            width = _WIDTH
    parts = ["Your recent conversation with your operator:", *turns] if turns else []
    return "\n".join([*parts, _open_questions(records)]).strip()


def _open_questions(records: Records) -> str:
    lines = []
    for question in questions.open_questions(records.journal):
        choices = questions.lettered(question.data.get("choices", []))
        lines.append(f"- {question.label}: {' '.join([brief(question.text, 300), *choices])}")
    if not lines:
        return ""
    return "\n".join(["\nYour open questions (close any that is settled):", *lines])


def _turn(records: Records, event: Event, width: int) -> str:
    text = clip(event.text, width)
    notes = []
    if is_a(event, MessagePosted):
        who = "Your operator" if inbox.is_the_operators(event) else brief(event.data["sender"], 60)
        notes = thread.about(event)
    elif is_a(event, QuestionAsked):
        who = "You asked"
        text = "\n".join([text, *questions.lettered(event.data.get("choices", []))])
    else:
        who = "You"
        notes = [f"(With the file {f['name']})" for f in event.payload(CreatureSaid)["files"]]
    heading = f"[{event.label}] {who}, {records.settings.stamp(event.at)}:"
    return "\n".join([heading, indent(text, "> "), *notes])
