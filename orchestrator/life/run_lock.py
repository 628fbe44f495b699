"""Taking sole charge of a creature, so that it never runs twice at once."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from orchestrator.errors import TorporError
from orchestrator.home.damage import Damaged
from orchestrator.home.disk import Busy, lock
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import BACKENDS, open_sandbox
from orchestrator.sandbox.protocol import Progress, Sandbox, SandboxUnavailable, Workspace
from orchestrator.settings.files import creature_settings


@contextmanager
def creature_sandbox(creature: CreaturePaths, progress: Progress) -> Iterator[Sandbox]:
    """Opens the back end that was recorded at spawn, whatever else this machine offers now."""
    settings = creature_settings(creature)
    backend = settings.sandbox.backend
    if backend is None:
        choices = " or ".join(f'"{name}"' for name in BACKENDS)
        raise TorporError(
            f"{creature.settings} names no sandbox. Under [sandbox], add backend = {choices}."
        )
    with closing(open_sandbox(backend, creature.home, settings)) as sandbox:
        sandbox.prepare(progress)
        yield sandbox


def require_workspace(creature: CreaturePaths, sandbox: Sandbox) -> None:
    workspace = Workspace(creature)
    if sandbox.has_workspace(workspace):
        return
    if sandbox.capabilities.workspaces_in_home:
        raise Damaged(creature.workspace, "is missing")
    if workspace.read_id() is None:
        raise Damaged(workspace.id_file, "is missing, so the workspace cannot be found")
    where = sandbox.describe_workspace(workspace)
    raise Damaged(workspace.id_file, f"names {where}, which is missing")


@contextmanager
def run_lock(
    creature: CreaturePaths, progress: Progress, *, wait: bool = False
) -> Iterator[Sandbox]:
    """Raises Busy while the creature runs. With `wait`, it waits until that cycle has ended."""
    busy = f"{creature.name} is running already. `torpor logs {creature.name} -f` follows it."
    life = lock(creature.lock("life"), busy=None if wait else busy)
    with life, creature_sandbox(creature, progress) as sandbox:
        sandbox.remove(layout.labels(creature))
        try:
            yield sandbox
        except KeyboardInterrupt:  # It may have come between a sandbox's start and its first use.
            sandbox.remove(layout.labels(creature))
            raise


def remove_orphans(home: Home) -> None:
    """Ends this home's sandboxes that no living process has in its charge."""
    for name, backend in BACKENDS.items():
        if backend.capabilities.leaves_orphans:
            with suppress(SandboxUnavailable), closing(open_sandbox(name, home)) as sandbox:
                for labels in sandbox.labelled({layout.HOME_LABEL: str(home.root)}):
                    _remove_if_orphaned(sandbox, home, labels.get(layout.CREATURE_LABEL, ""))


def _remove_if_orphaned(sandbox: Sandbox, home: Home, name: str) -> None:
    owner, _, role = name.partition(".")
    labels = {layout.HOME_LABEL: str(home.root), layout.CREATURE_LABEL: name}
    if owner in home.names():
        with suppress(Busy), lock(home.place_for(owner).lock(role or "life"), busy=""):
            sandbox.remove(labels)
    elif owner:  # A probe of `doctor` has no owner, and ends with its input.
        sandbox.remove(labels)
