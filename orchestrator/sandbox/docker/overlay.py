"""The volumes that make a copy-on-write view of a workspace, as options of the local driver.

The engine mounts a volume only while a container uses it. So a holder container keeps the
workspace and a tmpfs mounted, and the sandbox gets a third volume: an overlay of those two.
"""

from pathlib import Path

LOWER = "/opt/torpor/lower"
CHANGES = "/opt/torpor/changes"
HOLD = ["bash", "-c", f"mkdir -m 755 {CHANGES}/upper {CHANGES}/work && echo && read -r"]
"""Prints a line when the overlay can be mounted, and ends with its input."""


def lower_options(workspace: Path) -> dict[str, str]:
    """A volume keeps the home's path out of the overlay's options, which a comma would split."""
    return {"type": "none", "device": str(workspace), "o": "bind,ro"}


def tmpfs_options(size: str) -> dict[str, str]:
    return {"type": "tmpfs", "device": "tmpfs", "o": f"size={size}"}


def overlay_options(lower: str, changes: str, *, rootless: bool) -> dict[str, str]:
    """Takes the engine's mount points of the other two volumes."""
    # With redirects a folder can be renamed, but the kernel allows them only to the real root.
    marks = "userxattr" if rootless else "redirect_dir=on"
    layers = f"lowerdir={lower},upperdir={changes}/upper,workdir={changes}/work"
    return {"type": "overlay", "device": "overlay", "o": f"nosuid,nodev,{marks},{layers}"}
