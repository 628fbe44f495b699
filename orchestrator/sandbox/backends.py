"""Lists the back ends, opens one by name, and chooses one for a new creature."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from orchestrator.errors import TorporError
from orchestrator.extras import require_extra
from orchestrator.home.paths import Home
from orchestrator.sandbox.capabilities import BUBBLEWRAP, DOCKER, KUBERNETES, Capabilities
from orchestrator.sandbox.protocol import CannotProvide, Progress, Sandbox, SandboxUnavailable
from orchestrator.settings.files import home_settings, validate
from orchestrator.settings.schema import Settings


@dataclass(frozen=True)
class Backend:
    capabilities: Capabilities
    open: Callable[[Home, Settings | None], Sandbox]
    """Imports the back end's library, which the other back ends do not need."""
    variables: tuple[str, ...] = ()
    """The environment variables that locate its engine."""
    systemd_units: tuple[str, ...] = ()
    """The services that must start before Torpor's."""


def _open_docker(home: Home, _: Settings | None) -> Sandbox:
    from orchestrator.sandbox.docker.backend import DockerSandbox

    return DockerSandbox(home.cache)


def _open_bubblewrap(home: Home, _: Settings | None) -> Sandbox:
    from orchestrator.sandbox.bubblewrap import BubblewrapSandbox

    return BubblewrapSandbox(home.cache)


def _open_kubernetes(home: Home, settings: Settings | None) -> Sandbox:
    require_extra("kubernetes", "lightkube", "The Kubernetes back end")
    from orchestrator.sandbox.kubernetes.backend import KubernetesSandbox

    return KubernetesSandbox(home.cache, settings or home_settings(home))


DEFAULT = "docker"
BACKENDS = {
    "docker": Backend(
        DOCKER,
        _open_docker,
        variables=(
            "DOCKER_HOST",
            "DOCKER_CONTEXT",
            "DOCKER_CONFIG",
            "DOCKER_CERT_PATH",
            "DOCKER_TLS_VERIFY",
        ),
        systemd_units=("docker.service",),
    ),
    "bubblewrap": Backend(BUBBLEWRAP, _open_bubblewrap),
    "kubernetes": Backend(KUBERNETES, _open_kubernetes, variables=("KUBECONFIG",)),
}


def _backend(name: str) -> Backend:
    if name not in BACKENDS:
        raise TorporError(f"TORPOR_SANDBOX is {name!r}. Use {' or '.join(BACKENDS)}.")
    return BACKENDS[name]


def capabilities(backend_name: str | None) -> Capabilities:
    """Says what a back end can do. With no name, it speaks of the one that is tried first."""
    return _backend(backend_name or DEFAULT).capabilities


def require_apps(backend_name: str | None) -> None:
    if not capabilities(backend_name).apps:
        raise CannotProvide(f"The {backend_name} back end cannot keep an app running. Use Docker.")


def open_sandbox(name: str, home: Home, settings: Settings | None = None) -> Sandbox:
    """`settings` are a creature's. Without them, the home's say where a cluster is."""
    return _backend(name).open(home, settings)


def cluster_checks(
    home: Home, sandbox: Sandbox, settings: Settings
) -> dict[str, Callable[[], str]]:
    from orchestrator.sandbox.kubernetes.backend import KubernetesSandbox
    from orchestrator.sandbox.kubernetes.checks import checks

    assert isinstance(sandbox, KubernetesSandbox)
    return checks(home, sandbox, settings)


def cluster_manifest(settings: Settings, namespace: str | None) -> str:
    from orchestrator.sandbox.kubernetes.manifest import manifest

    if namespace is not None:
        settings = validate({"kubernetes": {"namespace": namespace}}, "No manifest")
    return manifest(settings.kubernetes.namespace)


def places(shared: Settings, used: list[Settings]) -> list[tuple[str, Settings]]:
    """Gives each back end in use, and Kubernetes once for each context and namespace."""
    found = {}
    for each in used:
        backend = each.sandbox.backend or ""
        cluster = each.kubernetes if backend == "kubernetes" else shared.kubernetes
        key = (backend, cluster.context or "", cluster.namespace)
        found[key] = (backend, shared.model_copy(update={"kubernetes": cluster}))
    return [found[key] for key in sorted(found)]


def network_is_unchecked(settings: Settings) -> bool:
    return settings.sandbox.backend == "kubernetes" and settings.kubernetes.allow_unenforced_network


def recorded_settings(sandbox: Sandbox) -> dict[str, Any]:
    """Gives what a new creature's own settings must say, so that its workspace is always found."""
    return {"sandbox": {"backend": sandbox.name}, **sandbox.workspace_settings()}


def pick_sandbox(
    home: Home, preferred: str | None, progress: Progress, settings: Settings | None = None
) -> Sandbox:
    """Opens the back end that the operator asked for, else Docker, else bubblewrap."""
    asked = os.environ.get("TORPOR_SANDBOX", "").strip().lower() or preferred
    try:
        return open_sandbox(asked or DEFAULT, home, settings)
    except SandboxUnavailable as error:
        from orchestrator.sandbox.docker.container import chosen_context

        meant_docker = os.environ.get("DOCKER_HOST") or chosen_context()
        if asked or meant_docker or sys.platform != "linux":
            raise
        first_sentence = str(error).split(". ")[0]
        progress(f"{first_sentence}, so bubblewrap is the sandbox.")
        return open_sandbox("bubblewrap", home)


def choose_sandbox(
    home: Home, preferred: str | None, progress: Progress, settings: Settings | None = None
) -> Sandbox:
    """Picks a back end, and makes it ready."""
    sandbox = pick_sandbox(home, preferred, progress, settings)
    sandbox.prepare(progress)
    return sandbox
