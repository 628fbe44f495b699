"""The labels by which Torpor finds its pods and claims, and by which the policies select them."""

import hashlib
from collections.abc import Mapping

OURS = {"app.kubernetes.io/managed-by": "torpor"}
NETWORK = "torpor.network"
"""A pod's network: none, allowlist or open, or else proxy or canary for Torpor's own pods."""
FAMILY = "torpor.family"
"""The claim of a creature, on all pods that have that claim or one that goes with it."""
PROXY_PORT = 3129
CANARY_PORT = 3130


def hashed(labels: Mapping[str, str]) -> dict[str, str]:
    """A path is no valid label, so labels hold hashes, and annotations hold the text."""
    return {key: hashlib.sha256(text.encode()).hexdigest()[:32] for key, text in labels.items()}


def selector(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in {**OURS, **labels}.items())
