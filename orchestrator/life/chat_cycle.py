"""Runs a cycle beside a chat, for a creature that no orchestrator would wake."""

import threading
from collections.abc import Callable

from orchestrator import alerts
from orchestrator.clock import Clock, Stopped
from orchestrator.home.disk import Busy
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import Host, Records
from orchestrator.journal.inbox import MESSAGE_ARRIVED
from orchestrator.life.app_supervisor import app_kept_meanwhile
from orchestrator.life.cycle import cycle
from orchestrator.life.run_lock import run_lock
from orchestrator.model.endpoint import Endpoint
from orchestrator.sandbox.protocol import Progress


class ChatCycle(threading.Thread):
    def __init__(
        self,
        creature: CreaturePaths,
        endpoint: Endpoint,
        clock: Clock,
        progress: Progress,
        may_linger: Callable[[], bool],
    ) -> None:
        super().__init__(daemon=True)
        self.cut_short = threading.Event()
        self.ended = threading.Event()
        self.failure: Exception | None = None
        self._creature = creature
        self._endpoint = endpoint
        self._clock = clock
        self._progress = progress
        self._may_linger = may_linger

    def run(self) -> None:
        try:
            self._cycle()
        except (Busy, Stopped):  # Whoever has taken charge of it will deliver the message.
            pass
        except Exception as failure:
            self.failure = failure
        finally:
            self.ended.set()

    def _cycle(self) -> None:
        creature = self._creature
        with (
            run_lock(creature, self._progress) as sandbox,
            app_kept_meanwhile(creature, self._clock),
            Records(creature, self._clock) as records,
        ):
            host = Host(records, sandbox, self._endpoint, self.cut_short, pausable=True)
            host.may_linger = self._may_linger
            try:
                cycle(host, MESSAGE_ARRIVED)
            finally:
                alerts.send(creature.home, self._clock, self._progress)
