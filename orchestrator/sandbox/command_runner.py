"""The host's end of a sandbox that runs commands and handles files on request."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Literal, Self, TypeVar

from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter

from orchestrator.clock import Deadline
from orchestrator.home.paths import CreaturePaths
from orchestrator.sandbox import layout
from orchestrator.sandbox.lines import Lines
from orchestrator.sandbox.protocol import Mount, Sandbox
from orchestrator.settings.schema import SandboxSettings

T = TypeVar("T")
_LINE_LIMIT = 4_000_000
_BATCH = 500_000
_SLACK = 30
_FILE_WORK = 900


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


class Piece(BaseModel):
    path: str = Field(default="", max_length=4096)
    kind: Literal["folder", "file", "program", "more", "link", "special", "trouble", "end"]
    data: str = ""


class PartHeader(BaseModel):
    path: str = Field(max_length=3 * 4096)
    """Quoted as in a URL."""
    kind: Literal["folder", "file", "more", "link", "special", "unreadable"]
    mode: int = Field(default=0, ge=0, le=0o777)
    mtime_ns: int = Field(default=0, gt=-(1 << 63), lt=1 << 63)


class Part(PartHeader):
    """Like a piece, with all that it takes to put a workspace back as it was."""

    data: Base64Bytes = b""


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
        self._process = layout.start(sandbox, creature, settings, script, mounts, access)
        self._lines = Lines(self._process, deadline, _LINE_LIMIT)

    def run(self, command: str, timeout: float) -> CommandResult:
        return self._ask(CommandResult, timeout + _SLACK, "run", command=command, timeout=timeout)

    def measure(self, folder: str, limit: int) -> int:
        return self._ask(_Size, _FILE_WORK, "measure", folder=folder, limit=limit).size

    def copy(self, source: str, target: str) -> str:
        """What could not be copied, if anything."""
        return self._ask(_Trouble, _FILE_WORK, "copy", source=source, target=target).trouble

    def empty(self, folder: str) -> str:
        """What could not be deleted, if anything."""
        return self._ask(_Trouble, _FILE_WORK, "empty", folder=folder).trouble

    def collect(self, folder: str, max_files: int, max_bytes: int) -> Collected:
        return self._ask(
            Collected, _SLACK, "collect", folder=folder, max_files=max_files, max_bytes=max_bytes
        )

    def is_folder(self, path: str) -> bool:
        return self.run(f"test -d {shlex.quote(path)}", _SLACK).status == 0

    def place(self, top: str, piece: Mapping[str, Any]) -> str:
        """What went wrong, if anything."""
        return self._ask(_Trouble, _FILE_WORK, "place", top=top, piece=piece).trouble

    def pieces(self, top: str) -> Iterator[Piece]:
        while (piece := self._ask(Piece, _FILE_WORK, "next_piece", top=top)).kind != "end":
            yield piece

    def stamp(self, top: str) -> str:
        """Changes when anything in the folder does."""
        return self._ask(_Stamp, _FILE_WORK, "stamp", top=top).stamp

    def pack(self, top: str) -> Iterator[Part]:
        while parts := self._ask(_Parts, _FILE_WORK, "pack", top=top).parts:
            yield from parts

    def unpack(self, top: str, parts: Iterable[Part]) -> str:
        """Fills an empty folder. What went wrong, if anything."""
        batch, size = [], 0
        for part in parts:
            batch.append(part.model_dump(mode="json"))
            if (size := size + 200 + len(part.path) + len(part.data)) > _BATCH:
                if trouble := self._unpack(top, batch):
                    return trouble
                batch, size = [], 0
        return self._unpack(top, batch) or self._ask(_Trouble, _FILE_WORK, "seal").trouble

    def _unpack(self, top: str, parts: list[dict[str, Any]]) -> str:
        return self._ask(_Trouble, _FILE_WORK, "unpack", top=top, parts=parts).trouble

    @property
    def refused_hosts(self) -> list[str]:
        return self._process.refused_hosts

    def _ask(self, shape: type[T], patience: float, do: str, **request: Any) -> T:
        self._lines.send({"do": do, **request}, _SLACK)
        answer: T = self._lines.receive(_adapter(shape), patience)  # type: ignore[arg-type]
        return answer

    def close(self) -> None:
        self._process.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
