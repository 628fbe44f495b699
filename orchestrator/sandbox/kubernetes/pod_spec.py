"""Writes the pods that Torpor asks for. All of them meet Pod Security `restricted`.

A sandbox's pod has up to three containers:

- `folders` makes a folder of the user's own in each new volume, whose top belongs to root.
- `sandbox` idles until the host runs the command in it, so that no output reaches the node's log.
  It is a sidecar, so the kubelet ends it when the courier ends.
- `courier` writes the files that the sandbox may only read, and ends when the host has gone.
"""

import json
import math
import secrets
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from orchestrator.sandbox.accounts import account_texts
from orchestrator.sandbox.kubernetes import labels
from orchestrator.sandbox.kubernetes.api import Resource
from orchestrator.sandbox.kubernetes.claims import USERS, Claim
from orchestrator.sandbox.protocol import Description, ReadOnlyFolder, Scratch, WorkspaceMount
from orchestrator.settings.sections.kubernetes import KubernetesSettings

LAUNCH = "/opt/torpor/pod"
"""Where the sandbox and the courier both have the script that starts the command."""
Claims = Mapping[WorkspaceMount, Claim]
LABELS_AS_TEXT = "torpor.labels"
_OWN = "own"
_SMALL_MB = 64
_ROOM_TO_GROW_MB = 128
_MAKE_FOLDERS = f"for top in /volumes/*; do mkdir -p $top/{_OWN}; chmod 00755 $top/{_OWN}; done"
# It reaps orphans. It closes its output, or the sandbox could write to the log through /proc.
_IDLE = """\
import os, signal
signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
os.closerange(0, 3)
while True:
    signal.pause()
"""


def copy_place(number: int) -> str:
    """Says where the courier has the mount with this number."""
    return f"/copies/{number}"


def workspace_place(claim: Claim) -> str:
    """Says where the courier has the workspace."""
    return f"/volumes/{claim.name}/{_OWN}"


def canary_pod(settings: KubernetesSettings) -> Resource:
    return _pod(settings, "canary", secrets.choice(USERS), _courier(settings, _SMALL_MB, []))


def sandbox_pod(
    settings: KubernetesSettings,
    description: Description,
    network: str,
    claims: Claims,
    copied_bytes: int,
) -> Resource:
    volumes = _Volumes(description, claims)
    claim = next(iter(claims.values()), None)
    user = claim.user if claim else secrets.choice(USERS)
    # A file on its way in is held several times over.
    courier_mb = _ROOM_TO_GROW_MB + 5 * (copied_bytes >> 20)
    pod = _pod(settings, network, user, _courier(settings, courier_mb, volumes.of_courier))
    first = []
    if volumes.new:
        command = ["sh", "-ec", _MAKE_FOLDERS]
        first.append(_container("folders", settings.image, command, _SMALL_MB, volumes.new))
    sandbox = _sandbox(settings, description, volumes.of_sandbox)
    pod["spec"] |= {"initContainers": [*first, sandbox], "volumes": volumes.all}
    pod["metadata"]["labels"] |= labels.hashed(description.labels)
    accounts = account_texts(user, user)
    pod["metadata"]["annotations"] = {
        LABELS_AS_TEXT: json.dumps(dict(description.labels)),
        "torpor.passwd": accounts["passwd"],
        "torpor.group": accounts["group"],
    }
    if claim:
        pod["metadata"]["labels"][labels.FAMILY] = claim.family
        pod["spec"]["affinity"] = _beside_other_users(claim)
    return pod


