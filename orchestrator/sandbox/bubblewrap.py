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

from orchestrator.sandbox import packages
from orchestrator.sandbox.accounts import account_files
from orchestrator.sandbox.protocol import (
    ERRORS_KEPT,
    Bind,
    CannotProvide,
    Description,
    Image,
    Limits,
    Network,
    Progress,
    SandboxUnavailable,
    Scratch,
    workspace_owner,
)
from orchestrator.text import brief

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
_PUBLIC_ETC = ("/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/os-release")
_STARTED = "torpor-sandbox-started"
_TOOLS = "/opt/torpor/bin"
_WORKING: set[str | None] = set()
"""A probe takes as long as a short wake, so a process makes it once."""


class BubblewrapSandbox:
    name = engine = "bubblewrap"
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
        if (found := shutil.which("bwrap")) in _WORKING:
            return
        if not found:
            packages.install(["bubblewrap"], "to run sandboxes without Docker", progress)
        probe = self.start(Description(["python3", "-I", "-c", ""], Limits(256, 1, 64, 8)))
        if probe.stop(grace=30) != 0:
            raise SandboxUnavailable(
                f"bubblewrap cannot run here ({brief(probe.errors.decode(errors='replace'), 200)})."
                " It needs version 0.8 or later and unprivileged user namespaces."
            )
        _WORKING.add(shutil.which("bwrap"))

    def provide(self, image: Image, network: Network) -> None:
        # Its only other network is the host's own, with every service on loopback.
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
        binds = [mount for mount in description.mounts if isinstance(mount, Bind)]
        binds += account_files(self._cache, user, group) + python_binds
        bwrap = shutil.which("bwrap") or "bwrap"
        command: list[str] = []
        if os.getuid() == 0:
            command, binds = _drop_root(bwrap, self._system(), binds, user, group)
        command += [bwrap, "--unshare-all", "--unshare-user", "--disable-userns"]
        command += ["--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        command += ["--hostname", "sandbox", *self._system(), "--proc", "/proc", "--dev", "/dev"]
        limits = description.limits
        scratch = [Scratch("/dev/shm", 64), Scratch("/tmp", limits.tmp_mb)]
        for mount in scratch + [m for m in description.mounts if isinstance(m, Scratch)]:
            command += ["--size", str(mount.size_mb << 20), "--tmpfs", mount.target]
        for bind in binds:
            command += ["--bind" if bind.writable else "--ro-bind", str(bind.source), bind.target]
        command += ["--symlink", str(python), f"{_TOOLS}/python3"]
        command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", description.workdir]
        environment = {"PATH": "/usr/bin:/bin", **description.environment}
        environment["PATH"] = f"{_TOOLS}:{environment['PATH']}"
        for key, value in environment.items():
            command += ["--setenv", key, value]
        # Set inside the new user namespace, so that only this sandbox's processes count.
        confine = f"ulimit -c 0 -u {limits.processes} -d {limits.memory_mb << 10}; "
        confine += f'printf {_STARTED} >&2; exec "$@"'
        return Namespace([*command, "bash", "--norc", "-c", confine, "-", *description.command])

    def _system(self) -> list[str]:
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


def _interpreter() -> tuple[Path, list[Bind]]:
    """The Python that runs Torpor, which is known to be new enough, and the mounts it needs."""
    python = Path(sys.executable).resolve()
    if not python.is_relative_to(base := Path(sys.base_prefix).resolve()):  # A copy in a venv.
        python = (base / "bin" / "python{}.{}".format(*sys.version_info)).resolve()
    needed = [] if _is_system(python) else [python, base / sys.platlibdir]
    return python, [Bind(path, str(path)) for path in needed]


def _drop_root(
    bwrap: str, system: list[str], binds: list[Bind], user: int, group: int
) -> tuple[list[str], list[Bind]]:
    """A command that goes on as an unprivileged user, and where that user finds the mounts.

    Started by root, bubblewrap would map the sandbox's user to root. But no other user can reach
    the mounts' sources, so an outer bubblewrap first lays them out in a private /tmp.
    """
    staged = [replace(bind, source=Path(f"/tmp/{number}")) for number, bind in enumerate(binds)]
    setpriv = shutil.which("setpriv") or "setpriv"
    # A tool from elsewhere comes with its prefix, for the libraries beside it.
    tools = (Path(tool) for tool in (bwrap, setpriv) if Path(tool).is_absolute())
    prefixes = {t.parents[1 if len(t.parts) > 3 else 0] for t in tools if not _is_system(t)}
    above = {
        folder for path in (*prefixes, *map(Path, _PUBLIC_ETC)) for folder in path.parents[:-1]
    }
    # Not all of /, whose mounts would have to hold still meanwhile, as an engine's do not.
    command = [bwrap, "--die-with-parent", "--bind", "/proc", "/proc", "--dev", "/dev"]
    command += ["--tmpfs", "/tmp"]
    for folder in sorted(above):  # Or bubblewrap would make them for root alone.
        command += ["--dir", str(folder)]
    for prefix in sorted(prefixes):
        command += ["--ro-bind", str(prefix), str(prefix)]
    command += system
    for bind, stage in zip(binds, staged, strict=True):
        command += ["--bind", str(bind.source), str(stage.source)]
    command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", setpriv, "--inh-caps=-all"]
    command += [f"--reuid={user}", f"--regid={group}", "--clear-groups", "--pdeathsig=KILL"]
    return command, staged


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
        self._input, self._output, self._complaints = (pipe.fileno() for pipe in self._pipes)
        self._open = {self._output, self._complaints}
        self._status: int | None = None
        self._started = False
        os.set_blocking(self._input, False)

    def send(self, data: bytes, timeout: float) -> None:
        end, rest = time.monotonic() + timeout, memoryview(data)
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
                if not (data := os.read(pipe, 1 << 16)):
                    self._open.remove(pipe)
                elif pipe == self._output:
                    return data
                else:
                    said = self.errors + data
                    if not self._started and _STARTED.encode() in said:
                        self._started, said = True, said.partition(_STARTED.encode())[2]
                    self.errors = said[-ERRORS_KEPT:]
        return b""

    def stop(self, grace: float = 0) -> int:
        if self._status is None:
            if self._drain(grace):
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(grace)
            if self._process.poll() is None:
                os.killpg(self._process.pid, signal.SIGKILL)
            self._pipes[0].close()
            self._drain(10)  # The pipes close when the last process inside has gone.
            status = self._process.wait()
            self._status = status if status >= 0 else 128 - status
            for pipe in self._pipes:
                pipe.close()
        return self._status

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
    if left <= 0 or not (ready := poll.poll(left * 1000)):
        raise TimeoutError
    return [pipe for pipe, _ in ready]
