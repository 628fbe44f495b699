"""Makes a creature aside and moves it into place, so that it is whole or absent.

Spawn, fork and import differ only in what they put in the draft.
"""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import tomlkit

from orchestrator.clock import Clock
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.errors import TorporError
from orchestrator.home.disk import lock, write_file
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.host import Records
from orchestrator.memory.pool import Pools
from orchestrator.sandbox.protocol import Sandbox
from orchestrator.sandbox.workspaces import make_workspace, remove_workspace
from orchestrator.schedule.plan import replan
from orchestrator.settings.schema import FORMAT, SandboxSettings

_HOME_HEADER = "# Settings for every creature here. Each creature.toml overrides them.\n"
_HEADER = "# This creature's settings. They override ../torpor.toml, from its next wake on.\n"


@dataclass(frozen=True)
class DraftPlace:
    """Where one kind of draft is made. The next of its kind removes what a killed one left."""

    folder: str
    lock: str
    busy: str | None = None
    """The error for a second draft of this kind. Without one, the second waits."""
    name_suffix: str = ""


SPAWN = DraftPlace(".newborn", "spawn")
FORK = DraftPlace(".forked", "fork")
# Under another name, so that nothing in the home takes it for an earlier bearer of its own.
IMPORT = DraftPlace(".imported", "import", "Another import is under way in this home.", ".import")


@contextmanager
def drafted(
    creature: CreaturePaths,
    place: DraftPlace,
    sandbox: Sandbox,
    limits: SandboxSettings,
    clock: Clock,
    *,
    paused: bool,
) -> Iterator[CreaturePaths]:
    """Gives a folder with an empty workspace. It becomes the creature, unless the block raises."""
    home = creature.home
    draft = replace(creature, name=creature.name + place.name_suffix, root=home.root / place.folder)
    with lock(home.root / ".locks" / place.lock, busy=place.busy):
        require_free(creature)
        discard(draft, sandbox, limits)
        try:
            draft.root.mkdir(mode=0o700)
            make_workspace(sandbox, draft)
            yield draft
            shutil.rmtree(draft.cache, ignore_errors=True)
            with lock(home.root / ".locks" / "birth"):
                require_free(creature)
                clear_name(creature, clock, paused)
                draft.root.rename(creature.root)
        finally:
            discard(draft, sandbox, limits)
    ensure_home_settings(home)
    with Records(creature, clock) as records:
        replan(records)


def require_free(creature: CreaturePaths, cure: str = "Choose another name.") -> None:
    if creature.settings.exists():
        raise TorporError(f"There is a creature named {creature.name} already. {cure}")
    if creature.root.exists():
        raise TorporError(f"{creature.root} exists and is no creature. {cure}")


def write_settings(creature: CreaturePaths, values: Mapping[str, Any]) -> None:
    write_file(creature.settings, (_HEADER + tomlkit.dumps(values)).encode())


def ensure_home_settings(home: Home) -> None:
    if not home.settings.exists():
        write_file(home.settings, f"{_HOME_HEADER}format = {FORMAT}\n".encode())


def clear_name(creature: CreaturePaths, clock: Clock, paused: bool) -> None:
    """Parts a new creature from what an earlier one of its name left in the home."""
    Pools(creature.home, clock).disown(creature.name)
    with TorporDb(creature.home) as index:
        index.forget(creature.name)
        index.update(creature.name, paused=paused)


def discard(draft: CreaturePaths, sandbox: Sandbox, limits: SandboxSettings) -> None:
    if draft.root.exists():
        ThrowawayCreatures(draft, sandbox, Clock()).clear(limits)
        remove_workspace(sandbox, draft, limits)
        shutil.rmtree(draft.root)
