"""What a creature's sandboxes look like from inside, whichever phase they serve."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from zoneinfo import ZoneInfo

from orchestrator import bundled
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_folder
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.sandbox.protocol import (
    Description,
    Image,
    Limits,
    LiveMemory,
    Mount,
    Network,
    Process,
    Sandbox,
    StaticFiles,
    Workspace,
    WorkspaceMount,
    WorkspaceView,
)
from orchestrator.settings.files import creature_settings
from orchestrator.settings.schema import SandboxSettings, Settings
from orchestrator.text import short_hash

WORKSPACE = "/creature/workspace"
MEMORY = "/creature/.self"
GENOME = "/creature/genome"
KIT = "/opt/torpor/kit"
HOME_LABEL = "torpor.home"
CREATURE_LABEL = "torpor.creature"
_HOME = f"{WORKSPACE}/.home"
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
_BROWSER = ("chromium", "chromium-driver", "fonts-liberation")
_KIT = ("bench", "pieces", "with_secrets", "terminal", "pipe", "browse", "picture")
# Some engines show a mount as root's, and git would refuse it for "dubious ownership".
_GIT_CONFIG = b"""\
[include]
path = /etc/gitconfig
[safe]
directory = *
[core]
quotePath = false
"""


@dataclass(frozen=True)
class Access:
    """The network and the secrets, which a wake has and a dream lacks."""

    network: Network = field(default_factory=Network)
    variables: Mapping[str, str] = field(default_factory=dict)
    """Secrets."""


NO_ACCESS = Access()


def start(
    sandbox: Sandbox,
    creature: CreaturePaths,
    settings: SandboxSettings,
    script: str,
    mounts: Sequence[Mount],
    access: Access = NO_ACCESS,
) -> Process:
    wanted = describe(creature, settings, script, [*mounts, kit(creature.home)])
    command = wanted.command
    if access.variables:
        command = ["python3", "-I", f"{KIT}/with_secrets.py", *command]
    process = sandbox.start(replace(wanted, command=command, network=access.network))
    if access.variables:
        with suppress(BrokenPipeError, TimeoutError):  # Whoever reads from it will see it fail.
            process.send(json.dumps(access.variables).encode() + b"\n", 30)
    return process


def image(settings: SandboxSettings) -> Image:
    packages = set(settings.packages)
    if settings.browser:
        packages.update(_BROWSER)
    return Image(tuple(sorted(packages)), settings.image)


def plain(settings: SandboxSettings) -> SandboxSettings:
    """Drops the creature's own image, which may be broken, for work on files."""
    return settings.model_copy(update={"packages": [], "browser": False, "image": None})


def labels(creature: CreaturePaths) -> dict[str, str]:
    return {HOME_LABEL: str(creature.home.root), CREATURE_LABEL: creature.name}


def describe(
    creature: CreaturePaths, settings: SandboxSettings, script: str, mounts: Sequence[Mount]
) -> Description:
    """Runs a Python script that the creature's own packages and variables cannot reach into."""
    return Description(
        command=["python3", "-E", "-s", "-B", script],
        limits=Limits(settings.memory_mb, settings.cpus, settings.processes, settings.tmp_mb),
        mounts=mounts,
        workdir=WORKSPACE if any(mount.target == WORKSPACE for mount in mounts) else "/",
        environment={
            "HOME": _HOME,
            "USER": "creature",
            "PATH": f"{_SYSTEM_PATH}:{_HOME}/.local/bin",
            # LANG would have every program open a dozen locale files, to the same effect.
            "LC_CTYPE": "C.UTF-8",
            "PIP_BREAK_SYSTEM_PACKAGES": "1",  # The system is read-only, so pip installs in $HOME.
            "GIT_AUTHOR_NAME": creature.own_name,
            "GIT_COMMITTER_NAME": creature.own_name,
            "EMAIL": f"{creature.own_name}@torpor.invalid",
            "GIT_CONFIG_SYSTEM": f"{KIT}/gitconfig",
            # As a rootless engine's root, tar would try to give files away, and fail.
            "TAR_OPTIONS": "--no-same-owner",
        },
        labels=labels(creature),
        image=image(settings),
        zone=_zone(creature),
    )


def _zone(creature: CreaturePaths) -> ZoneInfo:
    try:
        return creature_settings(creature).creature_zone
    except TorporError:  # Broken settings must not keep a workspace from being copied or removed.
        return Settings().creature_zone


def workspace_mount(
    creature: CreaturePaths, target: str = WORKSPACE, *, writable: bool = False
) -> WorkspaceMount:
    return WorkspaceMount(Workspace(creature), target, writable)


def workspace_view(creature: CreaturePaths, size_mb: int) -> WorkspaceView:
    return WorkspaceView(Workspace(creature), WORKSPACE, size_mb)


def memory_mount(creature: CreaturePaths) -> LiveMemory:
    return LiveMemory(creature.memory, MEMORY)


def kit(home: Home) -> StaticFiles:
    """Mounts Torpor's own tools for use inside, from a copy that every engine can reach."""
    inside = Path(__file__).parent / "inside"
    sources = [bundled.GENOME / "shell.py", *(inside / f"{name}.py" for name in _KIT)]
    files = {path.name: path.read_bytes() for path in sources}
    files["gitconfig"] = _GIT_CONFIG
    version = short_hash(b"\0".join(files.values()))
    return StaticFiles(write_folder(home.cache / f"kit-{version}", files), KIT)
