"""Sandboxes as pods of a Kubernetes cluster."""

import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.sandbox.capabilities import KUBERNETES
from orchestrator.sandbox.inside.proxy import ADDRESS_VARIABLE
from orchestrator.sandbox.kubernetes import claims, pod_spec, pods
from orchestrator.sandbox.kubernetes.api import APPLY_MANIFEST, PODS, Api
from orchestrator.sandbox.kubernetes.canary import shared_canary
from orchestrator.sandbox.kubernetes.labels import FAMILY, PROXY_PORT, hashed, selector
from orchestrator.sandbox.kubernetes.pod_spec import Claims
from orchestrator.sandbox.kubernetes.process import PodProcess
from orchestrator.sandbox.protocol import (
    CannotProvide,
    Description,
    Image,
    Network,
    OperatorFolder,
    Process,
    Progress,
    SandboxUnavailable,
    Workspace,
    WorkspaceMount,
    WorkspaceView,
)
from orchestrator.sandbox.proxy import PROXY_LIMITS, Proxied, open_proxy, proxy_script
from orchestrator.settings.schema import Settings
from orchestrator.settings.sections.kubernetes import UNENFORCED

_OLDEST = (1, 29)
"""The first version to have sidecars."""
_HEADROOM = 1.25
"""A claim is larger than the workspace's limit, so that the limit is met before it is full."""
_PROXY_SECONDS = 30


