"""The trigger that a request to the webhook listener fires."""

import hashlib
import hmac
import secrets
import socket
from dataclasses import dataclass
from datetime import UTC, datetime

from orchestrator.home.future_dates import unless_ahead
from orchestrator.host import Records
from orchestrator.journal.payloads import WakeStarted
from orchestrator.settings.schema import Settings
from orchestrator.waking.triggers.state import State
from orchestrator.waking.triggers.trigger import Trigger


def new_token() -> str:
    return secrets.token_hex(24)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Webhook(Trigger):
    """Its target is the hash of its token, which is itself stored nowhere."""

    kind = "webhook"

    @classmethod
    def parse_target(cls, records: Records, given: str) -> str:
        return _digest(given)

    def opens_to(self, token: str) -> bool:
        return hmac.compare_digest(_digest(token).encode(), self.target.encode())

    def describe(self, settings: Settings) -> str:
        return "when its webhook is called"

    def shown_target(self) -> str:
        return ""

    def wake_time(self, records: Records, state: State) -> datetime | None:
        """Gives the end of its rest, if a call came during that rest and is still unread."""
        started = records.journal.last(WakeStarted)
        for event in self.waiting(records):
            at = datetime.fromtimestamp(event.data["trigger"]["wakes_at"], UTC)
            if started and at > started.at and not event.data["rouses"]:
                return unless_ahead(event.at, at, records.clock.now())
        return None


def webhook_url(records: Records, token: str) -> str:
    """Gives the address of a webhook. While there is no listener, its port reads PORT."""
    listener = records.settings.orchestrator
    host = listener.webhook_address
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    elif ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{listener.webhook_port or 'PORT'}/hooks/{records.name}/{token}"
