"""What every sandbox back end offers: start a described process, and give back its pipes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol
from zoneinfo import ZoneInfo

from orchestrator.errors import TorporError
from orchestrator.home.paths import CreaturePaths
from orchestrator.sandbox.capabilities import Capabilities

Progress = Callable[[str], None]
ERRORS_KEPT = 4000
"""Bytes of a process's standard error that the host keeps: the end of it."""


class SandboxUnavailable(TorporError):
    """The back end cannot run anything. Never the fault of what was to be run."""


class SandboxLost(SandboxUnavailable):
    """A running sandbox was ended from outside, by neither Torpor nor what ran in it."""


class CannotProvide(TorporError):
    """The settings ask for what this back end cannot give, or must not. Waiting will not help."""


@dataclass(frozen=True)
class Workspace:
    """Names a creature's workspace. Only the back end knows where its files are."""

    creature: CreaturePaths

    @property
    def id_file(self) -> Path:
        return self.creature.root / ".workspace-id"

    def read_id(self) -> str | None:
        """Gives the random id, which stays the same when the creature's name or folder changes.

        A workspace made by the first release has none, and is always on a local back end.
        """
        try:
            return self.id_file.read_text().strip()
        except FileNotFoundError:
            return None


@dataclass(frozen=True)
class WorkspaceMount:
    workspace: Workspace
    target: str
    writable: bool = False


@dataclass(frozen=True)
class WorkspaceView:
    """A workspace seen copy-on-write: up to `size_mb` of changes, which vanish with the sandbox.

    Where a back end cannot make one, the sandbox fails to start, with SandboxUnavailable.
    """

    workspace: Workspace
    target: str
    size_mb: int


@dataclass(frozen=True)
class ReadOnlyFolder:
    source: Path
    target: str
    writable: ClassVar[bool] = False


class StaticFiles(ReadOnlyFolder):
    """Files of Torpor's that do not change while the sandbox runs, so a back end may copy them."""


class LiveMemory(ReadOnlyFolder):
    """A creature's memory. The host's changes show inside before the next `Process.send`."""


class OperatorFolder(ReadOnlyFolder):
    """A folder of the operator's, of any size. A back end may lack the capability to mount it."""


@dataclass(frozen=True)
class Scratch:
    """An empty writable folder that vanishes with the sandbox."""

    target: str
    size_mb: int


Mount = WorkspaceMount | WorkspaceView | StaticFiles | LiveMemory | OperatorFolder | Scratch


@dataclass(frozen=True)
class Limits:
    memory_mb: int
    cpus: float
    processes: int
    tmp_mb: int


@dataclass(frozen=True)
class Network:
    mode: str = "none"
    """Or `allowlist`, or `open`."""
    hosts: Sequence[str] = ()


@dataclass(frozen=True)
class Image:
    """Torpor's own with more packages, or another by name."""

    packages: tuple[str, ...] = ()
    name: str | None = None


@dataclass(frozen=True)
class Description:
    """A process with no privileges, and nothing writable but /tmp and its mounts."""

    command: Sequence[str]
    limits: Limits
    mounts: Sequence[Mount] = ()
    workdir: str = "/"
    environment: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    network: Network = Network()
    image: Image = Image()
    zone: ZoneInfo | None = None
    """The time zone of its programs, if that is not UTC."""


class Process(Protocol):
    errors: bytes
    refused_hosts: list[str]
    """What its allowlist kept it from. Known once it has stopped."""

    def send(self, data: bytes, timeout: float) -> None:
        """Raises TimeoutError if the process does not read, or BrokenPipeError if it has ended."""

    def receive(self, timeout: float) -> bytes:
        """The next bytes of standard output, or none at its end. Raises TimeoutError.

        A back end that knows the sandbox to be lost may raise SandboxLost, to say why.
        """

    def stop(self, grace: float = 0) -> int:
        """Ends the sandbox and all in it, after `grace` seconds at most. Gives the exit status."""

    def was_ended_from_outside(self) -> bool:
        """Says, once it has stopped, whether something other than Torpor took the sandbox away."""


class Sandbox(Protocol):
    name: str
    capabilities: Capabilities
    engine: str
    image: str
    """What runs the sandboxes and what is in them, for the operator to read."""
    caveat: str
    """What this back end cannot enforce, for the operator to read."""
    socket: Path | None
    """Where the engine listens on this machine."""

    def prepare(self, progress: Progress) -> None:
        """Does whatever `start` needs done first. Quick when there is nothing to do."""

    def provide(self, image: Image, network: Network) -> None:
        """Makes the image if need be. Raises CannotProvide, and never gives less than was asked."""

    def start(self, description: Description) -> Process: ...

    def require_running(self) -> None:
        """Raises SandboxUnavailable if the engine has gone, or is on its way down."""

    def labelled(self, labels: Mapping[str, str]) -> list[Mapping[str, str]]:
        """All the labels of each sandbox, or remnant of one, that has these."""

    def remove(self, labels: Mapping[str, str]) -> None:
        """Ends the sandboxes with these labels that a killed host left behind.

        It never touches a workspace.
        """

    def make_workspace(self, workspace: Workspace) -> None:
        """Makes an empty workspace that a sandbox's user can write in."""

    def has_workspace(self, workspace: Workspace) -> bool: ...

    def remove_workspace(self, workspace: Workspace, empty: Callable[[], None]) -> None:
        """Removes the workspace, if it exists. `empty` deletes its files from inside a sandbox."""

    def describe_workspace(self, workspace: Workspace) -> str:
        """Says where the operator can find the workspace."""

    def workspace_settings(self) -> dict[str, Any]:
        """Gives the settings that say where its workspaces are, for a new creature to keep."""

    def free_mb(self, workspace: Workspace) -> int:
        """Gives the space that is left on the storage that holds the workspace."""

    def close(self) -> None: ...


def require_not_lost(sandbox: Sandbox, process: Process) -> None:
    """Stops a process that has failed, and raises SandboxUnavailable if it was not to blame."""
    process.stop(grace=2)
    sandbox.require_running()
    if process.was_ended_from_outside():
        raise SandboxLost("The sandbox was ended from outside Torpor while it ran.")
