"""The sandbox of a server that is given by command, and the home that the server keeps."""

import json
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from orchestrator.errors import TorporError
from orchestrator.home.disk import make_folder
from orchestrator.home.paths import CreaturePaths
from orchestrator.mcp_client.servers import Server
from orchestrator.sandbox import layout
from orchestrator.sandbox.operator_folders import operator_folders
from orchestrator.sandbox.protocol import (
    CannotProvide,
    Description,
    Mount,
    Network,
    Process,
    Sandbox,
    Workspace,
)
from orchestrator.sandbox.workspaces import make_workspace, remove_workspace
from orchestrator.settings.schema import SandboxSettings
from orchestrator.text import brief, span

ROLE = "mcp"
"""The lock and the label of the sandboxes that run outside a cycle."""
HOME = "/server"
_PATH = f"{HOME}/.local/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
_INSTALL_SECONDS = 900


@dataclass(frozen=True)
class Place:
    """Where a creature's servers run."""

    sandbox: Sandbox
    creature: CreaturePaths
    settings: SandboxSettings
    in_a_cycle: bool = True
    may_write: bool = True
    """Without this, no server can change the workspace."""


def start(place: Place, server: Server, variables: dict[str, str]) -> Process:
    mounts: list[Mount] = []
    if server.workspace != "none":
        writable = server.workspace == "write" and place.may_write
        mounts.append(layout.workspace_mount(place.creature, writable=writable))
    if Workspace(_home(place.creature, server.name)).read_id() is None:
        raise TorporError("Its home is lost. Remove the server, and add it again.")
    network = Network(server.sandbox.network, server.sandbox.hosts)
    description = _describe(place, server, server.command, network, mounts)
    # Programs load code from where they start, and there the creature can write.
    if mounts and not server.is_privileged:
        description = replace(description, workdir=layout.WORKSPACE)
    return _start(place, description, variables)


def require_possible(place: Place, server: Server) -> None:
    """Raises CannotProvide, with the back end's name, unless it can run the server as wanted."""
    name = place.sandbox.name
    if server.sandbox.install and not place.sandbox.capabilities.network:
        raise CannotProvide(
            f"{name} cannot install the server {server.name}, because it has no network. Use "
            "Docker, or install the server in a folder of yours and give that with --mount."
        )
    network = Network(server.sandbox.network, server.sandbox.hosts)
    description = _describe(place, server, server.command, network, [])
    try:
        place.sandbox.provide(description.image, network)
    except CannotProvide as error:
        raise CannotProvide(f"{name} cannot run the server {server.name}: {error}") from None


def install(place: Place, server: Server) -> None:
    """Runs the server's command for installing, with neither secrets nor the workspace."""
    command = ["bash", "--norc", "-c", f"exec </dev/null >&2\n{server.sandbox.install}"]
    plain = {key: value for key, value in server.values.items() if key not in server.secrets}
    process = _start(place, _describe(place, server, command, Network("open"), []), plain)
    end = time.monotonic() + _INSTALL_SECONDS
    try:
        while process.receive(end - time.monotonic()):
            pass
        status = process.stop(grace=10)
    except TimeoutError:
        raise TorporError(f"Installing {server.name} took over {span(_INSTALL_SECONDS)}.") from None
    finally:
        process.stop()
    if status:
        said = brief(process.errors.decode(errors="replace")[-600:], 600)
        raise TorporError(f"Installing {server.name} ended with status {status}. It said: {said}")


def make_home(place: Place, name: str) -> None:
    remove_home(place, name)  # An `add` that was cut off may have left one.
    home = _home(place.creature, name)
    make_folder(home.root)
    make_workspace(place.sandbox, home)


def remove_home(place: Place, name: str) -> None:
    home = _home(place.creature, name)
    if home.root.exists():
        remove_workspace(place.sandbox, home, place.settings)
        shutil.rmtree(home.root)


def remove_homes(place: Place) -> None:
    for folder in place.creature.mcp_homes.glob("*"):
        remove_home(place, folder.name)


def _home(creature: CreaturePaths, name: str) -> CreaturePaths:
    """A server's home is a workspace of its own, so every back end knows how to keep it."""
    return replace(creature, name=f"{creature.name}.{ROLE}", root=creature.mcp_homes / name)


def _describe(
    place: Place, server: Server, command: list[str], network: Network, more: list[Mount]
) -> Description:
    creature = place.creature
    home = _home(creature, server.name)
    written = list(dict.fromkeys([*place.settings.mounts, *server.sandbox.mounts]))
    mounts = [
        layout.workspace_mount(home, HOME, writable=True),
        layout.kit(creature.home),
        *operator_folders(written, creature.home, place.sandbox.socket),
        *more,
    ]
    usual = layout.describe(creature, _settings(place.settings, server), "", mounts)
    # The shell is there to say in one line that a program is missing.
    launcher = ["python3", "-I", f"{layout.KIT}/with_secrets.py", "sh", "-c", 'exec "$@"', "sh"]
    return replace(
        usual,
        command=[*launcher, *command],
        workdir=HOME,
        environment={**usual.environment, "HOME": HOME, "PATH": _PATH},
        labels=layout.labels(creature if place.in_a_cycle else home),
        network=network,
    )


def _settings(usual: SandboxSettings, server: Server) -> SandboxSettings:
    own = server.sandbox
    if own.image or own.packages:
        chosen = {"image": own.image, "packages": list(own.packages)}
        return layout.plain(usual).model_copy(update=chosen)
    return usual


def _start(place: Place, description: Description, variables: dict[str, str]) -> Process:
    process = place.sandbox.start(description)
    with suppress(BrokenPipeError, TimeoutError):  # Whoever reads from it will see it fail.
        process.send(json.dumps(variables).encode() + b"\n", 30)
    return process
