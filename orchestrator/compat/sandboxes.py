"""The released ways to make, mount and fill a workspace, which took it for a host's folder."""

import base64
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from pydantic import BaseModel, Field

from orchestrator.clock import Clock, Deadline
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import create_records
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner, Part
from orchestrator.sandbox.inside.pieces import read_parts, write_part
from orchestrator.sandbox.lines import faults_as_errors
from orchestrator.sandbox.local import BindMount, LocalWorkspaces
from orchestrator.sandbox.protocol import Mount, Sandbox, Workspace
from orchestrator.settings.schema import SandboxSettings

PieceFields = dict[str, Any]


def make_workspace(creature: CreaturePaths) -> None:
    LocalWorkspaces().make_workspace(Workspace(creature))


def found(
    creature: CreaturePaths,
    purpose: str,
    genome: Mapping[str, bytes],
    clock: Clock,
    ancestor: Mapping[str, bytes] | None = None,
) -> None:
    create_records(creature, purpose, genome, clock, ancestor)
    make_workspace(creature)


def workspace(
    creature: CreaturePaths, target: str = layout.WORKSPACE, *, writable: bool = False
) -> BindMount:
    mount = layout.workspace_mount(creature, target, writable=writable)
    return LocalWorkspaces().bind_mounts([mount])[0]


class Piece(BaseModel):
    path: str = Field(default="", max_length=4096)
    kind: Literal["folder", "file", "program", "more", "link", "special", "trouble", "end"]
    data: str = ""


def _as_piece(part: Part) -> PieceFields:
    if part.kind == "unreadable":
        return {"kind": "trouble", "data": part.data.decode(errors="replace")}
    piece = {"path": part.name, "kind": part.kind}
    if part.kind == "link":
        piece["data"] = os.fsdecode(part.data)
    elif part.kind in ("file", "more"):
        piece["data"] = base64.b64encode(part.data).decode()
    if part.kind == "file" and part.mode & stat.S_IXUSR:
        piece["kind"] = "program"
    return piece


def _as_part(piece: Mapping[str, Any]) -> Part:
    kind = piece["kind"]
    text = piece.get("data", "")
    return Part.model_construct(
        path=quote(os.fsencode(piece["path"])),
        kind="file" if kind == "program" else kind,
        mode=0o755 if kind == "program" else 0o644,
        data=os.fsencode(text) if kind == "link" else base64.b64decode(text),
    )


def pieces(
    top: Path, skip: Callable[[Path], bool] = lambda _: False, name: str = "."
) -> Iterator[PieceFields]:
    for fields in read_parts(top / name, skip):
        piece = _as_piece(Part.model_construct(**fields))
        if piece["kind"] == "trouble":
            raise OSError(piece["data"])
        yield {**piece, "path": Path(name, piece["path"]).as_posix()}


def place(top: Path, piece: PieceFields) -> None:
    write_part(top, vars(_as_part(piece)), overwrite=True)


class Bench(CommandRunner):
    def place(self, top: str, piece: Mapping[str, Any]) -> str:
        return self.unpack(top, [_as_part(piece)], overwrite=True)

    def pieces(self, top: str) -> Iterator[Piece]:
        for part in self.pack(top, with_top=True):
            yield Piece(**_as_piece(part))


@contextmanager
def files_of(
    sandbox: Sandbox, creature: CreaturePaths, limits: SandboxSettings, *, writable: bool = False
) -> Iterator[Bench]:
    mounts: list[Mount] = [layout.workspace_mount(creature, writable=writable)]
    with (
        faults_as_errors(),
        Bench(sandbox, creature, layout.plain(limits), mounts, Deadline(6 * 3600)) as bench,
    ):
        yield bench
