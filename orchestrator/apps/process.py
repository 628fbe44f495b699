"""One run of an app's command in a sandbox of its own, as the host sees it."""

import itertools
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from orchestrator.apps.log import AppLog
from orchestrator.clock import Deadline, OutOfTime
from orchestrator.home.app_files import as_app
from orchestrator.home.disk import write_folder
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.sandbox import inside, layout
from orchestrator.sandbox.inside import tunnel
from orchestrator.sandbox.operator_folders import operator_folders
from orchestrator.sandbox.protocol import (
    Description,
    Mount,
    Sandbox,
    SandboxUnavailable,
    StaticFiles,
    require_not_lost,
)
from orchestrator.settings.schema import SandboxSettings
from orchestrator.text import short_hash

INNER_PORT = 8000
"""The command listens here, whichever port the host offers."""
GRACE_SECONDS = 5
_SCRIPTS = "/opt/torpor/app"
_SEND_SECONDS = 20
_KILLED = 137
_PORTS: TypeAdapter[list[int]] = TypeAdapter(
    Annotated[list[Annotated[int, Field(ge=0, le=65_535)]], Field(max_length=20)]
)


@dataclass(frozen=True)
class Recipe:
    """All that goes into a run. When any of it changes, the app is started again."""

    order: int
    """The event that asked for it."""
    command: str
    limits: SandboxSettings
    access: layout.Access


class AppProcess:
    """Other threads may call `connect`. All else belongs to the thread that made it."""

    def __init__(
        self, sandbox: Sandbox, creature: CreaturePaths, recipe: Recipe, log: AppLog
    ) -> None:
        self.ports: list[int] | None = None
        """Those on which it listens. None until the command has started."""
        self._sandbox = sandbox
        self._log = log
        self._numbers = itertools.count(1)
        self._has_ended = False
        self._broke_tunnel = False
        self._process = sandbox.start(_describe(sandbox, creature, recipe))
        self._tunnel = tunnel.Tunnel(self._send)
        order = {
            "command": recipe.command,
            "variables": recipe.access.variables,
            "port": INNER_PORT,
            "grace": GRACE_SECONDS,
        }
        with suppress(BrokenPipeError, TimeoutError):  # `follow` will see it fail.
            self._send(json.dumps(order).encode() + b"\n")

    def _send(self, data: bytes) -> None:
        """Any thread may call it, so a lost engine is left for `follow` to report."""
        try:
            self._process.send(data, _SEND_SECONDS)
        except SandboxUnavailable as error:
            raise BrokenPipeError from error

    @property
    def refused_hosts(self) -> list[str]:
        return self._process.refused_hosts

    def connect(self) -> tunnel.Stream:
        """Opens a connection to the app's port. If nothing listens there, it ends at once."""
        number = next(self._numbers)
        stream = self._tunnel.add_stream(number)
        self._tunnel.send(tunnel.OPEN, number=number)
        if self._tunnel.is_broken:
            stream.close()
        return stream

    def follow(self, seconds: float) -> bool:
        """Passes on its output and its answers for a while, and says whether it still runs."""
        deadline = Deadline(seconds)
        with suppress(TimeoutError, OutOfTime):
            while not self._has_ended:
                received = self._process.receive(deadline.left())
                self._has_ended = not received
                self._take(received)
        return not (self._has_ended or self._tunnel.is_broken)

    def _take(self, received: bytes) -> None:
        try:
            for kind, _, data in self._tunnel.feed(received):
                if kind == tunnel.OUTPUT:
                    self._log.add_output(data)
                elif kind == tunnel.PORTS:
                    self.ports = _PORTS.validate_json(data)
                else:
                    raise tunnel.BrokenTunnel
        except (tunnel.BrokenTunnel, ValidationError):
            self._broke_tunnel = True
            self._has_ended = True

    def how_it_ended(self) -> str:
        """Describes the end of a run. Raises SandboxUnavailable if the app was not to blame."""
        self._tunnel.close()
        require_not_lost(self._sandbox, self._process)
        status = self._process.stop()
        self._log.add_output(self._process.errors)
        self._log.end_line()
        if self._broke_tunnel:
            return "it disturbed the process that connects it to the host"
        if status == _KILLED:
            return "it was killed, perhaps for want of memory"
        return f"signal {status - 128}" if 128 < status < 160 else f"exit status {status}"

    def stop(self) -> None:
        """Sends the command SIGTERM, and ends the sandbox once it has had time to finish."""
        try:
            self._tunnel.send(tunnel.STOP)
            self.follow(GRACE_SECONDS + 2)
            self._log.end_line()
        finally:
            self._tunnel.close()
            self._process.stop()


def _describe(sandbox: Sandbox, creature: CreaturePaths, recipe: Recipe) -> Description:
    mounts: list[Mount] = [
        layout.workspace_mount(creature, writable=True),
        *operator_folders(recipe.limits.mounts, creature.home, sandbox.socket),
        layout.kit(creature.home),
        _scripts(creature.home),
    ]
    plain = layout.describe(creature, recipe.limits, f"{_SCRIPTS}/serve_app.py", mounts)
    return replace(plain, labels=layout.labels(as_app(creature)), network=recipe.access.network)


def _scripts(home: Home) -> StaticFiles:
    folder = Path(inside.__file__).parent
    files = {name: (folder / name).read_bytes() for name in ("serve_app.py", "tunnel.py")}
    version = short_hash(b"\0".join(files.values()))
    return StaticFiles(write_folder(home.cache / f"app-{version}", files), _SCRIPTS)
