"""Sends a phone what is due, one message at a time, and stores each step before the next."""

import logging
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from orchestrator.errors import TorporError
from orchestrator.messengers.connection import Connection, Notice, Topic
from orchestrator.messengers.protocol import Block, Post, Rejected, TooLarge, Unavailable, Upload
from orchestrator.phone import layout
from orchestrator.phone.link import Link
from orchestrator.phone.outbox import Letter, Outbox

log = logging.getLogger("torpor")
REPEAT = " (again, in case it did not arrive)"
_BURST = 5
"""So many messages may go at once, before the service's pace is kept to."""


class Sender:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._outbox = Outbox(link)
        self._sent_at: deque[float] = deque(maxlen=_BURST)
        self.seconds_to_look = 0.0
        """How long it last took to find out what was due."""

    def send_all(self) -> None:
        """Torpor's answers go first, so that no backlog keeps the operator waiting."""
        connection = self._link.read()
        if not connection.paired_at:
            return
        self._send_notices()
        start = time.monotonic()
        letters = self._outbox.due()
        self.seconds_to_look = time.monotonic() - start
        for letter in letters:
            self._send_notices()
            self._send_letter(letter)
        self._outbox.all_sent()
        self._send_notices()
        while self._outbox.settled:
            with suppress(TorporError):  # A button that stays only says that it is too late.
                self._link.messenger.remove_buttons(connection.chat, self._outbox.settled.pop())

    def _send_notices(self) -> None:
        for notice in self._link.read().notices:
            key = f"notice {notice.key}"
            parts = layout.notice_parts(notice.blocks, wants_reply=bool(notice.topic.choice))
            try:
                self._send_parts(key, parts, notice.topic)
            except Rejected as error:
                log.warning("An answer to a phone was refused. %s", error)
            with self._link.changing() as connection:
                connection.notices.remove(notice)
                connection.sent.parts.pop(key, None)

    def _send_letter(self, letter: Letter) -> None:
        refusal = None
        try:
            buttons = self._send_parts(letter.key, letter.parts(), letter.topic)
        except Rejected as error:  # It would hold up all that follows, for ever.
            log.warning("The %s was refused. %s", letter.key, error)
            buttons = ""
            refusal = _refusal(letter.key, letter.where_else, error, letter.topic)
        with self._link.changing() as connection:
            letter.mark_sent(connection.sent, buttons)
            connection.sent.parts.pop(letter.key, None)
            connection.notices += filter(None, [refusal])

    def _send_parts(self, key: str, parts: Iterable[layout.Part], topic: Topic) -> str:
        """Goes on after the parts that have gone. Gives the id of the one with buttons, if any."""
        done = self._link.read().sent.parts.get(key, 0)
        buttons = ""
        for number, part in enumerate(parts, 1):
            if number <= done:
                continue
            try:
                message = self._send(key, number, part, topic)
            except TooLarge as error:
                if topic.decision or not isinstance(part, Upload):
                    raise
                # The files after it may still fit.
                where_else = f"torpor messages {topic.creature}"
                with self._link.changing() as connection:
                    connection.sent.parts[key] = number
                    connection.notices.append(_refusal(f"{key} {number}", where_else, error, topic))
                continue
            if isinstance(part, Post) and part.buttons:
                buttons = message
        return buttons

    def _send(self, key: str, number: int, part: layout.Part, topic: Topic) -> str:
        link = self._link
        part_key = f"{key} {number}"
        self._keep_pace()
        with link.changing() as connection:
            was_in_doubt = part_key in connection.sent.in_doubt
            if not (was_in_doubt or link.messenger.drops_repeats):
                connection.sent.in_doubt.append(part_key)
        if was_in_doubt:
            part = replace(part, heading=part.heading + REPEAT)
        with link.sending:
            try:
                message = link.messenger.send(connection.chat, part_key, part)
            except (Rejected, Unavailable) as error:
                if isinstance(error, Rejected) or not (error.is_unsure or was_in_doubt):
                    with link.changing() as connection:
                        _end_doubt(connection, part_key)
                raise
            with link.changing() as connection:
                _end_doubt(connection, part_key)
                connection.sent.parts[key] = number
                connection.remember(message, _topic_of(part, topic))
                if topic.creature:
                    connection.sent.last_speaker = topic.creature
        return message

    def _keep_pace(self) -> None:
        if len(self._sent_at) == _BURST:
            allowed_at = self._sent_at[0] + _BURST * self._link.messenger.seconds_per_message
            time.sleep(max(0, allowed_at - time.monotonic()))
        self._sent_at.append(time.monotonic())


def _topic_of(part: layout.Part, topic: Topic) -> Topic:
    """Only the last part of a decision can decide it, since only then has all of it arrived."""
    is_last = isinstance(part, Post) and bool(part.decision or topic.choice)
    return topic.model_copy(update={"is_partial": bool(topic.decision) and not is_last})


def _end_doubt(connection: Connection, part_key: str) -> None:
    connection.sent.in_doubt = [key for key in connection.sent.in_doubt if key != part_key]


def _refusal(key: str, where_else: str, error: Rejected, topic: Topic) -> Notice:
    what = "A file is too large to be sent" if isinstance(error, TooLarge) else "Something failed"
    blocks = [Block(f"{what} here. To see it, run: {where_else}"), Block(str(error), "quote")]
    return Notice(key=f"refused {key}", blocks=blocks, topic=Topic(creature=topic.creature))
