"""Opens a back end by name, and chooses one for a newborn."""

import os
import sys

from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.sandbox.protocol import Progress, Sandbox, SandboxUnavailable


def open_sandbox(name: str, home: Home) -> Sandbox:
    if name == "docker":
        from orchestrator.sandbox.docker.backend import DockerSandbox

        return DockerSandbox(home.cache)
    if name == "bubblewrap":
        from orchestrator.sandbox.bubblewrap import BubblewrapSandbox

        return BubblewrapSandbox(home.cache)
    raise TorporError(f"TORPOR_SANDBOX is {name!r}. Use docker or bubblewrap.")


def pick_sandbox(home: Home, preferred: str | None, progress: Progress) -> Sandbox:
    """The back end that the operator asked for, else Docker, else bubblewrap."""
    asked = os.environ.get("TORPOR_SANDBOX", "").strip().lower() or preferred
    try:
        return open_sandbox(asked or "docker", home)
    except SandboxUnavailable as error:
        from orchestrator.sandbox.docker.container import chosen_context

        meant_docker = os.environ.get("DOCKER_HOST") or chosen_context()
        if asked or meant_docker or sys.platform != "linux":
            raise
        progress(f"{str(error).split('. ')[0]}, so bubblewrap is the sandbox.")
        return open_sandbox("bubblewrap", home)


def choose_sandbox(home: Home, preferred: str | None, progress: Progress) -> Sandbox:
    """Picks one, and makes it ready."""
    sandbox = pick_sandbox(home, preferred, progress)
    sandbox.prepare(progress)
    return sandbox
