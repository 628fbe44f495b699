"""Gives each app that should run a keeper. Until a creature has an app, it loads none of that."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.errors import FAULTS
from orchestrator.home import app_files
from orchestrator.home.disk import is_locked
from orchestrator.home.paths import NAME, CreaturePaths, Home
from orchestrator.settings.files import creature_settings

if TYPE_CHECKING:
    from orchestrator.life.app_keeper import AppKeeper

log = logging.getLogger("torpor")
_POLL_SECONDS = 0.25
_STOP_SECONDS = 20
_RETRY_SECONDS = 30


class AppSupervisor:
    def __init__(self, home: Home, clock: Clock, only: str = "*") -> None:
        self._home = home
        self._clock = clock
        self._only = only
        self._keepers: dict[str, AppKeeper] = {}
        self._announcement: bytes | None = None
        self._waiting: set[str] = set()
        """The creatures to look at, as soon as nothing else has charge of their apps."""
        self._retry_at: dict[str, float] = {}
        """When to look again at each creature whose records could not be read."""

    def look_again(self) -> None:
        """Has the next tick look at every creature, as it must after a change of settings."""
        self._announcement = None

    def tick(self) -> None:
        announcement = app_files.last_announcement(self._home)
        if announcement != self._announcement:
            self._announcement = announcement
            folders = self._home.root.glob(f"{self._only}/{app_files.FOLDER}")
            self._waiting.update(filter(NAME.fullmatch, (path.parent.name for path in folders)))
        for name in [name for name, keeper in self._keepers.items() if not keeper.is_alive()]:
            del self._keepers[name]
            self._waiting.add(name)
        self._waiting.update(name for name, at in self._retry_at.items() if at < time.monotonic())
        for name in list(self._waiting):
            creature = self._home.place_for(name)
            if name in self._keepers:
                self._waiting.remove(name)
            elif not _is_taken(creature):
                self._waiting.remove(name)
                self._keep_if_wished(creature)

    def _keep_if_wished(self, creature: CreaturePaths) -> None:
        from orchestrator.life.app_keeper import AppKeeper, read_wish

        try:
            wish = read_wish(creature, self._clock)
        except FAULTS as error:
            if creature.name not in self._retry_at:
                log.warning("%s: its app cannot be started. %s", creature.name, error)
            self._retry_at[creature.name] = time.monotonic() + _RETRY_SECONDS
            return
        self._retry_at.pop(creature.name, None)
        if wish:
            self._keepers[creature.name] = AppKeeper(creature, self._clock, wish)
            self._keepers[creature.name].start()

    def close(self) -> None:
        """Stops every app, all at the same time."""
        for keeper in self._keepers.values():
            keeper.closing.set()
        for keeper in self._keepers.values():
            keeper.join(_STOP_SECONDS)


def _is_taken(creature: CreaturePaths) -> bool:
    locks = (app_files.HOLD_LOCK, app_files.KEEPER_LOCK)
    return any(is_locked(creature.lock(name)) for name in locks)


@contextmanager
def app_kept_meanwhile(creature: CreaturePaths, clock: Clock) -> Iterator[None]:
    """Keeps a creature's app during cycles that are run by hand, if no orchestrator does."""
    if not creature_settings(creature).app.enabled or daemon.is_up(creature.home):
        yield
        return
    supervisor = AppSupervisor(creature.home, clock, only=creature.name)
    done = threading.Event()

    def supervise() -> None:
        supervisor.tick()
        while not done.wait(_POLL_SECONDS):
            supervisor.tick()

    thread = threading.Thread(target=supervise, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        supervisor.close()
