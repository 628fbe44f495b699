"""Destroying a creature. Its workspace is emptied from inside a sandbox, like all work on it."""

import shutil

from orchestrator.clock import Clock
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.home.app_files import app_held, as_app
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.torpor_db import TorporDb
from orchestrator.life.run_lock import run_lock
from orchestrator.mcp_client.server_sandbox import Place, remove_homes
from orchestrator.sandbox import layout
from orchestrator.sandbox.protocol import Progress
from orchestrator.sandbox.workspaces import remove_workspace
from orchestrator.settings.files import creature_settings


def destroy(creature: CreaturePaths, progress: Progress) -> None:
    with run_lock(creature, progress) as sandbox, app_held(creature):
        sandbox.remove(layout.labels(as_app(creature)))
        limits = creature_settings(creature).sandbox
        ThrowawayCreatures(creature, sandbox, Clock()).clear(limits)
        remove_homes(Place(sandbox, creature, limits))
        remove_workspace(sandbox, creature, limits)
        # Moved aside first, so that an interruption leaves no half of a creature.
        remains = creature.home.root / f".destroyed-{creature.name}"
        shutil.rmtree(remains, ignore_errors=True)
        creature.root.rename(remains)
        shutil.rmtree(remains)  # Before the index is written, which a full disk would prevent.
        with TorporDb(creature.home) as index:
            index.forget(creature.name)
