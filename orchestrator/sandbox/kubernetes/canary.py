"""Checks that a pod's network is closed, by having it call a pod that accepts every caller.

A cluster accepts a NetworkPolicy whether or not anything in it enforces one.
"""

import threading
import time
from contextlib import suppress
from functools import partial

from orchestrator.sandbox.kubernetes import pod_spec
from orchestrator.sandbox.kubernetes.api import APPLY_MANIFEST, Api
from orchestrator.sandbox.kubernetes.courier import Courier
from orchestrator.sandbox.kubernetes.labels import CANARY_PORT
from orchestrator.sandbox.protocol import CannotProvide, SandboxLost, SandboxUnavailable
from orchestrator.settings.sections.kubernetes import KubernetesSettings

_CALL_SECONDS = 1.2
"""Long enough for a lost first packet to be sent again."""
_POLICY_SECONDS = 8
"""How long a policy may take to reach a new pod."""
_PAUSE_SECONDS = 0.25
_IDLE_SECONDS = 90


class Canary:
    """One pod serves all the sandboxes of a process. It ends with its last user, or when idle."""

    def __init__(self, settings: KubernetesSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._users: set[object] = set()
        self._api: Api | None = None
        self._pod: Courier | None = None
        self._last_used = 0.0

    def hold(self, user: object) -> None:
        with self._lock:
            self._users.add(user)
            self._running()

    def release(self, user: object) -> None:
        with self._lock:
            self._users.discard(user)
            if not self._users:
                self._end()

    def require_closed(self, caller: Courier) -> None:
        if not self._comes_to(caller, is_reached=False):
            raise CannotProvide(
                f"The cluster does not enforce network policies: a pod on {caller.node} that "
                f"should have no network reached another. Run `{APPLY_MANIFEST}`, and use a "
                "network plugin that enforces them, such as Calico or Cilium. To let creatures "
                "reach whatever a pod can, set kubernetes.allow_unenforced_network."
            )

    def is_reached_by(self, caller: Courier) -> bool:
        return self._comes_to(caller, is_reached=True)

    def _comes_to(self, caller: Courier, *, is_reached: bool) -> bool:
        end = time.monotonic() + _POLICY_SECONDS
        while self._call(caller) != is_reached:
            if time.monotonic() > end:
                return False
            time.sleep(_PAUSE_SECONDS)
        return True

    def _call(self, caller: Courier) -> bool:
        """A failed call counts only if the canary still answers afterwards."""
        for _ in range(2):
            with self._lock:
                pod = self._running()
            call = {"address": pod.address, "port": CANARY_PORT, "seconds": _CALL_SECONDS}
            is_reached = bool(caller.ask("reaches", **call))
            with suppress(SandboxLost):
                if pod.ask("reaches", **call):
                    return is_reached
        raise SandboxUnavailable("The network cannot be checked: the canary pod does not answer.")

    def _running(self) -> Courier:
        self._last_used = time.monotonic()
        if self._pod and not self._pod.lost:
            return self._pod
        self._end()
        try:
            self._api = Api(self._settings)
            self._pod = Courier(self._api, pod_spec.canary_pod(self._settings))
            self._pod.pulse = partial(self._pulse, self._pod)
            self._pod.connect(self._settings.start_seconds)
            self._pod.ask("listen", address=self._pod.address, port=CANARY_PORT)
        except BaseException:
            self._end()
            raise
        return self._pod

    def _pulse(self, pod: Courier) -> None:
        pod.ask("pulse")
        with self._lock:
            if time.monotonic() - self._last_used > _IDLE_SECONDS:
                self._end()

    def _end(self) -> None:
        if self._pod:
            self._pod.close()
        if self._api:
            self._api.close()
        self._pod = None
        self._api = None


_CANARIES: dict[str, Canary] = {}


def shared_canary(settings: KubernetesSettings) -> Canary:
    return _CANARIES.setdefault(settings.model_dump_json(), Canary(settings))
