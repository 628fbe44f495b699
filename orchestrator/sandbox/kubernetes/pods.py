"""Waits for pods to start and to end, and says why one did not, or why it was lost."""

from collections.abc import Mapping
from contextlib import suppress

from orchestrator.sandbox.kubernetes import labels
from orchestrator.sandbox.kubernetes.api import PODS, Api, Resource
from orchestrator.sandbox.protocol import SandboxUnavailable
from orchestrator.text import brief, span

_ENDING_SECONDS = 45
_IMAGE_FAULTS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_START_FAULTS = ("CreateContainerConfigError", "RunContainerError", "CrashLoopBackOff")


def wait_until_running(api: Api, name: str, seconds: float) -> Resource:
    pod: Resource = {}
    for found in api.follow_pods(seconds, fieldSelector=f"metadata.name={name}"):
        pod = found[0] if found else {}
        if why := _cannot_start(pod) or why_lost(pod):
            raise SandboxUnavailable(f"The pod {name} did not start: {why}.")
        if pod["status"]["phase"] == "Running":
            return pod
    raise SandboxUnavailable(
        f"The pod {name} did not start within {span(seconds)} (kubernetes.start_seconds): "
        f"{_why_pending(api, pod)}."
    )


def why_lost(pod: Resource | None) -> str:
    """Gives an empty string for a pod that the cluster has left alone."""
    if not pod:
        return "it was deleted"
    status = pod["status"]
    if disruption := _condition(pod, "DisruptionTarget", "True"):
        return f"it was evicted ({_said(disruption)})"
    if pod["metadata"].get("deletionTimestamp"):
        return "it was deleted"
    if _has_ended(pod):
        return f"it ended ({_said(status)})" if status.get("reason") else "it ended"
    return ""


def wait_until_ended(api: Api, name: str) -> None:
    for found in api.follow_pods(_ENDING_SECONDS, fieldSelector=f"metadata.name={name}"):
        if all(map(_has_ended, found)):
            return


def delete_all(api: Api, wanted: Mapping[str, str]) -> None:
    found = api.find(PODS, labelSelector=labels.selector(wanted))
    for pod in found:
        api.delete(PODS, pod["metadata"]["name"])
    if found:
        require_none_ending(api, wanted)


def delete_users(api: Api, claim: str) -> None:
    for pod in api.find(PODS, labelSelector=labels.selector({})):
        if claim in _claims(pod):
            api.delete(PODS, pod["metadata"]["name"])


def delete_ended(api: Api) -> None:
    """Clears away the records of pods that ended when their host was killed."""
    ended = "status.phase!=Pending,status.phase!=Running,status.phase!=Unknown"
    for pod in api.find(PODS, labelSelector=labels.selector({}), fieldSelector=ended):
        api.delete(PODS, pod["metadata"]["name"])


def require_none_ending(api: Api, wanted: Mapping[str, str]) -> None:
    """Waits for deleted pods to end. On a node that is cut off, one may still be writing."""
    ending: list[Resource] = []
    for found in api.follow_pods(_ENDING_SECONDS, labelSelector=labels.selector(wanted)):
        deleted = [pod for pod in found if pod["metadata"].get("deletionTimestamp")]
        ending = [pod for pod in deleted if labels.FAMILY in pod["metadata"]["labels"]]
        ending = [pod for pod in ending if not _has_ended(pod)]
        if not ending:
            return
    raise SandboxUnavailable(
        f"The node {ending[0]['spec'].get('nodeName')} has not confirmed the end of the pod "
        f"{ending[0]['metadata']['name']}, which may still use the workspace."
    )


def _claims(pod: Resource) -> list[str]:
    volumes = [volume.get("persistentVolumeClaim") for volume in pod["spec"].get("volumes", [])]
    return [volume["claimName"] for volume in volumes if volume]


def _has_ended(pod: Resource) -> bool:
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def _cannot_start(pod: Resource) -> str:
    status = pod.get("status", {})
    for container in status.get("initContainerStatuses", []) + status.get("containerStatuses", []):
        waiting = container["state"].get("waiting", {})
        ended = container["state"].get("terminated", {})
        if waiting.get("reason") in _IMAGE_FAULTS:
            return f"its node cannot get the image {container['image']} ({_said(waiting)})"
        if waiting.get("reason") in _START_FAULTS or ended.get("exitCode"):
            return f"its container {container['name']} failed ({_said(waiting or ended)})"
    return ""


def _why_pending(api: Api, pod: Resource) -> str:
    if unscheduled := _condition(pod, "PodScheduled", "False"):
        return f"no node can take it ({_said(unscheduled)})"
    node = pod["spec"].get("nodeName")
    if not node:
        return f"it has no node, or its claim has no volume ({_last_event(api, pod)})"
    return f"the node {node} has not started it ({_last_event(api, pod)})"


def _last_event(api: Api, pod: Resource) -> str:
    """A pod that waits for a volume has no events, but its claim has."""
    events: list[Resource] = []
    with suppress(SandboxUnavailable):
        for name in [pod["metadata"]["name"], *_claims(pod)]:
            events = events or api.find("events", fieldSelector=f"involvedObject.name={name}")
    return _said(events[-1]) if events else "there are no events"


def _condition(pod: Resource, kind: str, value: str) -> Resource | None:
    conditions = pod["status"].get("conditions", [])
    return next((c for c in conditions if c["type"] == kind and c["status"] == value), None)


def _said(report: Resource) -> str:
    return brief(report.get("message") or report.get("reason") or "", 300).rstrip(". ")
