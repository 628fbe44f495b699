"""The host's end of a sandbox that runs commands and handles files on request."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, Self, TypeVar

from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter

from orchestrator.clock import Deadline
from orchestrator.home.paths import CreaturePaths
from orchestrator.sandbox import layout
from orchestrator.sandbox.inside.pieces import TOP, unquoted
from orchestrator.sandbox.lines import Lines
from orchestrator.sandbox.protocol import Mount, Sandbox, require_not_lost
from orchestrator.settings.schema import SandboxSettings

T = TypeVar("T")
_LINE_LIMIT = 4_000_000
_BATCH_BYTES = 500_000
_HEADER_BYTES = 200
_ANSWER_SECONDS = 30
_FILE_WORK_SECONDS = 900


class CommandResult(BaseModel):
    output: str = Field(max_length=100_000)
    status: int | None
    """None when the command did not end by itself."""


class CollectedFile(BaseModel):
    path: str
    content: Base64Bytes | None
    """None for a link or a special file."""


class Collected(BaseModel):
    files: list[CollectedFile]
    too_large: bool


class PartHeader(BaseModel):
    path: str = Field(max_length=3 * 4096)
    """Quoted as in a URL."""
    kind: Literal["folder", "file", "more", "link", "special", "unreadable"]
    mode: int = Field(default=0, ge=0, le=0o777)
    mtime_ns: int = Field(default=0, gt=-(1 << 63), lt=1 << 63)


class Part(PartHeader):
    """A folder, a link or up to a megabyte of a file, on its way into or out of a workspace."""

    data: Base64Bytes = b""

    @property
    def name(self) -> str:
        """The path, as the file system spells it."""
        return unquoted(self.path)


class LookedAt(BaseModel):
    """A folder, a file or a link in a workspace, unless `trouble` says why it cannot be read."""

    name: str = Field(default="", max_length=1000)
    kind: Literal["folder", "file", "link", "special"] = "special"
    size: int = Field(default=0, ge=0, lt=1 << 63)
    mtime: int = Field(default=0, ge=0, le=1 << 33)
    entries: list["LookedAt"] = []
    data: Base64Bytes = b""
    trouble: str = Field(default="", max_length=1000)


class _Parts(BaseModel):
    parts: list[Part]


class _Stamp(BaseModel):
    stamp: str = Field(max_length=64)


class _Size(BaseModel):
    size: int


class _Trouble(BaseModel):
    trouble: str = Field(max_length=1000)


class CommandRunner:
    """Every request may raise LineFault: what runs inside can kill or imitate the other end."""

    def __init__(
        self,
        sandbox: Sandbox,
        creature: CreaturePaths,
        settings: SandboxSettings,
        mounts: Sequence[Mount],
        deadline: Deadline,
        access: layout.Access = layout.NO_ACCESS,
    ) -> None:
        script = f"{layout.KIT}/bench.py"
        self._sandbox = sandbox
        self._process = layout.start(sandbox, creature, settings, script, mounts, access)
        self._lines = Lines(self._process, deadline, _LINE_LIMIT)

    def wait_until_ready(self) -> None:
        """Some back ends find out only now that the sandbox cannot start."""
        self._ask(dict, _ANSWER_SECONDS, "ready")

    def run(self, command: str, timeout: float) -> CommandResult:
        return self._ask(
            CommandResult, timeout + _ANSWER_SECONDS, "run", command=command, timeout=timeout
        )

    def measure(self, folder: str, limit: int) -> int:
        return self._ask(_Size, _FILE_WORK_SECONDS, "measure", folder=folder, limit=limit).size

    def copy(self, source: str, target: str) -> str:
        """Copies a folder's contents, and says what could not be copied, if anything."""
        return self._ask(_Trouble, _FILE_WORK_SECONDS, "copy", source=source, target=target).trouble

    def empty(self, folder: str) -> str:
        """Deletes a folder's contents, and says what could not be deleted, if anything."""
        return self._ask(_Trouble, _FILE_WORK_SECONDS, "empty", folder=folder).trouble

    def collect(self, folder: str, max_files: int, max_bytes: int) -> Collected:
        return self._ask(
            Collected,
            _ANSWER_SECONDS,
            "collect",
            folder=folder,
            max_files=max_files,
            max_bytes=max_bytes,
        )

    def is_folder(self, path: str) -> bool:
        return self.run(f"test -d {shlex.quote(path)}", _ANSWER_SECONDS).status == 0

    def stamp(self, top: str) -> str:
        """Gives a hash that changes when anything in the folder does."""
        return self._ask(_Stamp, _FILE_WORK_SECONDS, "stamp", top=top).stamp

    def look(self, path: str, most_entries: int, most_bytes: int) -> LookedAt:
        limits = {"most_entries": most_entries, "most_bytes": most_bytes}
        return self._ask(LookedAt, _ANSWER_SECONDS, "look", path=path, **limits)

    def pack(self, top: str, *, with_top: bool = False, without: str = "") -> Iterator[Part]:
        """Reads a file or a folder. The part for the top folder itself comes only if asked for."""
        while parts := self._ask(
            _Parts, _FILE_WORK_SECONDS, "pack", top=top, without=without
        ).parts:
            for part in parts:
                if with_top or (part.path, part.kind) != (TOP, "folder"):
                    yield part

    def unpack(self, top: str, parts: Iterable[Part], *, overwrite: bool = False) -> str:
        """Writes the parts, and says what went wrong, if anything.

        It restores them in an empty folder, with their modes and times. With `overwrite` it acts
        like cp instead: it replaces files, and keeps only whether each is executable.
        """
        for batch in _batches(parts):
            request = {"top": top, "parts": batch, "overwrite": overwrite}
            if trouble := self._ask(_Trouble, _FILE_WORK_SECONDS, "unpack", **request).trouble:
                return trouble
        return self._ask(_Trouble, _FILE_WORK_SECONDS, "restore_modes").trouble

    def require_not_lost(self) -> None:
        """Ends the sandbox after a LineFault. Raises SandboxUnavailable if no command caused it."""
        require_not_lost(self._sandbox, self._process)

    @property
    def refused_hosts(self) -> list[str]:
        return self._process.refused_hosts

    def _ask(self, shape: type[T], patience: float, do: str, **request: Any) -> T:
        self._lines.send({"do": do, **request}, _ANSWER_SECONDS)
        answer: T = self._lines.receive(_adapter(shape), patience)  # type: ignore[arg-type]
        return answer

    def close(self) -> None:
        self._process.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _batches(parts: Iterable[Part]) -> Iterator[list[dict[str, Any]]]:
    batch = []
    size = 0
    for part in parts:
        batch.append(part.model_dump(mode="json"))
        size += _HEADER_BYTES + len(part.path) + len(part.data)
        if size > _BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    yield batch


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
