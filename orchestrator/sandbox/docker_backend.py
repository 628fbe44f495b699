"""Sandboxes as Docker containers, spoken to over one attached socket."""

import os
import socket
import struct
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import docker
from docker.context.api import ContextAPI
from docker.context.config import get_current_context_name
from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig, Mount
from requests import RequestException

from orchestrator.clock import uninterrupted
from orchestrator.home.disk import lock, make_folder
from orchestrator.sandbox.accounts import account_files
from orchestrator.sandbox.images import has_image, image_tag, make_image
from orchestrator.sandbox.protocol import (
    ERRORS_KEPT,
    Bind,
    Description,
    Progress,
    SandboxUnavailable,
    Scratch,
    workspace_owner,
)
from orchestrator.text import brief

_FRAME = struct.Struct(">BxxxL")
_STDOUT = 1
_CONFLICT = 409


def chosen_context() -> str | None:
    """The Docker context that locates the engine, unless that is the default or DOCKER_HOST."""
    name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    return None if os.environ.get("DOCKER_HOST") or name in ("", "default") else name


@contextmanager
def _engine(doing: str) -> Iterator[None]:
    try:
        yield
    except APIError as error:
        reason = brief(str(error.explanation or error), 300)
        raise SandboxUnavailable(f"Docker could not {doing}: {reason}") from error
    except (DockerException, RequestException) as error:
        denied = "PermissionError" in str(error)
        where = f"the context {name}" if (name := chosen_context()) else "DOCKER_HOST"
        cure = "Join the docker group" if denied else f"Start Docker, or check {where}"
        problem = "refuses this user" if denied else "is not reachable"
        raise SandboxUnavailable(f"The Docker engine {problem}. {cure}, and try again.") from error


class DockerSandbox:
    """For one thread only, as the client is."""

    name = "docker"

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        # The client would pass over a missing context, and use another engine.
        if (context := chosen_context()) and not ContextAPI.get_context(context):
            raise SandboxUnavailable(
                f"There is no Docker context named {context}. `docker context ls` lists them."
            )
        with _engine("answer"):
            self.client = docker.from_env().api
            about = self.client.info()
        self._cpus = about["NCPU"]
        # Under a rootless engine the container's root is the operator, and no other user is.
        features = " ".join(about.get("SecurityOptions") or ())
        rootless, self._selinux = "rootless" in features, "selinux" in features
        self.engine = f"Docker API {self.client.api_version}, engine {about.get('ServerVersion')}"
        self.engine += ", rootless" * rootless + ", SELinux" * self._selinux
        self.caveat = ""
        # A rootless engine on cgroup v1 has none of these, and ignores the limits or refuses them.
        self._limits_work = about.get("MemoryLimit") and about.get("CpuCfsQuota")
        if not self._limits_work:
            self.caveat = "This engine cannot limit memory or CPU. It needs cgroup v2 delegation."
        self._user = (0, 0) if rootless else workspace_owner()
        self.image = image_tag()

    def prepare(self, progress: Progress) -> None:
        with _engine("make the sandbox image"):
            if has_image(self.client, self.image):
                return
            make_folder(self._cache)
            with lock(self._cache / "image.lock"):
                if not has_image(self.client, self.image):
                    make_image(self.client, self.image, progress)

    def start(self, description: Description) -> "Container":
        with _engine("start a sandbox"), uninterrupted():
            created = self.client.create_container(
                self.image,
                list(description.command),
                hostname="sandbox",
                user="{}:{}".format(*self._user),
                working_dir=description.workdir,
                environment=dict(description.environment),
                labels=dict(description.labels),
                use_config_proxy=False,  # The operator's proxy address may hold a password.
                # Together these close the input when the host dies, which ends the container.
                stdin_open=True,
                detach=False,
                host_config=self._confinement(description),
            )
            try:
                return Container(self.client, created["Id"])
            except BaseException:
                _remove(self.client, created["Id"])
                raise

    def _confinement(self, description: Description) -> Any:
        limits = description.limits
        scratch = [mount for mount in description.mounts if isinstance(mount, Scratch)]
        binds = [mount for mount in description.mounts if isinstance(mount, Bind)]
        binds += account_files(self._cache, *self._user)
        # Scratch folders live in memory, and must not eat what the processes were promised.
        memory = f"{limits.memory_mb + sum(mount.size_mb for mount in scratch)}m"
        options = "rw,exec,nosuid,nodev,uid={},gid={}".format(*self._user)
        return self.client.create_host_config(
            auto_remove=True,
            init=True,
            read_only=True,
            network_mode="none",
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=memory,
            memswap_limit=memory,
            nano_cpus=int(min(limits.cpus, self._cpus) * 1e9) if self._limits_work else None,
            pids_limit=limits.processes,
            log_config=LogConfig(type="none"),
            **self._binds(binds),
            tmpfs={
                mount.target: f"{options},mode=755,size={mount.size_mb}m"
                for mount in (Scratch("/tmp", limits.tmp_mb), *scratch)
            },
        )

    def _binds(self, binds: list[Bind]) -> dict[str, Any]:
        if (
            self._selinux
        ):  # Only this older form can relabel a folder so that containers may read it.
            return {
                "binds": [f"{b.source}:{b.target}:{'rw' if b.writable else 'ro'},z" for b in binds]
            }
        return {"mounts": [Mount(b.target, str(b.source), "bind", not b.writable) for b in binds]}

    def require_running(self) -> None:
        with _engine("answer"):
            self.client.close()  # An engine on its way down still serves its open connections.
            self.client.version()

    def labelled(self, labels: Mapping[str, str]) -> list[Mapping[str, str]]:
        return [container["Labels"] for container in self._containers(labels)]

    def remove(self, labels: Mapping[str, str]) -> None:
        for container in self._containers(labels):
            with _engine("remove a leftover sandbox"):
                _remove(self.client, container["Id"])

    def _containers(self, labels: Mapping[str, str]) -> list[dict[str, Any]]:
        wanted = {"label": [f"{key}={value}" for key, value in labels.items()]}
        with _engine("list the sandboxes"):
            return list(self.client.containers(all=True, filters=wanted))

    def close(self) -> None:
        self.client.close()


