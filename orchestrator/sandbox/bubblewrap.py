"""Sandboxes as bubblewrap namespaces over the host's own system folders, read-only."""

import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orchestrator.sandbox import apparmor, packages, time_zone
from orchestrator.sandbox.accounts import account_files
from orchestrator.sandbox.capabilities import BUBBLEWRAP
from orchestrator.sandbox.local import BindMount, LocalWorkspaces, workspace_owner
from orchestrator.sandbox.protocol import (
    ERRORS_KEPT,
    CannotProvide,
    Description,
    Image,
    Limits,
    Network,
    Progress,
    SandboxUnavailable,
    Scratch,
    WorkspaceView,
)
from orchestrator.text import brief

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
_PUBLIC_ETC = ("/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/os-release")
_STARTED = "torpor-sandbox-started"
_TOOLS = "/opt/torpor/bin"
_LOWER = "/tmp/lower"
_CHANGES = "/tmp/changes"
_PROBED: set[str | None] = set()
"""A probe takes as long as a short wake, so a process makes it once."""


class BubblewrapSandbox(LocalWorkspaces):
    name = "bubblewrap"
    engine = "bubblewrap"
    capabilities = BUBBLEWRAP
    image = "none: bubblewrap uses this machine's programs"
    socket: Path | None = None
    caveat = (
        "bubblewrap has no cgroup limits: memory is limited for each process and not in total, "
        "and CPU use is not limited. The creature sees this machine's programs, read-only."
    )

    def __init__(self, cache: Path) -> None:
        if sys.platform != "linux":
            raise SandboxUnavailable("bubblewrap runs on Linux only. Start Docker and try again.")
        self._cache = cache

    def prepare(self, progress: Progress) -> None:
        found = shutil.which("bwrap")
        if found in _PROBED:
            return
        if not found:
            packages.install(["bubblewrap"], "to run sandboxes without Docker", progress)
        probe = self.start(Description(["python3", "-I", "-c", ""], Limits(256, 1, 64, 8)))
        if probe.stop(grace=30) != 0:
            said = brief(probe.errors.decode(errors="replace"), 200)
            cure = "It needs version 0.8 or later and unprivileged user namespaces."
            if apparmor.blocks(said):
                cure = apparmor.cure(Path(shutil.which("bwrap") or "/usr/bin/bwrap").resolve())
            raise SandboxUnavailable(f"bubblewrap cannot run here ({said}). {cure}")
        _PROBED.add(shutil.which("bwrap"))

    def provide(self, image: Image, network: Network) -> None:
        if network.mode != "none":
            raise CannotProvide(
                f"bubblewrap cannot enforce the network mode {network.mode}. Use Docker, or none."
            )
        if image != Image():
            raise CannotProvide(
                "bubblewrap uses this machine's programs, so it has no packages, browser or image "
                "of its own. Use Docker, or unset those."
            )

    def start(self, description: Description) -> "Namespace":
        self.provide(description.image, description.network)
        user, group = workspace_owner()
        python, python_binds = _interpreter()
        binds = self.bind_mounts(description.mounts)
        binds += account_files(self._cache, user, group) + python_binds
        environment = {"PATH": "/usr/bin:/bin", **description.environment}
        environment["PATH"] = f"{_TOOLS}:{environment['PATH']}"
        if description.zone:
            rules = time_zone.rules_file(self._cache, description.zone)
            binds.append(BindMount(rules, str(time_zone.LOCAL_RULES)))
            name = time_zone.zone_name(description.zone)
            if (time_zone.DATABASE / name).is_file():
                environment["TZ"] = name
        views = [mount for mount in description.mounts if isinstance(mount, WorkspaceView)]
        bwrap = shutil.which("bwrap") or "bwrap"
        command: list[str] = []
        if os.getuid() == 0 or views:
            command, binds = self._stage(bwrap, binds, views)
        command += [bwrap, "--unshare-all", "--unshare-user", "--disable-userns"]
        command += ["--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        command += [
            "--hostname",
            "sandbox",
            *self._system_options(),
            "--proc",
            "/proc",
            "--dev",
            "/dev",
        ]
        limits = description.limits
        scratch = [Scratch("/dev/shm", 64), Scratch("/tmp", limits.tmp_mb)]
        scratch += [mount for mount in description.mounts if isinstance(mount, Scratch)]
        for mount in scratch:
            command += ["--size", str(mount.size_mb << 20), "--tmpfs", mount.target]
        for number, view in enumerate(views):
            command += ["--overlay-src", f"{_LOWER}{number}"]
            command += ["--overlay", *_upper_and_work(number), view.target]
        for bind in binds:
            command += ["--bind" if bind.writable else "--ro-bind", str(bind.source), bind.target]
        command += ["--symlink", str(python), f"{_TOOLS}/python3"]
        command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", description.workdir]
        for key, value in environment.items():
            command += ["--setenv", key, value]
        # Set inside the new user namespace, so that only this sandbox's processes count.
        confine = f"ulimit -c 0 -u {limits.processes} -d {limits.memory_mb << 10}; "
        confine += f'printf {_STARTED} >&2; exec "$@"'
        return Namespace([*command, "bash", "--norc", "-c", confine, "-", *description.command])

    def _stage(
        self, bwrap: str, binds: list[BindMount], views: list[WorkspaceView]
    ) -> tuple[list[str], list[BindMount]]:
        """Gives an outer bubblewrap that lays the mounts out in a private /tmp, and their places.

        Root needs it, because it goes on as a user who cannot reach the mounts' sources. A view
        needs it, because --tmp-overlay has no limit on its size.
        """
        staged = [replace(bind, source=Path(f"/tmp/{number}")) for number, bind in enumerate(binds)]
        setpriv = shutil.which("setpriv") or "setpriv"
        prefixes = _prefixes_outside_the_system(Path(bwrap), Path(setpriv))
        above: set[Path] = set()
        for path in (*prefixes, *map(Path, _PUBLIC_ETC)):
            above.update(path.parents[:-1])
        # Not all of /, whose mounts would have to hold still meanwhile, as an engine's do not.
        command = [bwrap, "--die-with-parent", "--bind", "/proc", "/proc", "--dev", "/dev"]
        command += ["--tmpfs", "/tmp"]
        for folder in sorted(above):  # Or bubblewrap would make them for root alone.
            command += ["--dir", str(folder)]
        for prefix in sorted(prefixes):
            command += ["--ro-bind", str(prefix), str(prefix)]
        command += self._system_options()
        for bind, stage in zip(binds, staged, strict=True):
            command += ["--bind", str(bind.source), str(stage.source)]
        folders: list[str] = []
        for number, view in enumerate(views):
            lower = self.mountable_folder(view.workspace)
            command += ["--ro-bind", str(lower), f"{_LOWER}{number}"]
            command += ["--perms", "1777", "--size", str(view.size_mb << 20)]
            command += ["--tmpfs", f"{_CHANGES}{number}"]
            folders += _upper_and_work(number)
        if os.getuid() == 0:
            command += _drop_root(setpriv)
        if folders:  # Made by the sandbox's user, who then owns the top of each view.
            script = f'mkdir -m 755 {" ".join(folders)} && exec "$@"'
            command += ["/bin/sh", "-c", script, "-"]
        return command, staged

    def _system_options(self) -> list[str]:
        options = []
        for path in map(Path, _SYSTEM + _PUBLIC_ETC):
            if path.is_symlink() and path.parent == Path("/"):
                options += ["--symlink", str(path.readlink()), str(path)]
            elif path.exists():
                options += ["--ro-bind", str(path), str(path)]
        home = self._cache.parent
        if _is_system(home):  # As under /usr/src: the other creatures must not show through.
            options += ["--tmpfs", str(home), "--remount-ro", str(home)]
        return options

    def require_running(self) -> None:
        """There is no engine that could stop."""

    def labelled(self, labels: Mapping[str, str]) -> list[Mapping[str, str]]:
        return []

    def remove(self, labels: Mapping[str, str]) -> None:
        """There are never any: the kernel ends a namespace when the thread that started it dies."""

    def close(self) -> None:
        """Nothing is held between sandboxes."""


