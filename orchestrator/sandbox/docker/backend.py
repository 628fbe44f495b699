"""Sandboxes as containers of Docker, or of Podman through its Docker-compatible socket."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import docker
from docker.constants import MINIMUM_DOCKER_API_VERSION
from docker.context.api import ContextAPI
from docker.errors import APIError, NotFound
from docker.types import LogConfig, Mount

from orchestrator.clock import uninterrupted
from orchestrator.home.disk import lock, make_folder
from orchestrator.sandbox import time_zone
from orchestrator.sandbox.accounts import account_files
from orchestrator.sandbox.capabilities import DOCKER
from orchestrator.sandbox.docker import overlay
from orchestrator.sandbox.docker.container import (
    PODMAN_HEADER,
    Container,
    chosen_context,
    engine,
    remove_container,
)
from orchestrator.sandbox.docker.images import has_image, image_tag, make_image
from orchestrator.sandbox.local import NOBODY, BindMount, LocalWorkspaces, workspace_owner
from orchestrator.sandbox.protocol import (
    CannotProvide,
    Description,
    Image,
    Limits,
    Network,
    Process,
    Progress,
    SandboxUnavailable,
    Scratch,
    WorkspaceView,
)
from orchestrator.sandbox.proxy import PROXY_LIMITS, WAY_OUT, Proxied, open_proxy, proxy_script
from orchestrator.text import brief

_HOLDER_LIMITS = Limits(memory_mb=64, cpus=1, processes=64, tmp_mb=1)
_HOLDER_SECONDS = 60
_OLDEST_PODMAN = 5


class DockerSandbox(LocalWorkspaces):
    """For one thread only, as the client is."""

    name = "docker"
    capabilities = DOCKER

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        # The client would pass over a missing context, and use another engine.
        context = chosen_context()
        if context and not ContextAPI.get_context(context):
            raise SandboxUnavailable(
                f"There is no Docker context named {context}. `docker context ls` lists them."
            )
        with engine("answer"):
            greeting = _ping()
            self._podman = greeting.get(PODMAN_HEADER)
            _require_recent(self._podman)
            self.client = docker.from_env(version=greeting.get("Api-Version", "auto")).api
            about = self.client.info()
        self._cpus = about["NCPU"]
        # Under a rootless engine the container's root is the operator, and no other user is.
        features = " ".join(about.get("SecurityOptions") or ())
        self._rootless = "rootless" in features
        self._selinux = "selinux" in features
        self.engine = f"Docker API {self.client.api_version}, engine {about.get('ServerVersion')}"
        if self._podman:
            self.engine = f"Podman {self._podman}, through Docker API {self.client.api_version}"
        if self._rootless:
            self.engine += ", rootless"
        if self._selinux:
            self.engine += ", SELinux"
        self.caveat = ""
        # A rootless engine on cgroup v1 has none of these, and ignores the limits or refuses them.
        self._limits_work = about.get("MemoryLimit") and about.get("CpuCfsQuota")
        if not self._limits_work:
            self.caveat = "This engine cannot limit memory or CPU. It needs cgroup v2 delegation."
        self._user = (0, 0) if self._rootless else workspace_owner()
        self.image = image_tag()
        self._images = {Image(): self.image}
        self._progress: Progress = lambda _: None
        adapter = self.client.get_adapter(self.client.base_url)
        socket_path = getattr(adapter, "socket_path", None)
        self.socket = Path(socket_path) if socket_path else None

    def prepare(self, progress: Progress) -> None:
        self._progress = progress
        self._ensure_image(())

    def provide(self, image: Image, network: Network) -> None:
        if image in self._images:
            return
        if image.name and image.packages:
            raise CannotProvide(
                "An image of your own takes no packages and no browser. Build them in."
            )
        try:
            if image.name:
                self._images[image] = self._find_image(image.name)
            else:
                self._images[image] = self._ensure_image(image.packages)
        except SandboxUnavailable as error:
            self.require_running()
            raise CannotProvide(f"Cannot get the creature's image. {error}") from None

    def _ensure_image(self, packages: tuple[str, ...]) -> str:
        tag = image_tag(packages)
        with engine("make the sandbox image"):
            if not has_image(self.client, tag):
                make_folder(self._cache)
                with lock(self._cache / "image.lock"):
                    if not has_image(self.client, tag):
                        make_image(self.client, tag, self._progress, extra=packages)
        return tag

    def _find_image(self, name: str) -> str:
        with engine(f"find the image {name}"):
            try:
                about = self.client.inspect_image(name)  # type: ignore[no-untyped-call]
            except NotFound:
                raise SandboxUnavailable(
                    f"The engine has no image {name}. Pull or build it."
                ) from None
        return str(about["Id"])

    def start(self, description: Description) -> Process:
        self.provide(description.image, description.network)
        with ExitStack() as undo:
            volumes = [
                self._view(mount, description.labels, undo)
                for mount in description.mounts
                if isinstance(mount, WorkspaceView)
            ]
            if description.network.mode == "allowlist":
                return self._start_behind_proxy(description, volumes, undo)
            container = self._start(description, volumes)
            container.after_stop = undo.pop_all().close
            return container

    def _view(self, view: WorkspaceView, labels: Mapping[str, str], undo: ExitStack) -> Mount:
        if self._selinux:
            raise SandboxUnavailable("Under SELinux the engine would relabel every file in it.")
        folder = self.mountable_folder(view.workspace)
        lower = self._make_volume(overlay.lower_options(folder), labels, undo)
        changes = self._make_volume(overlay.tmpfs_options(f"{view.size_mb}m"), labels, undo)
        holder = self._start(
            Description(overlay.HOLD, _HOLDER_LIMITS, labels=labels),
            [
                Mount(overlay.LOWER, lower["Name"], read_only=True, no_copy=True),
                Mount(overlay.CHANGES, changes["Name"], no_copy=True),
            ],
        )
        undo.callback(holder.stop)
        if not holder.speaks_within(_HOLDER_SECONDS):
            said = brief(holder.errors.decode(errors="replace"), 300)
            raise SandboxUnavailable(f"Docker could not make room for an overlay. {said}")
        options = overlay.overlay_options(
            lower["Mountpoint"], changes["Mountpoint"], rootless=self._rootless
        )
        return Mount(view.target, self._make_volume(options, labels, undo)["Name"], no_copy=True)

    def _make_volume(
        self, options: dict[str, str], labels: Mapping[str, str], undo: ExitStack
    ) -> dict[str, Any]:
        name = f"torpor-{secrets.token_hex(8)}"
        with engine("make a volume"), uninterrupted():
            volume = self.client.create_volume(name, driver_opts=options, labels=dict(labels))
            undo.callback(self._remove_volume, name)
        return dict(volume)

    def _start_behind_proxy(
        self, description: Description, volumes: Sequence[Mount], undo: ExitStack
    ) -> Proxied:
        script, mount = proxy_script(self._cache)
        # A volume, because a socket in a folder of the host's does not cross into every engine.
        name = self._make_volume(overlay.tmpfs_options("64k"), description.labels, undo)["Name"]
        outward = Description(
            [*script, "serve"],
            PROXY_LIMITS,
            [mount],
            labels=description.labels,
            network=Network("open"),
        )
        # Started as root, Squid would try to become another user, which it may not.
        user = self._user if self._user[0] else (NOBODY, NOBODY)
        proxy = self._start(outward, [Mount(WAY_OUT, name, no_copy=True)], user)
        undo.callback(proxy.stop)
        open_proxy(proxy, description.network.hosts)
        relayed = replace(
            description,
            command=[*script, "relay", *description.command],
            mounts=[*description.mounts, mount],
        )
        inner = self._start(relayed, [*volumes, Mount(WAY_OUT, name, read_only=True, no_copy=True)])
        return Proxied(inner, proxy, undo.pop_all().close)

    def _start(
        self,
        description: Description,
        volumes: Sequence[Mount],
        user: tuple[int, int] | None = None,
    ) -> Container:
        user = user or self._user
        environment = dict(description.environment)
        if description.zone:
            environment["TZ"] = time_zone.zone_name(description.zone)
        with engine("start a sandbox"), uninterrupted():
            created = self.client.create_container(
                self._images[description.image],
                list(description.command),
                entrypoint=[""],  # An image of the operator's may have one.
                healthcheck={"test": ["NONE"]},
                hostname="sandbox",
                user="{}:{}".format(*user),
                working_dir=description.workdir,
                environment=environment,
                labels=dict(description.labels),
                use_config_proxy=False,  # The operator's proxy address may hold a password.
                # Together these close the input when the host dies, which ends the container.
                stdin_open=True,
                detach=False,
                host_config=self._host_config(description, volumes, user),
            )
            try:
                return Container(self.client, created["Id"])
            except BaseException:
                remove_container(self.client, created["Id"])
                raise

    def _host_config(
        self, description: Description, volumes: Sequence[Mount], user: tuple[int, int]
    ) -> Any:
        limits = description.limits
        scratch = [mount for mount in description.mounts if isinstance(mount, Scratch)]
        is_online = description.network.mode == "open"
        binds = self.bind_mounts(description.mounts)
        for bind in account_files(self._cache, *user):
            # With a network, the engine's own hosts file is needed.
            if not (is_online and bind.target == "/etc/hosts"):
                binds.append(bind)
        if description.zone:
            place = time_zone.DATABASE / time_zone.zone_name(description.zone)
            binds.append(BindMount(time_zone.rules_file(self._cache, description.zone), str(place)))
        # These live in memory, and must not eat what the processes were promised.
        sizes = [m.size_mb for m in description.mounts if isinstance(m, Scratch | WorkspaceView)]
        memory = f"{limits.memory_mb + sum(sizes)}m"
        owner = "U" if self._podman else "uid={},gid={}".format(*user)
        options = f"rw,exec,nosuid,nodev,{owner}"
        return self.client.create_host_config(
            auto_remove=True,
            init=True,
            read_only=True,
            network_mode="bridge" if is_online else "none",
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=memory,
            memswap_limit=memory,
            nano_cpus=int(min(limits.cpus, self._cpus) * 1e9) if self._limits_work else None,
            pids_limit=limits.processes,
            log_config=LogConfig(type="none"),
            **self._binds(binds, volumes),
            tmpfs={
                mount.target: f"{options},mode=755,size={mount.size_mb}m"
                for mount in (Scratch("/tmp", limits.tmp_mb), *scratch)
            },
        )

    def _binds(self, binds: list[BindMount], volumes: Sequence[Mount]) -> dict[str, Any]:
        """Gives each as a mount or, where that will not do, in the older form with colons."""
        older = []
        mounts = []
        for bind in binds:
            if not bind.source.exists():  # Podman would make an empty folder there.
                raise SandboxUnavailable(f"Cannot mount {bind.source}, which is missing.")
            access = "rw" if bind.writable else "ro"
            # Only the older form relabels, and the operator's own folders must not be relabelled.
            if self._selinux and bind.source.is_relative_to(self._cache.parent):
                older.append(_with_colons(bind, f"{access},z"))
            elif self._podman and "," in f"{bind.source}{bind.target}":  # It would split there.
                older.append(_with_colons(bind, access))
            else:
                mounts.append(Mount(bind.target, str(bind.source), "bind", not bind.writable))
        return {"binds": older, "mounts": [*mounts, *volumes]}

    def require_running(self) -> None:
        with engine("answer"):
            self.client.close()  # An engine on its way down still serves its open connections.
            self.client.version()

    def labelled(self, labels: Mapping[str, str]) -> list[Mapping[str, str]]:
        return [found["Labels"] for found in (*self._containers(labels), *self._volumes(labels))]

    def remove(self, labels: Mapping[str, str]) -> None:
        for container in self._containers(labels):
            with engine("remove a leftover sandbox"):
                remove_container(self.client, container["Id"])
        for volume in self._volumes(labels):
            self._remove_volume(volume["Name"])

    def _remove_volume(self, name: str) -> None:
        # One that a dying container still holds is removed at the next wake.
        with engine("remove a volume"), suppress(APIError):
            self.client.remove_volume(name)

    def _containers(self, labels: Mapping[str, str]) -> list[dict[str, Any]]:
        with engine("list the sandboxes"):
            return list(self.client.containers(all=True, filters=_filter(labels)))

    def _volumes(self, labels: Mapping[str, str]) -> list[dict[str, Any]]:
        with engine("list the volumes"):
            return list(self.client.volumes(_filter(labels))["Volumes"] or ())

    def close(self) -> None:
        self.client.close()


def _ping() -> Mapping[str, str]:
    """Gives the headers that name the API's version.

    The client's own question makes the engine run its helpers to ask theirs.
    """
    with closing(docker.from_env(version=MINIMUM_DOCKER_API_VERSION).api) as probe:
        return probe.get(f"{probe.base_url}/_ping", timeout=probe.timeout).headers


def _require_recent(podman_version: str | None) -> None:
    if podman_version and int(podman_version.partition(".")[0]) < _OLDEST_PODMAN:
        raise SandboxUnavailable(
            f"Podman {podman_version} is too old. Install Podman {_OLDEST_PODMAN} or later, "
            "or use Docker or bubblewrap."
        )


def _with_colons(bind: BindMount, options: str) -> str:
    if ":" in f"{bind.source}{bind.target}":
        raise SandboxUnavailable(
            f"This engine cannot mount {bind.source}. Move it to a path without a colon."
        )
    return f"{bind.source}:{bind.target}:{options}"


def _filter(labels: Mapping[str, str]) -> dict[str, Any]:
    return {"label": [f"{key}={value}" for key, value in labels.items()]}
