"""Hands a message to a running orchestrator without opening the creature's records.

Importing what those need takes a new process longer than a sandbox takes to start.
"""

from datetime import datetime

from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.torpor_db import TorporDb
from orchestrator.journal import inbox
from orchestrator.journal.events import Event
from orchestrator.journal.redaction import Redactor
from orchestrator.journal.store import Journal

MESSAGE_WAITS = "A message waits for it."


def tell_quickly(creature: CreaturePaths, text: str, clock: Clock) -> Event | None:
    """As `control.tell`. Does nothing and gives None if anything is in the creature's way."""
    if not daemon.is_up(creature.home):
        return None
    with TorporDb(creature.home) as index:
        summary = index.summary(creature.name)
        if summary.due is None or summary.held_until:
            return None
        message = _post(creature, text, clock)
        # For `ls`, until the creature's turn comes and it is planned in full.
        shown: dict[str, str | datetime] = {"next_wake": message.at, "reason": MESSAGE_WAITS}
        is_sooner = summary.next_wake is None or message.at < summary.next_wake
        index.bring_forward(
            creature.name,
            message.at,
            question="",
            last_event=message.at,
            **shown if is_sooner else {},
        )
    return message


def receipt(name: str, message: Event, delay: str = "") -> str:
    return f"{name} will read that at its next turn ({message.label}). {delay}".strip()


def _post(creature: CreaturePaths, text: str, clock: Clock) -> Event:
    with Journal(creature.journal, clock) as journal:
        if creature.secrets.exists():
            from orchestrator.home.secrets import read_secrets  # It loads pydantic.

            journal.redact = Redactor({n: s.value for n, s in read_secrets(creature).items()})
        return inbox.post(journal, text)
