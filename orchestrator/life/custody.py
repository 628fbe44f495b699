"""Taking sole charge of a creature, so that it never runs twice at once."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from orchestrator.errors import TorporError
from orchestrator.home.disk import lock
from orchestrator.home.paths import Creature
from orchestrator.home.settings_files import creature_settings
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.protocol import Progress, Sandbox


@contextmanager
def own_sandbox(creature: Creature, progress: Progress) -> Iterator[Sandbox]:
    """The back end that was recorded at spawn, whatever else this machine offers now."""
    backend = creature_settings(creature).sandbox.backend
    if backend is None:
        raise TorporError(
            f'{creature.settings} names no sandbox. Under [sandbox], add backend = "docker" '
            'or "bubblewrap".'
        )
    with closing(open_sandbox(backend, creature.home)) as sandbox:
        sandbox.prepare(progress)
        yield sandbox


@contextmanager
def custody(creature: Creature, progress: Progress) -> Iterator[Sandbox]:
    busy = f"{creature.name} is running already. `torpor logs {creature.name} -f` follows it."
    with lock(creature.lock("life"), busy=busy), own_sandbox(creature, progress) as sandbox:
        sandbox.remove(layout.labels(creature))
        try:
            yield sandbox
        except KeyboardInterrupt:  # It may have come between a sandbox's start and its first use.
            sandbox.remove(layout.labels(creature))
            raise
