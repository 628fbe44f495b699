"""Keeps the webhook listener running for as long as the settings ask for one."""

import logging
import socket
from contextlib import ExitStack

from orchestrator.clock import Clock
from orchestrator.home.alert_queue import WHOLE_HOME
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.settings.sections.daemon import OrchestratorSettings

log = logging.getLogger("torpor")


class WebhookListener:
    def __init__(self, home: Home, clock: Clock) -> None:
        self._home = home
        self._clock = clock
        self._serving = ExitStack()
        self._open_at: tuple[str, int] | None = None
        self._last_failure = ""

    def follow(self, settings: OrchestratorSettings) -> None:
        """Starts, moves or stops the listener. After a failure, each call tries again."""
        port = settings.webhook_port
        wanted = (settings.webhook_address, port) if port else None
        if wanted == self._open_at:
            return
        self.close()
        if wanted:
            self._open(*wanted)

    def close(self) -> None:
        self._serving.close()
        self._open_at = None

    def _open(self, address: str, port: int) -> None:
        from orchestrator.schedule.webhook_server import serving

        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            listener = socket.create_server((address, port), family=family)
        except (OSError, TypeError) as error:  # The second is for a name that cannot be encoded.
            self._report(
                f"Webhooks cannot be received at {address}:{port} ({error}). "
                "Change orchestrator.webhook_port or orchestrator.webhook_address."
            )
            return
        self._serving.enter_context(listener)
        self._serving.enter_context(serving(self._home, self._clock, listener))
        self._open_at = (address, port)
        self._last_failure = ""
        log.info("Webhooks are received at %s:%d.", address, port)

    def _report(self, failure: str) -> None:
        if failure == self._last_failure:
            return
        self._last_failure = failure
        log.warning("%s", failure)
        now = self._clock.now()
        with TorporDb(self._home) as index:
            index.outbox.add(WHOLE_HOME, "webhooks cannot be received", now.date(), failure, now)
