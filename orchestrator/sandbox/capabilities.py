"""What each back end can do. It is known without opening an engine."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capabilities:
    network: bool
    """A sandbox can have an open network."""
    allowlist: bool
    """A sandbox's network can be held to a list of hosts."""
    packages: bool
    """System packages, the browser among them, can be added to Torpor's image."""
    operator_folders: bool
    """Folders of this machine can be mounted."""
    workspaces_in_home: bool
    """Workspaces take their space from the home's disk."""
    leaves_orphans: bool
    """A sandbox can outlive a host that was killed, and must then be removed."""
    apps: bool = False
    """A sandbox can run for weeks beside a wake, and write in the same workspace.

    Its process must allow one thread to `send` while another waits in `receive`.
    """


DOCKER = Capabilities(
    network=True,
    allowlist=True,
    packages=True,
    operator_folders=True,
    workspaces_in_home=True,
    leaves_orphans=True,
    apps=True,
)
BUBBLEWRAP = Capabilities(
    network=False,  # Its only other network is the host's own, with every service on loopback.
    allowlist=False,
    packages=False,
    operator_folders=True,
    workspaces_in_home=True,
    leaves_orphans=False,
    apps=True,
)
KUBERNETES = Capabilities(
    network=True,
    allowlist=True,
    packages=False,  # There is nothing to build an image with, and no registry to put it in.
    operator_folders=False,
    workspaces_in_home=False,
    leaves_orphans=False,  # A pod ends when it no longer hears from its host.
    apps=True,
)
