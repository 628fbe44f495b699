"""What the back ends on this machine share: every mount, a workspace too, is a host's folder."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.home import disk_space
from orchestrator.home.disk import make_folder
from orchestrator.sandbox.protocol import (
    Mount,
    SandboxUnavailable,
    Scratch,
    Workspace,
    WorkspaceMount,
    WorkspaceView,
)

NOBODY = 65534


@dataclass(frozen=True)
class BindMount:
    """A path of the host's, seen inside."""

    source: Path
    target: str
    writable: bool = False


def workspace_owner() -> tuple[int, int]:
    """Gives the operator's user and group, or unprivileged ones when the operator is root."""
    return (os.getuid(), os.getgid()) if os.getuid() else (NOBODY, NOBODY)


class LocalWorkspaces:
    """Keeps each workspace in its creature's folder, where it needs no id to be found."""

    def workspace_folder(self, workspace: Workspace) -> Path:
        return workspace.creature.workspace

    def make_workspace(self, workspace: Workspace) -> None:
        folder = self.workspace_folder(workspace)
        make_folder(folder)
        os.chown(folder, *workspace_owner())

    def has_workspace(self, workspace: Workspace) -> bool:
        return self.workspace_folder(workspace).is_dir()

    def workspace_settings(self) -> dict[str, Any]:
        return {}

    def remove_workspace(self, workspace: Workspace, empty: Callable[[], None]) -> None:
        folder = self.workspace_folder(workspace)
        with suppress(OSError):
            folder.rmdir()  # An empty one needs no sandbox.
        if folder.exists():
            empty()
            folder.rmdir()

    def describe_workspace(self, workspace: Workspace) -> str:
        return str(self.workspace_folder(workspace))

    def free_mb(self, workspace: Workspace) -> int:
        return disk_space.free_mb(self.workspace_folder(workspace))

    def mountable_folder(self, workspace: Workspace) -> Path:
        folder = self.workspace_folder(workspace)
        if not folder.is_dir():
            raise SandboxUnavailable(f"The workspace {folder} is missing. Put it back.")
        # A creature can take the permissions off this folder, and no sandbox could then
        # start in it. It cannot replace the folder, a mount point, so this is safe.
        folder.chmod(0o755)
        return folder

    def bind_mounts(self, mounts: Iterable[Mount]) -> list[BindMount]:
        """Finds the host's folder for each mount that shows one as it is."""
        binds = []
        for mount in mounts:
            if isinstance(mount, WorkspaceMount):
                folder = self.mountable_folder(mount.workspace)
                binds.append(BindMount(folder, mount.target, mount.writable))
            elif not isinstance(mount, Scratch | WorkspaceView):
                binds.append(BindMount(mount.source, mount.target, mount.writable))
        return binds
