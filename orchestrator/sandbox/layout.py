"""What a creature's sandboxes look like from inside, whichever phase they serve."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from orchestrator import bundled
from orchestrator.home.disk import write_folder
from orchestrator.home.paths import Creature, Home
from orchestrator.home.settings import SandboxSettings
from orchestrator.sandbox.protocol import Bind, Description, Limits, Mount

WORKSPACE = "/creature/workspace"
MEMORY = "/creature/.self"
GENOME = "/creature/genome"
KIT = "/opt/torpor/kit"
HOME_LABEL, CREATURE_LABEL = "torpor.home", "torpor.creature"
_HOME = f"{WORKSPACE}/.home"
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


def labels(creature: Creature) -> dict[str, str]:
    return {HOME_LABEL: str(creature.home.root), CREATURE_LABEL: creature.name}


def describe(
    creature: Creature, settings: SandboxSettings, script: str, mounts: Sequence[Mount]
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
            "LANG": "C.UTF-8",
            "GIT_AUTHOR_NAME": creature.name,
            "GIT_COMMITTER_NAME": creature.name,
            "EMAIL": f"{creature.name}@torpor.invalid",
        },
        labels=labels(creature),
    )


def workspace(creature: Creature, target: str = WORKSPACE, *, writable: bool = False) -> Bind:
    # A creature can take the permissions off its workspace's own folder, and no sandbox could
    # then start in it. It cannot replace that folder, which is a mount point, so this is safe.
    creature.workspace.chmod(0o755)
    return Bind(creature.workspace, target, writable)


def kit(home: Home) -> Bind:
    """Torpor's own tools for use inside, copied to where every engine can mount them."""
    sources = [bundled.GENOME / "shell.py", Path(__file__).parent / "inside" / "bench.py"]
    files = {path.name: path.read_bytes() for path in sources}
    version = hashlib.sha256(b"\0".join(files.values())).hexdigest()[:12]
    return Bind(write_folder(home.cache / f"kit-{version}", files), KIT)
