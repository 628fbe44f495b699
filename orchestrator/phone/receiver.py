"""Polls a messenger, and has each thing that the operator sent carried out once."""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from orchestrator.errors import FAULTS, TorporError
from orchestrator.messengers import pairing
from orchestrator.messengers.connection import SERVICES, ConnectionFile, Disconnected, Notice, Topic
from orchestrator.messengers.protocol import Block, Incoming, Unavailable
from orchestrator.phone.link import Link
from orchestrator.phone.outcome import Outcome
from orchestrator.phone.requests import carry_out
from orchestrator.redaction.registered_secrets import Redactor
from orchestrator.text import storable

log = logging.getLogger("torpor")
POLL_SECONDS = 25
_MOST_TRIES = 5
"""After so many, the operator is told, and what they sent next is no longer held up."""


class Receiver:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._tries: Counter[str] = Counter()

    def receive(self) -> None:
        """Polls once. The service learns that a batch has arrived only when all of it is done."""
        link = self._link
        connection = link.read()
        if not connection.paired_at:
            if pairing.has_expired(connection, link.home.clock.now()):
                link.closing.wait(POLL_SECONDS)
            else:
                pairing.listen_for_code(link.file, link.id, link.messenger, link.home.clock)
            return
        batch = link.messenger.poll(connection.received.cursor, POLL_SECONDS)
        for item in batch.items:
            with link.acting:
                if link.closing.is_set():
                    return
                self._take(item)
        if link.closing.is_set():
            return
        with link.changing() as connection:
            connection.received.finish_batch(batch.cursor)
        link.messenger.confirm()

    def _take(self, item: Incoming) -> None:
        link = self._link
        connection = link.read()
        if item.key in connection.received.keys:
            return
        if (item.sender, item.chat) != (connection.operator, connection.chat):
            pairing.log_ignored(link.service, item)
            return
        if item.press:
            with suppress(TorporError):
                link.messenger.acknowledge(item.press)
        outcome = self._outcome_of(replace(item, text=self._without_tokens(storable(item.text))))
        with link.changing() as connection:
            connection.received.keys.append(item.key)
            if outcome.talking_to:
                connection.received.talking_to = outcome.talking_to
                connection.sent.last_speaker = outcome.talking_to
                if not item.press:
                    connection.remember(item.message, Topic(creature=outcome.talking_to))
            if outcome.shows_waiting:
                connection.sent.round += 1
                connection.sent.decisions = {}
            if outcome.answer:
                notice = Notice(key=item.key, blocks=outcome.answer, topic=outcome.topic)
                connection.notices.append(notice)
        link.has_news.set()
        if outcome.talking_to and not item.press:
            with suppress(TorporError):
                link.messenger.mark_read(item.chat, item.message)

    def _outcome_of(self, item: Incoming) -> Outcome:
        """Raises if it is worth another try."""
        try:
            return carry_out(self._link, item)
        except Disconnected:
            raise
        except Exception as error:
            is_passing = isinstance(error, Unavailable) or not isinstance(error, TorporError)
            if is_passing:
                self._tries[item.key] += 1
                if self._tries[item.key] < _MOST_TRIES:
                    raise
            why = str(error) if isinstance(error, FAULTS) else "The orchestrator's log says why."
            return Outcome([Block("That was not done."), Block(why, "quote")])

    def _without_tokens(self, text: str) -> str:
        """A token that is pasted into the chat by mistake must not reach a journal."""
        tokens = {}
        for service in SERVICES:
            with suppress(TorporError):
                connection = ConnectionFile(self._link.home.paths, service).read()
                if connection:
                    tokens[service] = connection.token
        return Redactor(tokens)(text)