def _is_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in _SYSTEM)


def _interpreter() -> tuple[Path, list[BindMount]]:
    """The Python that runs Torpor, which is known to be new enough, and the mounts it needs."""
    python = Path(sys.executable).resolve()
    base = Path(sys.base_prefix).resolve()
    if not python.is_relative_to(base):  # A copy in a venv.
        python = (base / "bin" / "python{}.{}".format(*sys.version_info)).resolve()
    needed = [] if _is_system(python) else [python, base / sys.platlibdir]
    return python, [BindMount(path, str(path)) for path in needed]


def _upper_and_work(number: int) -> list[str]:
    """Names the two folders in which an overlay keeps what is written to it."""
    return [f"{_CHANGES}{number}/upper", f"{_CHANGES}{number}/work"]


def _drop_root(setpriv: str) -> list[str]:
    """Goes on as an unprivileged user, since bubblewrap would map the sandbox's user to root."""
    user, group = workspace_owner()
    command = ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", setpriv, "--inh-caps=-all"]
    return [*command, f"--reuid={user}", f"--regid={group}", "--clear-groups", "--pdeathsig=KILL"]


def _prefixes_outside_the_system(*tools: Path) -> set[Path]:
    """Finds the prefix of each tool from elsewhere, which holds the libraries beside it."""
    prefixes = set()
    for tool in tools:
        if tool.is_absolute() and not _is_system(tool):
            prefixes.add(tool.parent.parent if len(tool.parts) > 3 else tool.parent)
    return prefixes


