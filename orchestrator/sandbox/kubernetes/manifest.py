"""What an administrator applies once: the namespace, Torpor's rights and the network policies."""

from typing import Any

import yaml

from orchestrator.sandbox.kubernetes import labels

RIGHTS = {
    "pods": ["create", "get", "list", "watch", "delete"],
    "pods/attach": ["create", "get"],
    "pods/exec": ["create", "get"],
    "persistentvolumeclaims": ["create", "get", "list", "patch", "delete"],
    "events": ["list"],
}
_RBAC = "rbac.authorization.k8s.io"
_METADATA_SERVICES = {"0.0.0.0/0": "169.254.0.0/16", "::/0": "fd00:ec2::254/128"}


def manifest(namespace: str) -> str:
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    own = {"name": "torpor", "namespace": namespace}
    rules = [
        {"apiGroups": [""], "resources": [resource], "verbs": verbs}
        for resource, verbs in RIGHTS.items()
    ]
    resources = [
        _resource("v1", "Namespace", {"name": namespace, "labels": restricted}),
        _resource("v1", "ServiceAccount", own),
        _resource(f"{_RBAC}/v1", "Role", own, rules=rules),
        _resource(
            f"{_RBAC}/v1",
            "RoleBinding",
            own,
            roleRef={"apiGroup": _RBAC, "kind": "Role", "name": "torpor"},
            subjects=[{"kind": "ServiceAccount", **own}],
        ),
    ]
    for name, spec in _policies().items():
        metadata = {"name": f"torpor-{name}", "namespace": namespace}
        resources.append(_resource("networking.k8s.io/v1", "NetworkPolicy", metadata, spec=spec))
    return "---\n".join(yaml.safe_dump(resource, sort_keys=False) for resource in resources)


def _policies() -> dict[str, dict[str, Any]]:
    """The first closes everything, and each of the others opens one way."""
    everywhere = [
        {"ipBlock": {"cidr": addresses, "except": [barred]}}
        for addresses, barred in _METADATA_SERVICES.items()
    ]
    outward = [
        {"to": [*everywhere, {"namespaceSelector": {}}]},
        {"ports": [{"protocol": "UDP", "port": 53}, _port(53)]},
    ]
    to_proxy = {"to": [_pods("proxy")], "ports": [_port(labels.PROXY_PORT)]}
    from_sandbox = {"from": [_pods("allowlist")], "ports": [_port(labels.PROXY_PORT)]}
    from_anyone = {"ports": [_port(labels.CANARY_PORT)]}
    return {
        "closed": {
            "podSelector": {"matchLabels": labels.OURS},
            "policyTypes": ["Ingress", "Egress"],
        },
        "open": {**_pods("open", "proxy"), "policyTypes": ["Egress"], "egress": outward},
        "allowlist": {**_pods("allowlist"), "policyTypes": ["Egress"], "egress": [to_proxy]},
        "proxy": {**_pods("proxy"), "policyTypes": ["Ingress"], "ingress": [from_sandbox]},
        "canary": {**_pods("canary"), "policyTypes": ["Ingress"], "ingress": [from_anyone]},
    }


def _pods(*networks: str) -> dict[str, Any]:
    among = {"key": labels.NETWORK, "operator": "In", "values": list(networks)}
    return {"podSelector": {"matchExpressions": [among]}}


def _port(number: int) -> dict[str, Any]:
    return {"protocol": "TCP", "port": number}


def _resource(version: str, kind: str, metadata: dict[str, Any], **body: Any) -> dict[str, Any]:
    return {"apiVersion": version, "kind": kind, "metadata": dict(metadata), **body}
