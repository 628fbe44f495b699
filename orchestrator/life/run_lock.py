"""Taking sole charge of a creature, so that it never runs twice at once."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from orchestrator.errors import TorporError
from orchestrator.home.disk import Busy, lock
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.protocol import Progress, Sandbox, SandboxUnavailable
from orchestrator.settings.files import creature_settings


@contextmanager
def creature_sandbox(creature: CreaturePaths, progress: Progress) -> Iterator[Sandbox]:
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
def run_lock(creature: CreaturePaths, progress: Progress) -> Iterator[Sandbox]:
    busy = f"{creature.name} is running already. `torpor logs {creature.name} -f` follows it."
    with lock(creature.lock("life"), busy=busy), creature_sandbox(creature, progress) as sandbox:
        sandbox.remove(layout.labels(creature))
        try:
            yield sandbox
        except KeyboardInterrupt:  # It may have come between a sandbox's start and its first use.
            sandbox.remove(layout.labels(creature))
            raise


def remove_orphans(home: Home) -> None:
    """Ends this home's sandboxes that no living process has in its charge."""
    with suppress(SandboxUnavailable), closing(open_sandbox("docker", home)) as sandbox:
        for labels in sandbox.labelled({layout.HOME_LABEL: str(home.root)}):
            name = labels.get(layout.CREATURE_LABEL, "")
            owner, _, role = name.partition(".")
            mine = {layout.HOME_LABEL: str(home.root), layout.CREATURE_LABEL: name}
            if owner in home.names():
                with suppress(Busy), lock(home.place_for(owner).lock(role or "life"), busy=""):
                    sandbox.remove(mine)
            elif owner:  # A probe of `doctor` has no owner, and ends with its input.
                sandbox.remove(mine)
