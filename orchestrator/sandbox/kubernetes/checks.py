"""Checks a cluster: Torpor's rights, the image, the network, the storage and leftover claims."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from orchestrator.errors import CheckWarning, TorporError
from orchestrator.home.paths import Home
from orchestrator.sandbox.kubernetes import claims
from orchestrator.sandbox.kubernetes.api import APPLY_MANIFEST, Api
from orchestrator.sandbox.kubernetes.backend import KubernetesSandbox
from orchestrator.sandbox.kubernetes.manifest import RIGHTS
from orchestrator.sandbox.kubernetes.process import PodProcess
from orchestrator.sandbox.probe import probe_mounts
from orchestrator.sandbox.protocol import CannotProvide, Description, Image, Limits, Network
from orchestrator.settings.schema import Settings

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_SMALL = Description(["git", "--version"], Limits(memory_mb=64, cpus=1, processes=64, tmp_mb=8))


def checks(
    home: Home, sandbox: KubernetesSandbox, settings: Settings
) -> dict[str, Callable[[], str]]:
    """Gives the checks by name. Each needs those before it to have passed."""
    return {
        "rights": partial(_rights, sandbox.api),
        "image": partial(_image, sandbox),
        "network": partial(_network, sandbox),
        "storage": partial(_storage, home, sandbox, settings),
        "claims": partial(_claims, home, sandbox.api),
    }


def _rights(api: Api) -> str:
    lacking = [
        f"{verb} {resource}"
        for resource, verbs in RIGHTS.items()
        for verb in verbs
        if not _is_allowed(api, verb, resource)
    ]
    if lacking:
        raise TorporError(
            f"In the namespace {api.namespace}, Torpor may not {', '.join(lacking)}. Run "
            f"`{APPLY_MANIFEST}`, and bind its role to the kubeconfig's user."
        )
    return "it may manage pods and volume claims"


def _is_allowed(api: Api, verb: str, path: str) -> bool:
    resource, _, subresource = path.partition("/")
    wanted = {
        "namespace": api.namespace,
        "verb": verb,
        "resource": resource,
        "subresource": subresource,
    }
    review = {"spec": {"resourceAttributes": wanted}}
    return bool(api.request("POST", _REVIEWS, "review a right", json=review)["status"]["allowed"])


def _image(sandbox: KubernetesSandbox) -> str:
    """Runs none of a creature's code, so it needs no check of the network."""
    sandbox.provide(Image(), Network())
    pod = PodProcess(sandbox.api, sandbox.settings, _SMALL, "none", {})
    try:
        pod.prepare()
        pod.launch(_SMALL)
    finally:
        status = pod.stop(grace=30)
    if status:
        raise TorporError(f"{sandbox.image} lacks bash or git. Build it from images/Dockerfile.")
    return f"{sandbox.image} runs on {pod.courier.node}"


def _network(sandbox: KubernetesSandbox) -> str:
    """A pod with an open network must reach the canary, or a closed one's failure shows nothing."""
    with ExitStack() as held:
        closed = PodProcess(sandbox.api, sandbox.settings, _SMALL, "none", {})
        held.callback(closed.stop)
        control = PodProcess(sandbox.api, sandbox.settings, _SMALL, "open", {})
        held.callback(control.stop)
        sandbox.canary.hold(sandbox)
        closed.prepare()
        control.prepare()
        return _compare(sandbox, closed, control)


def _compare(sandbox: KubernetesSandbox, closed: PodProcess, control: PodProcess) -> str:
    try:
        sandbox.canary.require_closed(closed.courier)
    except CannotProvide:
        if sandbox.caveat:
            raise CheckWarning(f"Policies are not enforced. {sandbox.caveat}") from None
        raise
    if not sandbox.canary.is_reached_by(control.courier):
        raise CheckWarning(
            "Even a pod with an open network cannot reach another, so the check of a closed one "
            f"shows little, and allowlists will not work. Run: {APPLY_MANIFEST}"
        )
    if sandbox.caveat:
        raise CheckWarning("Policies are enforced. Unset kubernetes.allow_unenforced_network.")
    return "policies are enforced: an open pod reaches another, and a closed one does not"


def _storage(home: Home, sandbox: KubernetesSandbox, settings: Settings) -> str:
    probe_mounts(sandbox, home, settings.sandbox)
    return "a claim keeps its files from one pod to the next, and memory is read-only"


def _claims(home: Home, api: Api) -> str:
    if strays := claims.strays(api, home):
        raise CheckWarning(
            f"No creature here names {', '.join(strays)}. Put the id after `workspace-` back in a "
            f"creature's .workspace-id, or run: kubectl -n {api.namespace} delete pvc NAME"
        )
    return "none is left over"
