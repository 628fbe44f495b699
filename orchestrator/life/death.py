"""Destroying a creature. Its workspace is emptied from inside a sandbox, like all work on it."""

import shutil

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.home.index import Index
from orchestrator.home.paths import Creature
from orchestrator.home.settings_files import creature_settings
from orchestrator.life.custody import custody
from orchestrator.sandbox import layout
from orchestrator.sandbox.bench import Bench
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.protocol import Progress
from orchestrator.text import brief

_DOOMED = "/opt/torpor/workspace"


def destroy(creature: Creature, progress: Progress) -> None:
    with custody(creature, progress) as sandbox:
        if creature.workspace.exists():
            mounts = [layout.workspace(creature, _DOOMED, writable=True)]
            limits = creature_settings(creature).sandbox
            with Bench(sandbox, creature, limits, mounts, Deadline(3600)) as bench:
                try:
                    trouble = bench.empty(_DOOMED)
                except LineFault as fault:
                    trouble = f"the sandbox {fault}"
            if trouble:
                raise TorporError(
                    f"Could not empty {creature.workspace} ({brief(trouble, 200)}). "
                    "Remove what is left there by hand, and try again."
                )
            creature.workspace.rmdir()
        # Moved aside first, so that an interruption leaves no half of a creature.
        remains = creature.home.root / f".destroyed-{creature.name}"
        shutil.rmtree(remains, ignore_errors=True)
        creature.root.rename(remains)
        shutil.rmtree(remains)  # Before the index is written, which a full disk would prevent.
        with Index(creature.home) as index:
            index.forget(creature.name)
