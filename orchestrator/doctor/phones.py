"""Checks a home's connections to a phone."""

import secrets
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial

from orchestrator.doctor.findings import Finding, run_check
from orchestrator.errors import CheckWarning, TorporError
from orchestrator.home.paths import Home
from orchestrator.messengers.bots import open_messenger
from orchestrator.messengers.connection import SERVICES, ConnectionFile
from orchestrator.messengers.protocol import TORPOR, Block, Post


def check_phones(home: Home, test: bool) -> Iterator[Finding]:
    for service in SERVICES:
        file = ConnectionFile(home, service)
        if file.path.exists():
            yield run_check(service, partial(_check, file, test))


def has_a_phone(home: Home) -> bool:
    for service in SERVICES:
        with suppress(TorporError):
            connection = ConnectionFile(home, service).read()
            if connection and connection.paired_at:
                return True
    return False


def _check(file: ConnectionFile, test: bool) -> str:
    connection = file.read()
    if not (connection and connection.paired_at):
        raise CheckWarning(f"No account is paired yet. Run: torpor connect {file.service}")
    paired = f"{connection.bot_name} is paired with {connection.operator}"
    if test:
        with closing(open_messenger(file.service, connection)) as messenger:
            post = Post(f"{TORPOR}: a test", (Block("Alerts reach you."),))
            messenger.send(connection.chat, secrets.token_hex(), post)
    if connection.trouble:
        raise CheckWarning(next(iter(connection.trouble.values())))
    return f"{paired}, and a test was sent" if test else f"{paired}; --alert sends a test"