class Namespace:
    def __init__(self, command: list[str]) -> None:
        self.errors = b""
        self.refused_hosts: list[str] = []
        try:
            # No environment: the sandbox can read that of its first process, which is bubblewrap.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={},
                cwd="/",
                start_new_session=True,
            )
        except OSError as error:
            raise SandboxUnavailable(f"Cannot start bubblewrap: {error}") from error
        pipes = (self._process.stdin, self._process.stdout, self._process.stderr)
        self._pipes = [pipe for pipe in pipes if pipe]
        self._input, self._output, self._error_output = (pipe.fileno() for pipe in self._pipes)
        self._open = {self._output, self._error_output}
        self._status: int | None = None
        self._started = False
        self._killed_by_us = False
        os.set_blocking(self._input, False)

    def send(self, data: bytes, timeout: float) -> None:
        end = time.monotonic() + timeout
        rest = memoryview(data)
        while rest:
            _wait_for({self._input}, select.POLLOUT, end)
            with suppress(BlockingIOError):
                rest = rest[os.write(self._input, rest) :]

    def receive(self, timeout: float) -> bytes:
        data = self._read(timeout)
        if not (data or self._started):  # Nothing ran, so this is no fault of what was to run.
            said = brief(self.errors.decode(errors="replace"), 300)
            raise SandboxUnavailable(f"bubblewrap could not start a sandbox: {said}")
        return data

    def _read(self, timeout: float) -> bytes:
        end = time.monotonic() + timeout
        while self._open:
            for pipe in _wait_for(self._open, select.POLLIN, end):
                data = os.read(pipe, 1 << 16)
                if not data:
                    self._open.remove(pipe)
                elif pipe == self._output:
                    return data
                else:
                    self._keep_errors(data)
        return b""

    def _keep_errors(self, data: bytes) -> None:
        errors = self.errors + data
        if not self._started and _STARTED.encode() in errors:
            self._started = True
            errors = errors.partition(_STARTED.encode())[2]
        self.errors = errors[-ERRORS_KEPT:]

    def stop(self, grace: float = 0) -> int:
        if self._status is None:
            if self._drain(grace):
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(grace)
            if self._process.poll() is None:
                self._killed_by_us = True
                os.killpg(self._process.pid, signal.SIGKILL)
            self._pipes[0].close()
            self._drain(10)  # The pipes close when the last process inside has gone.
            status = self._process.wait()
            self._status = status if status >= 0 else 128 - status
            for pipe in self._pipes:
                pipe.close()
        return self._status

    def was_ended_from_outside(self) -> bool:
        # Nothing inside can signal bubblewrap itself, which passes on a signal as an exit status.
        return self._process.returncode < 0 and not self._killed_by_us

    def _drain(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        try:
            while self._read(end - time.monotonic()):
                pass
        except TimeoutError:
            return False
        return True


def _wait_for(pipes: set[int], event: int, end: float) -> list[int]:
    poll = select.poll()
    for pipe in pipes:
        poll.register(pipe, event)
    left = end - time.monotonic()
    ready = poll.poll(left * 1000) if left > 0 else []
    if not ready:
        raise TimeoutError
    return [pipe for pipe, _ in ready]
