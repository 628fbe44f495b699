"""The settings of the Kubernetes back end."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from orchestrator.settings.sections.base import Section

UNENFORCED = (
    "kubernetes.allow_unenforced_network is set, so the network is not checked. "
    "A creature may reach whatever a pod can, even in its dreams."
)


def _valid_namespace(typed: str) -> str:
    name = typed.strip()
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
        raise ValueError("it should be up to 63 lower-case letters, digits and -")
    return name


def _one_word(typed: str) -> str:
    if len(typed.split()) != 1:
        raise ValueError("it should be one name, with no space in it")
    return typed.strip()


def _valid_node_label(typed: str) -> str:
    found = re.fullmatch(r"\s*([\w./-]+)\s*=\s*([\w.-]*)\s*", typed, re.ASCII)
    if not found:
        raise ValueError("it should be a node's label, such as kubernetes.io/arch=amd64")
    return f"{found[1]}={found[2]}"


Word = Annotated[str, AfterValidator(_one_word)]


class KubernetesSettings(Section):
    context: str | None = Field(
        default=None,
        min_length=1,
        description="The kubeconfig's context. Unset means the current one. Recorded at spawn.",
    )
    namespace: Annotated[str, AfterValidator(_valid_namespace)] = Field(
        default="torpor", description="Where pods and claims are made. Recorded at spawn."
    )
    image: Word | None = Field(
        default=None, description="Torpor's sandbox image, by a name that the nodes can pull."
    )
    storage_class: Word | None = Field(
        default=None, description="For new workspaces. Unset means the cluster's default."
    )
    runtime_class: Word | None = Field(
        default=None, description="A RuntimeClass for all pods, such as gVisor's or Kata's."
    )
    node_selector: list[Annotated[str, AfterValidator(_valid_node_label)]] = Field(
        default=[], description="Labels that a pod's node must have, each as KEY=VALUE."
    )
    reserve: float = Field(
        default=0.1,
        gt=0,
        le=1,
        description="The share of sandbox.memory_mb and sandbox.cpus that a pod requests.",
    )
    start_seconds: float = Field(
        default=120, ge=1, le=3600, description="How long a pod may take to start."
    )
    allow_unenforced_network: bool = Field(
        default=False, description="Runs creatures even if the cluster ignores network policies."
    )

    @property
    def node_labels(self) -> dict[str, str]:
        return dict(label.split("=") for label in self.node_selector)