def _remove(client: docker.APIClient, container: str) -> None:
    try:
        client.remove_container(container, force=True)
    except APIError as error:
        if not isinstance(error, NotFound) and error.status_code != _CONFLICT:  # Already going.
            raise


class Container:
    def __init__(self, client: docker.APIClient, container: str) -> None:
        self.id = container
        self.errors = b""
        self._client = client
        self._status: int | None = None
        self._buffer = bytearray()
        # Attached before the start, so that no output can be missed.
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._attachment: Any = client.attach_socket(container, streams)
        self._socket: socket.socket = getattr(self._attachment, "_sock", self._attachment)
        # Asked before the start too, because the container's status is removed along with it.
        address = f"{client.base_url}/v{client.api_version}/containers/{container}/wait"
        self._ending = client.post(
            address, params={"condition": "removed"}, stream=True, timeout=60
        )
        client.start(container)

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        try:
            self._socket.sendall(data)
        except ConnectionError as error:
            raise BrokenPipeError from error

    def receive(self, timeout: float) -> bytes:
        end = time.monotonic() + timeout
        while True:
            if output := self._unframe():
                return output
            if (left := end - time.monotonic()) <= 0:
                raise TimeoutError
            self._socket.settimeout(left)
            try:
                data = self._socket.recv(1 << 16)
            except ConnectionError:
                data = b""
            if not data:
                return b""
            self._buffer += data

    def _unframe(self) -> bytes:
        output = b""
        while len(self._buffer) >= _FRAME.size:
            stream, size = _FRAME.unpack_from(self._buffer)
            if len(self._buffer) < (end := _FRAME.size + size):
                break
            payload = bytes(self._buffer[_FRAME.size : end])
            del self._buffer[:end]
            if stream == _STDOUT:
                output += payload
            else:
                self.errors = (self.errors + payload)[-ERRORS_KEPT:]
        return output

    def stop(self, grace: float = 0) -> int:
        if self._status is None:
            with suppress(TimeoutError):
                end = time.monotonic() + grace
                while self.receive(end - time.monotonic()):
                    pass
            # Closed first: the engine cannot remove a container whose output nobody reads.
            self._attachment._response.close()
            self._socket.close()
            with _engine("stop a sandbox"), self._ending:
                with suppress(APIError):  # It has ended by itself.
                    self._client.kill(self.id)
                self._status = int(self._ending.json()["StatusCode"])
        return self._status
