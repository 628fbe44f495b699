"""A described process in a pod of its own."""

import os
import shlex
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from orchestrator.sandbox import time_zone
from orchestrator.sandbox.kubernetes import claims, pod_spec
from orchestrator.sandbox.kubernetes.api import Api
from orchestrator.sandbox.kubernetes.claims import Claim
from orchestrator.sandbox.kubernetes.courier import Courier
from orchestrator.sandbox.kubernetes.delivery import Change, FolderCopy, deliver, new_file
from orchestrator.sandbox.kubernetes.stream import KILLED, Stream
from orchestrator.sandbox.protocol import (
    CannotProvide,
    Description,
    LiveMemory,
    ReadOnlyFolder,
    SandboxLost,
    SandboxUnavailable,
)
from orchestrator.settings.sections.kubernetes import KubernetesSettings

_SCRIPT = f"{pod_spec.LAUNCH}/launch"
_ZONE = f"{pod_spec.LAUNCH}/zone"
_FIRST_SIGNALLED_STATUS = 129
_LOOK_SECONDS = 1.0
"""Seconds between looks at whether the pod has been lost."""


class PodProcess:
    """It is created, then prepared, and only then launched, so the network can be probed first.

    When the cluster takes the pod away, `receive` raises SandboxLost and says why.
    """

    def __init__(
        self,
        api: Api,
        settings: KubernetesSettings,
        description: Description,
        network: str,
        mounted: pod_spec.Claims,
    ) -> None:
        self.errors = b""
        self.refused_hosts: list[str] = []
        self.free_mb: dict[str, int] = {}
        """The space that was left in each of its claims at the last pulse."""
        self._api = api
        self._settings = settings
        self._claims = set(mounted.values())
        self._stream: Stream | None = None
        self._status: int | None = None
        self._delivering = threading.Lock()
        self._copies: list[FolderCopy] = []
        self._live: list[FolderCopy] = []
        for number, mount in enumerate(description.mounts):
            if isinstance(mount, ReadOnlyFolder):
                self._copies.append(FolderCopy(mount.source, pod_spec.copy_place(number)))
            if isinstance(mount, LiveMemory):
                self._live.append(self._copies[-1])
        size = sum(copy.size() for copy in self._copies)
        pod = pod_spec.sandbox_pod(settings, description, network, mounted, size)
        self.courier = Courier(api, pod)
        self.courier.pulse = self._pulse
        self.needs = [self.courier]
        """The pods whose loss is this one's too."""

    def prepare(self) -> None:
        self.courier.connect(self._settings.start_seconds)
        for claim in self._claims:
            self._adopt(claim)
        self._pulse()
        self._deliver(self._copies)

    def _adopt(self, claim: Claim) -> None:
        if not self.courier.ask("adopt", folder=pod_spec.workspace_place(claim)):
            raise CannotProvide(
                f"The volume of the claim {claim.name} no longer holds the workspace, or does "
                f"not keep its owner, user {claim.user}. Restore the volume."
            )
        if claim.is_new:
            claims.mark_used(self._api, claim)

    def launch(self, description: Description) -> None:
        """Sends the command as a file, so that the cluster's records and logs do not hold it."""
        deliver(self.courier, _launch_files(description))
        self._stream = Stream(self._api, self.courier.name, "sandbox", ["bash", _SCRIPT])

    def _pulse(self) -> None:
        if self._stream:
            self._stream.ping()
        for claim in self._claims:
            folder = pod_spec.workspace_place(claim)
            self.free_mb[claim.name] = self.courier.ask("free_mb", folder=folder)
        if not self._claims:
            self.courier.ask("pulse")

    def _deliver(self, copies: list[FolderCopy]) -> None:
        with self._delivering:
            deliver(self.courier, (change for copy in copies for change in copy.changes()))

    def send(self, data: bytes, timeout: float) -> None:
        assert self._stream
        if self._status is not None:
            raise BrokenPipeError
        try:
            self._deliver(self._live)  # First, so that whoever hears "done" can read what was done.
            self._stream.send(data, timeout)
        except (TimeoutError, SandboxLost):
            if self.was_ended_from_outside():
                raise BrokenPipeError from None  # `receive` will say why.
            raise

    def receive(self, timeout: float) -> bytes:
        assert self._stream
        end = time.monotonic() + timeout
        while True:
            self._require_reachable()
            try:
                output = self._stream.receive(min(end - time.monotonic(), _LOOK_SECONDS))
            except TimeoutError:
                if time.monotonic() >= end:
                    raise
                continue
            finally:
                self.errors = self._stream.errors
            if not output and self._status is None:
                self._require_own_end(self._stream.exit_status)
            return output

    def _require_reachable(self) -> None:
        for courier in self.needs:
            courier.require_reachable()

    def _require_own_end(self, status: int | None) -> None:
        """A deleted pod and a process that ran out of memory have the same exit status."""
        if status is None:
            self.courier.give_up("its stream was dropped")
        if status >= _FIRST_SIGNALLED_STATUS:
            if why := self.courier.why_taken_away():
                self.courier.give_up(why)
            self.courier.ask("pulse")  # The kubelet ends the courier first, and reports later.

    def stop(self, grace: float = 0) -> int:
        if self._status is None:
            end = time.monotonic() + grace
            with suppress(TimeoutError, SandboxUnavailable):
                while self._stream and time.monotonic() < end:
                    if not self.receive(end - time.monotonic()):
                        break
            status = self._stream.exit_status if self._stream else None
            self._status = KILLED if status is None else status
            if self._stream:
                self._stream.close()
            self.courier.close(wait=self._stream is not None)
        return self._status

    def was_ended_from_outside(self) -> bool:
        return any(courier.lost for courier in self.needs)


def _launch_files(description: Description) -> Iterator[Change]:
    variables = [f"{name}={value}" for name, value in description.environment.items()]
    lines = [
        "unset ${!KUBERNETES_*}",
        f"ulimit -u {description.limits.processes} 2>/dev/null",  # The node's may be lower.
        f"cd {shlex.quote(description.workdir)} || exit",
    ]
    if description.zone:
        name = time_zone.zone_name(description.zone)
        known = shlex.quote(str(time_zone.DATABASE / name))
        lines.append(f"[ -f {known} ] && export TZ={shlex.quote(name)} || export TZ=:{_ZONE}")
        yield new_file(_ZONE, time_zone.rules(name))
    lines += [
        shlex.join(["env", *variables, *description.command]),
        "status=$?",
        "kill -KILL -1 2>/dev/null",  # Or a child would hold the stream open.
        "exit $status",
    ]
    yield new_file(_SCRIPT, os.fsencode("\n".join(lines)))