class KubernetesSandbox:
    name = "kubernetes"
    capabilities = KUBERNETES
    socket: Path | None = None

    def __init__(self, cache: Path, settings: Settings) -> None:
        self._cache = cache
        self._claim_mb = int(settings.sandbox.workspace_mb * _HEADROOM)
        self.api = Api(settings.kubernetes)
        self.settings = settings.kubernetes.model_copy(update={"context": self.api.context})
        try:
            version = _recent_version(self.api)
        except SandboxUnavailable:
            self.api.close()
            raise
        self.engine = f"Kubernetes {version}, namespace {self.api.namespace}"
        self.image = self.settings.image or ""
        self.caveat = UNENFORCED if self.settings.allow_unenforced_network else ""
        self.canary = shared_canary(self.settings)
        self.probe_seconds = 0.0
        """How much the check of the network added to the last start."""
        self._free_mb: dict[str, int] = {}

    def prepare(self, progress: Progress) -> None:
        """Does nothing: the image is the operator's to push, and a node's to pull."""

    def provide(self, image: Image, network: Network) -> None:
        if not self.image:
            raise CannotProvide(
                "Kubernetes needs an image that its nodes can pull. Build images/Dockerfile, "
                "push it, and run: torpor config set kubernetes.image IMAGE"
            )
        if image.packages:
            raise CannotProvide(
                "Kubernetes cannot add sandbox.packages or sandbox.browser. "
                "Build them into an image, and name that in sandbox.image."
            )

    def start(self, description: Description) -> Process:
        self.provide(description.image, description.network)
        mounted = self._claims_for(description)
        mode = description.network.mode
        with ExitStack() as undo:
            if mode == "allowlist":
                process = self._start_behind_proxy(description, mounted, undo)
            else:
                process = pod = self._prepare(description, mounted, undo)
                pod.launch(description)
            undo.pop_all()
        return process

    def _claims_for(self, description: Description) -> Claims:
        mounted = {}
        for mount in description.mounts:
            if isinstance(mount, WorkspaceView):
                raise SandboxUnavailable("A pod without privileges cannot mount an overlay.")
            if isinstance(mount, OperatorFolder):
                raise CannotProvide(f"Kubernetes cannot mount {mount.source} (sandbox.mounts).")
            if isinstance(mount, WorkspaceMount):
                mounted[mount] = claims.require(self.api, mount.workspace)
        families = {claim.family for claim in mounted.values()}
        if len(families) > 1:
            raise CannotProvide("A pod cannot have volumes that were made for two workspaces.")
        for family in families:
            pods.require_none_ending(self.api, {FAMILY: family})
        return mounted

    def _prepare(self, description: Description, mounted: Claims, undo: ExitStack) -> PodProcess:
        """Gives a running pod whose network is as promised, and in which nothing has run yet."""
        mode = description.network.mode
        is_checked = mode != "open" and not self.settings.allow_unenforced_network
        pod = PodProcess(self.api, self.settings, description, mode, mounted)
        pod.free_mb = self._free_mb
        undo.callback(pod.stop)
        if is_checked:
            self.canary.hold(self)  # It starts while the pod does.
        pod.prepare()
        began = time.monotonic()
        if is_checked:
            self.canary.require_closed(pod.courier)
        self.probe_seconds = time.monotonic() - began
        return pod

    def _start_behind_proxy(
        self, description: Description, mounted: Claims, undo: ExitStack
    ) -> Process:
        script, mount = proxy_script(self._cache)
        outward = Description([*script, "serve"], PROXY_LIMITS, [mount], labels=description.labels)
        proxy = PodProcess(self.api, self.settings, outward, "proxy", {})
        undo.callback(proxy.stop)
        inner = replace(description, mounts=[*description.mounts, mount])
        pod = self._prepare(inner, mounted, undo)
        proxy.prepare()
        proxy.launch(outward)
        address = proxy.courier.address
        door = {"address": address, "port": PROXY_PORT, "caller": pod.courier.address}
        open_proxy(proxy, description.network.hosts, door)
        _require_way_to_proxy(pod, address)
        pod.needs.append(proxy.courier)
        variables = {**inner.environment, ADDRESS_VARIABLE: f"{address} {PROXY_PORT}"}
        pod.launch(
            replace(inner, command=[*script, "relay", *inner.command], environment=variables)
        )

        def stop_proxy() -> None:
            proxy.stop()

        return Proxied(pod, proxy, stop_proxy)

    def require_running(self) -> None:
        self.api.version()

    def labelled(self, labels: Mapping[str, str]) -> list[Mapping[str, str]]:
        found = self.api.find(PODS, labelSelector=selector(hashed(labels)))
        notes = [pod["metadata"].get("annotations", {}) for pod in found]
        return [json.loads(note.get(pod_spec.LABELS_AS_TEXT, "{}")) for note in notes]

    def remove(self, labels: Mapping[str, str]) -> None:
        pods.delete_ended(self.api)
        pods.delete_all(self.api, hashed(labels))

    def make_workspace(self, workspace: Workspace) -> None:
        claims.make(self.api, workspace, self._claim_mb, self.settings.storage_class)

    def has_workspace(self, workspace: Workspace) -> bool:
        return claims.find(self.api, workspace) is not None

    def remove_workspace(self, workspace: Workspace, empty: Callable[[], None]) -> None:
        claims.remove(self.api, workspace)

    def describe_workspace(self, workspace: Workspace) -> str:
        return f"the claim {self.api.namespace}/{claims.claim_name(workspace)}"

    def workspace_settings(self) -> dict[str, Any]:
        place = {"context": self.api.context, "namespace": self.api.namespace}
        return {"kubernetes": {key: value for key, value in place.items() if value}}

    def free_mb(self, workspace: Workspace) -> int:
        """Only a pod that has the volume can tell, so before any has, this is the claim's size."""
        return self._free_mb.get(claims.claim_name(workspace) or "", self._claim_mb)

    def close(self) -> None:
        self.canary.release(self)
        self.api.close()


def _recent_version(api: Api) -> str:
    version = api.version()
    numbers = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if numbers < _OLDEST:
        oldest = ".".join(map(str, _OLDEST))
        raise SandboxUnavailable(f"Kubernetes {version} is too old. Torpor needs {oldest}.")
    return version


def _require_way_to_proxy(pod: PodProcess, address: str) -> None:
    """Waits, because the policy that opens the way may come after the pods."""
    end = time.monotonic() + _PROXY_SECONDS
    while not pod.courier.ask("reaches", address=address, port=PROXY_PORT, seconds=1):
        if time.monotonic() > end:
            raise SandboxUnavailable(
                f"A sandbox cannot reach the proxy for its allowlist. Run: {APPLY_MANIFEST}"
            )
        time.sleep(0.2)
