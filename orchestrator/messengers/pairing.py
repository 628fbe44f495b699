"""Finds out who the operator is: whoever first sends the one-time code in a private chat."""

import hmac
import logging
import re
import secrets
import time
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.messengers.connection import Connection, ConnectionFile
from orchestrator.messengers.protocol import TORPOR, Block, Incoming, Messenger, Post
from orchestrator.messengers.telegram import Telegram
from orchestrator.text import brief

log = logging.getLogger("torpor")
CODE_MINUTES = 15
COMMANDS = {
    "status": "How the creatures are, or one of them",
    "waiting": "Show again what waits for your decision",
    "stop": "End a creature's wake now",
    "pause": "Keep a creature asleep",
    "resume": "Let a creature go on",
    "help": "How to talk to a creature",
}
_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
"""It has no two characters that look alike."""
_POLL_SECONDS = 5


def issue_code(connection: Connection, now: datetime) -> None:
    halves = ("".join(secrets.choice(_ALPHABET) for _ in range(5)) for _ in range(2))
    connection.code = "-".join(halves)
    connection.code_expires = now + timedelta(minutes=CODE_MINUTES)


def has_expired(connection: Connection, now: datetime) -> bool:
    return connection.code_expires is not None and now >= connection.code_expires


def listen_for_code(file: ConnectionFile, id: str, messenger: Messenger, clock: Clock) -> None:
    """Polls once, and pairs if the code has come. The caller holds the polling lock."""
    batch = messenger.poll(file.current(id).received.cursor, _POLL_SECONDS)
    with file.changing(id) as connection:
        for number, item in enumerate(batch.items, 1):
            if _is_the_code(item, connection, clock.now()):
                # The batch stays unconfirmed, since what follows the code is the operator's.
                connection.received.keys = [earlier.key for earlier in batch.items[:number]]
                _pair(connection, item, clock.now())
                break
            log_ignored(file.service, item)
        else:
            connection.received.cursor = batch.cursor
            messenger.confirm()
            return
    log.info("%s is paired with the account %s.", file.service.title(), connection.operator)
    _welcome(connection, messenger)


def log_ignored(service: str, item: Incoming) -> None:
    """Logs a sender at most once a minute, so that nobody can push the rest out of the log."""
    _log_once(service, item.sender, item.chat, int(time.monotonic() // 60))


@lru_cache(maxsize=1000)
def _log_once(service: str, sender: str, chat: str, _minute: int) -> None:
    log.warning(
        "%s: ignored the account %s in the chat %s, which is not the paired one.",
        service.title(),
        brief(sender, 100),
        brief(chat, 100),
    )


def _is_the_code(item: Incoming, connection: Connection, now: datetime) -> bool:
    if not connection.code or has_expired(connection, now) or not item.is_private:
        return False
    if connection.operator not in ("", item.sender) or connection.chat not in ("", item.chat):
        return False
    typed = re.sub(r"[^A-Z0-9]", "", item.text.removeprefix("/start").upper())
    return hmac.compare_digest(typed, connection.code.replace("-", ""))


def _pair(connection: Connection, item: Incoming, now: datetime) -> None:
    connection.operator = item.sender
    connection.chat = item.chat
    connection.paired_at = now
    connection.code = ""
    connection.code_expires = None


def _welcome(connection: Connection, messenger: Messenger) -> None:
    text = (
        "Paired. Write here to talk to a creature. "
        f"{messenger.command_prefix}help says what else you can do."
    )
    with suppress(TorporError):  # The pairing stands without it.
        messenger.send(connection.chat, f"welcome {connection.id}", Post(TORPOR, (Block(text),)))
        if isinstance(messenger, Telegram):
            messenger.set_menu(connection.chat, COMMANDS)
