"""What every sandbox back end offers: start a described process, and give back its pipes."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from orchestrator.errors import TorporError

Progress = Callable[[str], None]
NOBODY = 65534
ERRORS_KEPT = 4000
"""Bytes of a process's standard error that the host keeps: the end of it."""


class SandboxUnavailable(TorporError):
    """The back end cannot run anything. Never the fault of what was to be run."""


class CannotProvide(TorporError):
    """The settings ask for what this back end cannot give, or must not. Waiting will not help."""


@dataclass(frozen=True)
class Bind:
    """A folder of the host's, seen inside."""

    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Scratch:
    """An empty writable folder that vanishes with the sandbox."""

    target: str
    size_mb: int


Mount = Bind | Scratch


@dataclass(frozen=True)
class Limits:
    memory_mb: int
    cpus: float
    processes: int
    tmp_mb: int


@dataclass(frozen=True)
class Network:
    mode: str = "none"
    """Or `allowlist`, or `open`."""
    hosts: Sequence[str] = ()


@dataclass(frozen=True)
class Image:
    """Torpor's own with more packages, or another by name."""

    packages: tuple[str, ...] = ()
    name: str | None = None


@dataclass(frozen=True)
class Description:
    """A process with no privileges, and nothing writable but /tmp and its mounts."""

    command: Sequence[str]
    limits: Limits
    mounts: Sequence[Mount] = ()
    workdir: str = "/"
    environment: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    network: Network = Network()
    image: Image = Image()


class Process(Protocol):
    errors: bytes
    refused_hosts: list[str]
    """What its allowlist kept it from. Known once it has stopped."""

    def send(self, data: bytes, timeout: float) -> None:
        """Raises TimeoutError if the process does not read, or BrokenPipeError if it has ended."""

    def receive(self, timeout: float) -> bytes:
        """The next bytes of standard output, or none at its end. Raises TimeoutError."""

    def stop(self, grace: float = 0) -> int:
        """Ends the sandbox and all in it, after `grace` seconds at most. Gives the exit status."""


class Sandbox(Protocol):
    name: str
    engine: str
    image: str
    """What runs the sandboxes and what is in them, for the operator to read."""
    caveat: str
    """What this back end cannot enforce, for the operator to read."""
    socket: Path | None
    """Where the engine listens on this machine."""

    def prepare(self, progress: Progress) -> None:
        """Does whatever `start` needs done first. Quick when there is nothing to do."""

    def provide(self, image: Image, network: Network) -> None:
        """Makes the image if need be. Raises CannotProvide, and never gives less than was asked."""

    def start(self, description: Description) -> Process: ...

    def require_running(self) -> None:
        """Raises SandboxUnavailable if the engine has gone, or is on its way down."""

    def labelled(self, labels: Mapping[str, str]) -> list[Mapping[str, str]]:
        """All the labels of each sandbox, or remnant of one, that has these."""

    def remove(self, labels: Mapping[str, str]) -> None:
        """Ends the sandboxes with these labels that a killed host left behind."""

    def close(self) -> None: ...


def workspace_owner() -> tuple[int, int]:
    """The operator's user and group, or unprivileged ones when the operator is root."""
    return (os.getuid(), os.getgid()) if os.getuid() else (NOBODY, NOBODY)