class _Volumes:
    """A pod's volumes, and where each container has them."""

    def __init__(self, description: Description, claims: Claims) -> None:
        self.all: list[Resource] = []
        self.of_sandbox: list[Resource] = []
        self.of_courier: list[Resource] = []
        self.new: list[Resource] = []
        self._add_accounts()
        self._add_copy("launch", LAUNCH, LAUNCH)
        self.all.append(_in_memory("tmp", description.limits.tmp_mb))
        self.of_sandbox.append(_mount("tmp", "/tmp"))
        for number, mount in enumerate(description.mounts):
            if isinstance(mount, ReadOnlyFolder):
                self._add_copy(f"copy-{number}", copy_place(number), mount.target)
            elif isinstance(mount, Scratch):
                self._add_scratch(f"scratch-{number}", mount)
            elif isinstance(mount, WorkspaceMount):
                self._add_workspace(claims[mount], mount)

    def _add_accounts(self) -> None:
        items = []
        for file in ("passwd", "group"):
            field = {"fieldPath": f"metadata.annotations['torpor.{file}']"}
            items.append({"path": file, "fieldRef": field})
            self.of_sandbox.append(_mount("accounts", f"/etc/{file}", subPath=file, readOnly=True))
        self.all.append({"name": "accounts", "downwardAPI": {"items": items}})

    def _add_copy(self, name: str, couriers_place: str, target: str) -> None:
        self.all.append({"name": name, "emptyDir": {"medium": "Memory"}})
        self.of_courier.append(_mount(name, couriers_place))
        self.of_sandbox.append(_mount(name, target, readOnly=True))

    def _add_scratch(self, name: str, scratch: Scratch) -> None:
        self.all.append(_in_memory(name, scratch.size_mb))
        self.new.append(_mount(name, f"/volumes/{name}"))
        self.of_sandbox.append(_mount(name, scratch.target, subPath=_OWN))

    def _add_workspace(self, claim: Claim, mount: WorkspaceMount) -> None:
        name = claim.name
        self._add_claim(name)
        self.of_sandbox.append(
            _mount(name, mount.target, subPath=_OWN, readOnly=not mount.writable)
        )
        whole = _mount(name, f"/volumes/{name}")
        if whole in self.of_courier:
            return
        self.of_courier.append(whole)
        if claim.is_new:
            self.new.append(whole)
            self._add_claim(claim.family)  # The new volume is then made where that one is.

    def _add_claim(self, name: str) -> None:
        volume = {"name": name, "persistentVolumeClaim": {"claimName": name}}
        if volume not in self.all:
            self.all.append(volume)


def _pod(settings: KubernetesSettings, network: str, user: int, courier: Resource) -> Resource:
    spec: Resource = {
        "containers": [courier],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "hostname": "sandbox",
        "runtimeClassName": settings.runtime_class,
        "nodeSelector": settings.node_labels,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": user,
            "runAsGroup": user,
            "fsGroup": user,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    if network not in ("open", "proxy"):  # A look-up then fails at once, and does not hang.
        spec |= {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["127.0.0.1"]}}
    kind = network if network in ("proxy", "canary") else "sandbox"
    metadata = {
        "name": f"torpor-{kind}-{secrets.token_hex(5)}",
        "labels": {**labels.OURS, labels.NETWORK: network},
    }
    return {"metadata": metadata, "spec": spec}


def _sandbox(
    settings: KubernetesSettings, description: Description, mounts: list[Resource]
) -> Resource:
    limits = description.limits
    # These live in memory, and must not eat what the processes were promised.
    scratch_mb = sum(mount.size_mb for mount in description.mounts if isinstance(mount, Scratch))
    memory_mb = limits.memory_mb + scratch_mb
    image = description.image.name or settings.image
    container = _container("sandbox", image, _python(_IDLE), memory_mb, mounts)
    container["restartPolicy"] = "Always"
    container["resources"] = {
        "limits": _amounts(memory_mb, limits.cpus),
        "requests": _amounts(limits.memory_mb * settings.reserve, limits.cpus * settings.reserve),
    }
    return container


def _courier(settings: KubernetesSettings, memory_mb: int, mounts: list[Resource]) -> Resource:
    container = _container("courier", settings.image, _python(_courier_source()), memory_mb, mounts)
    return container | {"stdin": True, "stdinOnce": True}


@cache
def _courier_source() -> str:
    return (Path(__file__).parent.parent / "inside" / "courier.py").read_text()


def _container(
    name: str, image: str | None, command: list[str], memory_mb: int, mounts: list[Resource]
) -> Resource:
    return {
        "name": name,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": command,
        "workingDir": "/",
        "volumeMounts": mounts,
        "resources": {"limits": _amounts(memory_mb, 1), "requests": _amounts(16, 0.01)},
        # It is a file on the node's disk that anyone may write, so it goes where nobody can.
        "terminationMessagePath": "/root/termination-log",
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }


def _beside_other_users(claim: Claim) -> Resource:
    """A claim is attached to one node at a time, and a shell may be opened during a wake."""
    term = {
        "labelSelector": {"matchLabels": {labels.FAMILY: claim.family}},
        "topologyKey": "kubernetes.io/hostname",
    }
    return {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def _python(source: str) -> list[str]:
    return ["python3", "-I", "-S", "-c", source]


def _amounts(memory_mb: float, cpus: float) -> Mapping[str, str]:
    return {"memory": f"{math.ceil(memory_mb)}Mi", "cpu": f"{math.ceil(cpus * 1000)}m"}


def _in_memory(name: str, size_mb: int) -> Resource:
    return {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": f"{size_mb}Mi"}}


def _mount(name: str, path: str, **more: Any) -> Resource:
    return {"name": name, "mountPath": path, **more}
