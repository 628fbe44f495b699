"""A pod that lives as long as the host talks to its courier, which is inside/courier.py."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from orchestrator.clock import uninterrupted
from orchestrator.sandbox.kubernetes import pods
from orchestrator.sandbox.kubernetes.api import PODS, Api, Resource
from orchestrator.sandbox.kubernetes.stream import Stream
from orchestrator.sandbox.protocol import SandboxLost, SandboxUnavailable

_PULSE_SECONDS = 3
# With a pulse, less than the host waits for any answer, so a lost node is never a silent genome.
_ANSWER_SECONDS = 24
_LONGEST_ANSWER = 10_000


class Courier:
    """Creates the pod. Several can then start side by side, before each is waited for."""

    def __init__(self, api: Api, pod: Resource) -> None:
        self.name: str = pod["metadata"]["name"]
        self.address = ""
        self.node = ""
        self.lost = ""
        """Why the pod is out of reach, once it is."""
        self.pulse: Callable[[], object] = lambda: self.ask("pulse")
        self._api = api
        self._stream: Stream | None = None
        self._asking = threading.Lock()
        self._closed = threading.Event()
        self._is_cut_off = False
        try:
            with uninterrupted():
                api.create(PODS, pod, "start a pod")
        except KeyboardInterrupt:
            self.close()
            raise

    def connect(self, seconds: float) -> None:
        pod = pods.wait_until_running(self._api, self.name, seconds)
        self.address = pod["status"]["podIP"]
        self.node = pod["spec"]["nodeName"]
        self._stream = Stream(self._api, self.name, "courier")
        threading.Thread(target=self._keep_alive, name=self.name, daemon=True).start()

    def ask(self, do: str, **request: Any) -> Any:
        with self._asking:
            self.require_reachable()
            try:
                answer = self._exchange(json.dumps({"do": do, **request}).encode() + b"\n")
            except TimeoutError:
                self._is_cut_off = True
                self.give_up("its node stopped answering")
            except (BrokenPipeError, ValueError):
                self.give_up("its stream was dropped")
        if "trouble" in answer:
            raise SandboxUnavailable(f"The pod {self.name} failed at `{do}`: {answer['trouble']}.")
        return answer["result"]

    def _exchange(self, request: bytes) -> Resource:
        assert self._stream
        self._stream.send(request, _ANSWER_SECONDS)
        answer = b""
        while not answer.endswith(b"\n"):
            more = self._stream.receive(_ANSWER_SECONDS)
            if not more or len(answer) > _LONGEST_ANSWER:
                raise BrokenPipeError
            answer += more
        return dict(json.loads(answer))

    def why_taken_away(self) -> str:
        """Asks the cluster, and gives an empty string if it has left the pod alone."""
        return pods.why_lost(self._api.get(PODS, self.name))

    def give_up(self, what_was_seen: str) -> NoReturn:
        """Raises SandboxLost, with the cluster's own reason if it has one."""
        if self._closed.is_set():
            raise SandboxLost(f"The pod {self.name} has been stopped.")
        if not self.lost:
            why = what_was_seen
            with suppress(SandboxUnavailable):
                why = self.why_taken_away() or why
            self.lost = f"The pod {self.name} on {self.node} was lost: {why}."
        raise SandboxLost(self.lost)

    def require_reachable(self) -> None:
        if self.lost:
            raise SandboxLost(self.lost)

    def _keep_alive(self) -> None:
        while not self._closed.wait(_PULSE_SECONDS) and not self.lost:
            with suppress(SandboxUnavailable):  # Whoever uses the pod next will hear of a loss.
                self.pulse()

    def close(self, *, wait: bool = False) -> None:
        """Ends the pod, even if the cluster does not answer: the courier ends with its input."""
        self._closed.set()
        if self._stream:
            self._stream.close()
        with suppress(SandboxUnavailable):
            self._api.delete(PODS, self.name)
            if wait and not self._is_cut_off:
                pods.wait_until_ended(self._api, self.name)
