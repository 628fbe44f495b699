"""One namespace of a cluster's API, with every failure as an error for the operator."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
import msgspec
import yaml
from lightkube import ConfigError, KubeConfig, SingleConfig
from lightkube.config import client_adapter

from orchestrator.home.paths import expand_user
from orchestrator.sandbox.protocol import SandboxUnavailable
from orchestrator.settings.sections.kubernetes import KubernetesSettings
from orchestrator.text import brief, decode

Resource = dict[str, Any]
PODS = "pods"
CLAIMS = "persistentvolumeclaims"
APPLY_MANIFEST = "torpor kubernetes manifest | kubectl apply -f -"
_TIMEOUT = httpx2.Timeout(30, connect=10)
_WATCH_SECONDS = 10


class Api:
    def __init__(self, settings: KubernetesSettings) -> None:
        try:
            config = _read_config(settings.context)
            self._http = client_adapter.Client(config, client_adapter.ConnectionParams(_TIMEOUT))
        except (ConfigError, OSError, ValueError, yaml.YAMLError) as error:
            raise SandboxUnavailable(
                f"Cannot use the kubeconfig: {brief(str(error), 200)}. "
                "Check KUBECONFIG and kubernetes.context."
            ) from None
        except (AssertionError, AttributeError, KeyError, TypeError, msgspec.MsgspecError):
            raise SandboxUnavailable(
                "The kubeconfig lacks a context, a cluster or a user. Check KUBECONFIG."
            ) from None
        self.context = config.context_name if config.fname else None
        """None inside the cluster, where the service account needs no context."""
        self.namespace = settings.namespace
        self._server = config.cluster.server

    def version(self) -> str:
        return str(self.request("GET", "/version", "answer")["gitVersion"])

    def create(self, kind: str, resource: Resource, purpose: str) -> Resource:
        return self.request("POST", self.path(kind), purpose, json=resource)

    def get(self, kind: str, name: str) -> Resource | None:
        return self.request("GET", self.path(kind, name), f"show {name}", may_lack=True) or None

    def find(self, kind: str, **selectors: str) -> list[Resource]:
        return list(self.request("GET", self.path(kind), f"list {kind}", params=selectors)["items"])

    def annotate(self, kind: str, name: str, annotations: Mapping[str, str]) -> None:
        self.request(
            "PATCH",
            self.path(kind, name),
            f"annotate {name}",
            json={"metadata": {"annotations": annotations}},
            headers={"Content-Type": "application/merge-patch+json"},
        )

    def delete(self, kind: str, name: str) -> None:
        """Never forces it: a pod must stay listed until its node says that it has ended."""
        self.request("DELETE", self.path(kind, name), f"delete {name}", may_lack=True)

    def follow_pods(self, seconds: float, **selectors: str) -> Iterator[list[Resource]]:
        """Gives the pods that match, at once and after each change, until the time is up."""
        end = time.monotonic() + seconds
        while True:
            listing = self.request("GET", self.path(PODS), "list pods", params=selectors)
            pods = {pod["metadata"]["name"]: pod for pod in listing["items"]}
            yield list(pods.values())
            left = end - time.monotonic()
            if left <= 0:
                return
            query = {
                "watch": "1",
                "resourceVersion": listing["metadata"]["resourceVersion"],
                "timeoutSeconds": str(min(int(left) + 1, _WATCH_SECONDS)),
            }
            for change, pod in self._watch(query | selectors):
                pods[pod["metadata"]["name"]] = pod
                if change == "DELETED":
                    del pods[pod["metadata"]["name"]]
                yield list(pods.values())

    def _watch(self, query: Mapping[str, str]) -> Iterator[tuple[str, Resource]]:
        with (
            self._reaching("watch pods"),
            self._http.stream("GET", self.path(PODS), params=query) as response,
        ):
            self._require_success(response, "watch pods")
            for line in response.iter_lines():
                event = json.loads(line)
                if event["type"] == "ERROR":
                    return
                yield event["type"], event["object"]

    def upgrade(
        self, path: str, query: Mapping[str, Any], headers: Mapping[str, str]
    ) -> httpx2.Response:
        """Gives the response that has turned its connection into a stream."""
        purpose = "open a stream to a pod"
        with self._reaching(purpose):
            request = self._http.build_request("GET", path, params=query, headers=headers)
            response = self._http.send(request, stream=True)
            self._require_success(response, purpose)
        return response

    def path(self, *parts: str) -> str:
        return "/".join([f"/api/v1/namespaces/{self.namespace}", *parts])

    def request(
        self, method: str, path: str, purpose: str, *, may_lack: bool = False, **more: Any
    ) -> Resource:
        """`purpose` completes "Kubernetes refused to …"."""
        with self._reaching(purpose):
            response = self._http.request(method, path, **more)
            if may_lack and response.status_code == httpx2.codes.NOT_FOUND:
                return {}
            self._require_success(response, purpose)
            return dict(response.json())

    @contextmanager
    def _reaching(self, purpose: str) -> Iterator[None]:
        try:
            yield
        except (httpx2.HTTPError, ConfigError, OSError, json.JSONDecodeError) as error:
            why = brief(str(error) or type(error).__name__, 200)
            raise SandboxUnavailable(
                f"Kubernetes at {self._server} did not {purpose} ({why})."
            ) from None

    def _require_success(self, response: httpx2.Response, purpose: str) -> None:
        if response.is_success or response.status_code == httpx2.codes.SWITCHING_PROTOCOLS:
            return
        response.read()
        try:
            said = str(response.json()["message"])
        except (ValueError, KeyError, TypeError):
            said = response.text or response.reason_phrase
        lacks_rights = "cannot " in said and "resource" in said
        lacks_namespace = said == f'namespaces "{self.namespace}" not found'
        cure = f" Run: {APPLY_MANIFEST}" if lacks_rights or lacks_namespace else ""
        raise SandboxUnavailable(f"Kubernetes refused to {purpose}: {brief(said, 400)}.{cure}")

    def close(self) -> None:
        self._http.close()


def _read_config(context: str | None) -> SingleConfig:
    """Looks where kubectl does: in KUBECONFIG's files, in ~/.kube, and then in its own pod."""
    named = os.environ.get("KUBECONFIG", "").strip()
    paths = [expand_user(name) for name in (named or "~/.kube/config").split(os.pathsep)]
    files = [path for path in paths if path.is_file()]
    if not files and not named and "KUBERNETES_SERVICE_HOST" in os.environ:
        config = KubeConfig.from_service_account().get()
    elif not files:
        raise ConfigError(f"there is no file {paths[0]}")
    else:
        config = _merge(files).get(context)
    assert config
    return config


def _merge(files: list[Path]) -> KubeConfig:
    """The first file to define a name wins."""
    merged: dict[str, Any] = {"clusters": [], "contexts": [], "users": []}
    for file in reversed(files):
        document = yaml.safe_load(decode(file.read_bytes(), file)) or {}
        _make_paths_absolute(document, file.absolute().parent)
        for section in ("clusters", "contexts", "users"):
            merged[section] += document.get(section) or []
        if document.get("current-context"):
            merged["current-context"] = document["current-context"]
    return KubeConfig.from_dict(merged, files[0])


def _make_paths_absolute(document: dict[str, Any], folder: Path) -> None:
    """A path is relative to the file that holds it, which the merged whole no longer knows."""
    clusters = [entry["cluster"] for entry in document.get("clusters") or []]
    users = [entry.get("user") or {} for entry in document.get("users") or []]
    for part in (*clusters, *users):
        for key in ("certificate-authority", "client-certificate", "client-key"):
            if part.get(key):
                part[key] = str(folder / part[key])
