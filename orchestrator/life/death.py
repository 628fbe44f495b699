"""Destroying a creature. Its workspace is emptied from inside a sandbox, like all work on it."""

import shutil

from orchestrator.clock import Clock
from orchestrator.creator.stand_in import Stage
from orchestrator.home.index import Index
from orchestrator.home.paths import Creature
from orchestrator.home.settings_files import creature_settings
from orchestrator.life.custody import custody
from orchestrator.sandbox.protocol import Progress
from orchestrator.sandbox.workspaces import remove_workspace


def destroy(creature: Creature, progress: Progress) -> None:
    with custody(creature, progress) as sandbox:
        limits = creature_settings(creature).sandbox
        Stage(creature, sandbox, Clock()).clear(limits)
        remove_workspace(sandbox, creature, limits)
        # Moved aside first, so that an interruption leaves no half of a creature.
        remains = creature.home.root / f".destroyed-{creature.name}"
        shutil.rmtree(remains, ignore_errors=True)
        creature.root.rename(remains)
        shutil.rmtree(remains)  # Before the index is written, which a full disk would prevent.
        with Index(creature.home) as index:
            index.forget(creature.name)
