"""Where a creature's app keeps its files, and how other processes signal to its keeper.

This is all that a creature without an app ever loads of the feature.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from orchestrator.home.disk import is_locked, lock
from orchestrator.home.paths import CreaturePaths, Home

FOLDER = "app"
KEEPER_LOCK = "app"
"""It is held for as long as the app may have a sandbox."""
HOLD_LOCK = "app-hold"
AppState = Literal[
    "not_granted", "none", "stopped", "paused", "down", "starting", "running", "restarting",
    "blocked",
]  # fmt: skip


@dataclass(frozen=True)
class AppStatus:
    """What a creature's app is doing now, as the process that keeps it sees it."""

    state: AppState
    detail: str
    """A sentence about that state, with what to do if something is needed."""
    command: str | None = None
    started_by: Literal["operator", "creature"] | None = None
    url: str | None = None
    listening: bool = False
    """Whether the command has opened its port."""
    since: datetime | None = None
    """When it came into this state."""
    crashes: int = 0
    """How many times in a row it has ended soon after its start."""

    @property
    def trouble(self) -> str:
        """Says what is wrong, if anything is, also while a crashing app runs for a moment."""
        if self.state in ("restarting", "blocked"):
            return f"Its app is not running. {self.detail}"
        if self.crashes > 1 and not self.listening:
            return f"Its app has crashed {self.crashes} times in a row."
        return ""


def folder(creature: CreaturePaths) -> Path:
    """Gives the folder of the app's log. It exists once an app has been started."""
    return creature.root / FOLDER


def as_app(creature: CreaturePaths) -> CreaturePaths:
    """Renames a creature for its app's labels, so that no sweep takes what a keeper has."""
    return replace(creature, name=f"{creature.name}.{KEEPER_LOCK}")


def announce_change(creature: CreaturePaths) -> None:
    """Has the orchestrator look again at what should run."""
    if folder(creature).is_dir():
        file = _signal_file(creature.home)
        file.parent.mkdir(exist_ok=True)
        file.write_text(secrets.token_hex(8))


def last_announcement(home: Home) -> bytes:
    with suppress(FileNotFoundError):
        return _signal_file(home).read_bytes()
    return b""


@contextmanager
def app_held(creature: CreaturePaths) -> Iterator[None]:
    """Waits for the app to stop, and keeps it stopped during the block, so its files hold still."""
    if not (folder(creature).is_dir() or is_locked(creature.lock(KEEPER_LOCK))):
        yield
        return
    with lock(creature.lock(HOLD_LOCK)), lock(creature.lock(KEEPER_LOCK)):
        yield


def _signal_file(home: Home) -> Path:
    return home.root / ".locks" / "apps-changed"
