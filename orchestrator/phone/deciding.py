"""Decides from a phone, by a button or a reply, on exactly the decision that its message showed."""

import re

from orchestrator.decisions.decision import Choice, Decision, StaleDecision
from orchestrator.errors import TorporError
from orchestrator.messengers.connection import Topic
from orchestrator.messengers.protocol import Block, Incoming, Press
from orchestrator.phone.link import Link
from orchestrator.phone.outcome import Outcome, saying, why_no_answer

_TOO_LATE = (
    "That no longer waits as it was shown: it has been decided, or has changed. Nothing was done."
)


def press(link: Link, item: Incoming, pressed: Press, topic: Topic | None) -> Outcome:
    if not (topic or pressed.decision):
        raise TorporError(f"Torpor no longer knows that message. Try {link.prefix}waiting.")
    topic = topic or Topic()
    id = pressed.decision or topic.decision
    if not id:
        return Outcome()  # It is a reaction to an ordinary message.
    decision = _waiting(link, id)
    if decision is None:
        return _too_late(link, item)
    _require_whole(topic)
    if pressed.index >= len(decision.choices):
        raise _no_such_choice(decision)
    return _decide(link, item, decision, decision.choices[pressed.index], "")


def reply(link: Link, item: Incoming, topic: Topic) -> Outcome | None:
    """Gives None for a late answer to a question, which is then an ordinary message."""
    text = item.text.strip()
    decision = _waiting(link, topic.decision)
    if decision is None:
        is_message = topic.is_question and not _was_under_way(link, item)
        return None if is_message else _too_late(link, item)
    if topic.choice:
        return _decide(link, item, decision, decision.choice(topic.choice), text)
    if decision.free_text:
        choice = _named_alone(decision, text)
        return _decide(link, item, decision, choice, "" if choice else text)
    _require_whole(topic)
    return _decide(link, item, decision, *_choice_and_reason(decision, text))


def open_question(link: Link, topic: Topic) -> str | None:
    """Gives the id of the question that a reply with a file answers."""
    decision = _waiting(link, topic.decision) if topic.decision else None
    return decision.subjects[0] if decision and decision.kind == "question" else None


def _waiting(link: Link, id: str) -> Decision | None:
    try:
        return link.home.decision(id)
    except StaleDecision:
        return None


def _require_whole(topic: Topic) -> None:
    if topic.is_partial:
        raise TorporError("That message is only a part. Answer the last, which has the choices.")


def _named_alone(decision: Decision, text: str) -> Choice | None:
    """What could be the answer to a question, such as a number, is never taken to dismiss it."""
    choices = decision.answers if decision.free_text else decision.choices
    by_label = {choice.label.casefold(): choice for choice in choices}
    by_number = {str(number): choice for number, choice in enumerate(choices, 1)}
    return by_label.get(text.casefold()) or by_number.get(text) or decision.choice(text)


def _choice_and_reason(decision: Decision, text: str) -> tuple[Choice, str]:
    alone = _named_alone(decision, text)
    if alone:
        return alone, ""
    for choice in decision.choices:
        words = f"{re.escape(choice.label)}|{re.escape(choice.key)}"
        # Only a colon sets off a reason, or "approve it later" would approve.
        found = re.match(rf"(?:{words})(?:\s*:\s*|[.!]$)", text, re.IGNORECASE)
        if found:
            return choice, text[found.end() :]
    raise _no_such_choice(decision)


def _no_such_choice(decision: Decision) -> TorporError:
    labels = ", ".join(choice.label for choice in decision.choices)
    if decision.free_text:
        return TorporError("That is none of its choices. Reply with your answer.")
    return TorporError(f"Choose from: {labels}. Put a colon before any reason.")


def _decide(
    link: Link, item: Incoming, decision: Decision, choice: Choice | None, text: str
) -> Outcome:
    name = decision.creature
    if choice and choice.text == "required" and not text:
        topic = Topic(creature=name, decision=decision.id, choice=choice.key)
        ask = Block(f"{decision.title}\n{choice.label}: reply to this message with your reason.")
        return Outcome([ask], topic)
    with link.changing() as connection:
        connection.received.deciding = item.key
    try:
        result = link.home.decide(decision.id, choice.key if choice else "", text=text)
    except StaleDecision:
        return saying(_TOO_LATE)
    if choice and choice not in decision.answers:
        # What follows from it may name a cause in a creature's words.
        answer = [Block(decision.title), Block(result.message, "quote")]
        return Outcome([*answer, Block(result.output, "code")], Topic(creature=name))
    answer = why_no_answer(link.home.creature(name), link.prefix)
    if choice:  # The buttons go away, and leave no sign of which it was.
        answer = [Block(f"You answered {name}:"), Block(choice.label, "quote"), *answer]
    return Outcome(answer, Topic(creature=name), talking_to=name)


def _was_under_way(link: Link, item: Incoming) -> bool:
    """Says whether Torpor was killed while it carried out this very message."""
    return link.read().received.deciding == item.key


def _too_late(link: Link, item: Incoming) -> Outcome:
    return saying("That has been decided." if _was_under_way(link, item) else _TOO_LATE)
