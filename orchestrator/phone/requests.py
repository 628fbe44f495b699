"""Tells a command from a decision from a message, and finds the creature that a message is for."""

import re
from dataclasses import replace

from orchestrator.errors import TorporError
from orchestrator.home.attachments import MOST_BYTES, MOST_MB, Upload
from orchestrator.messengers.connection import Topic
from orchestrator.messengers.protocol import Block, Incoming, RemoteFile, TooLarge
from orchestrator.phone import commands, deciding
from orchestrator.phone.link import Link
from orchestrator.phone.outcome import Outcome, saying, why_no_answer
from orchestrator.text import brief

_ADDRESS = re.compile(r"@([\w-]+)(?:[:,]|\s|$)|([\w-]+)(?::(?!//)|,\s|$)")


def carry_out(link: Link, item: Incoming) -> Outcome:
    if item.problem:
        return saying(item.problem)
    topic = _topic_of(link, item.reply_to)
    if item.press:
        return deciding.press(link, item, item.press, topic)
    text = item.text.strip()
    about = topic.creature if topic else ""
    if item.is_forwarded:  # Somebody else wrote it, so it neither commands nor addresses.
        return _tell(link, item, commands.present_creature(link), f"Forwarded:\n{text}")
    command = None if item.file else commands.parse(link, text, is_reply=bool(item.reply_to))
    if command:
        return commands.run(link, command, about)
    if topic and topic.decision and not item.file:
        decided = deciding.reply(link, item, topic)
        if decided:
            return decided
    # In a reply, a lone name is more likely an answer than a change of subject.
    named, rest = ("", text) if about and text.isalnum() else _addressed(link, text)
    if item.reply_to and topic is None and not named:
        raise TorporError(f"Torpor no longer knows that message. {commands.how_to_name(link)}")
    name = named or about or commands.present_creature(link)
    if not (rest or item.file):
        return replace(saying(f"You are talking to {name}.", name), talking_to=name)
    question = deciding.open_question(link, topic) if topic and name == about else None
    return _tell(link, item, name, rest, question, is_addressed=bool(named or about))


def _topic_of(link: Link, message: str) -> Topic | None:
    if not message:
        return None
    known = link.read().topics.get(message)
    if known:
        return known
    with link.sending:
        return link.read().topics.get(message)


def _addressed(link: Link, text: str) -> tuple[str, str]:
    """Splits `moth: text`, `moth, text` and `@moth text` into the name and the text."""
    found = _ADDRESS.match(text)
    if not found:
        return "", text
    name = (found[1] or found[2]).lower()
    if name in link.home.names():
        return name, text[found.end() :].strip()
    if found[1]:
        unknown = f"There is no creature named {brief(name, 40)}."
        raise TorporError(f"{unknown} {commands.how_to_name(link)}")
    return "", text


def _tell(
    link: Link,
    item: Incoming,
    name: str,
    text: str,
    question: str | None = None,
    *,
    is_addressed: bool = False,
) -> Outcome:
    """Says nothing back, unless the operator might wait in vain or expect another creature."""
    connection = link.read()
    creature = link.home.creature(name)
    files = [_download(link, item.file)] if item.file else []
    key = f"{link.service} {connection.bot} {item.key}"
    creature.tell(text, files=files, answers=question, key=key)
    answer = why_no_answer(creature, link.prefix)
    if not (answer or is_addressed) and connection.sent.last_speaker not in ("", name):
        answer = [Block(f"That went to {name}, whom you last wrote to.")]
    return Outcome(answer, Topic(creature=name), talking_to=name)


def _download(link: Link, file: RemoteFile) -> Upload:
    too_large = TorporError(
        f"{brief(file.name, 100)} is over the limit of {MOST_MB} MB, so the message was not "
        "passed on. Use `torpor cp` for it."
    )
    if file.size > MOST_BYTES:
        raise too_large
    try:
        return file.name, link.messenger.download(file, MOST_BYTES)
    except TooLarge:
        raise too_large from None
