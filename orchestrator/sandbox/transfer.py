"""Files into and out of a workspace, as a stream that the host checks piece by piece."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from orchestrator.errors import TorporError
from orchestrator.home.paths import Home, is_a_home
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.inside.pieces import pieces, place
from orchestrator.text import brief

_MOST_ENTRIES = 1_000_000


@dataclass
class Copied:
    to: str
    limit_mb: int
    files: int = 0
    size: int = 0
    left_out: list[str] = field(default_factory=list)
    has_git: bool = False
    _entries: int = 0

    def count(self, path: str, kind: str, data: str) -> None:
        self._entries += 1
        self.files += kind in ("file", "program")
        self.size += len(data.rstrip("=")) * 3 // 4 * (kind != "link")
        self.has_git |= ".git" in path.lower().split("/")
        if self.size > self.limit_mb << 20 or self._entries > _MOST_ENTRIES:
            raise TorporError(f"That is over sandbox.workspace_mb ({self.limit_mb:,} MB).")


def inside(typed: str) -> PurePosixPath:
    path = PurePosixPath(layout.WORKSPACE, typed.replace("~", ".home", typed.startswith("~")))
    if ".." in path.parts or not path.is_relative_to(layout.WORKSPACE):
        raise TorporError(f"{brief(typed, 100)} is not in the workspace. Name a path inside it.")
    return path


def copy_in(
    bench: CommandRunner,
    source: Path,
    target: PurePosixPath,
    limit_mb: int,
    home: Home,
    skip: Callable[[Path], bool] = lambda _: False,
) -> Copied:
    """Like cp, it writes over files of the same name. It leaves out this home and any other."""
    copied = Copied(str(target), limit_mb)
    for piece in pieces(source, lambda path: path == home.root or is_a_home(path) or skip(path)):
        copied.count(piece["path"], piece["kind"], piece.get("data", ""))
        if piece["kind"] == "special":
            copied.left_out.append(piece["path"])
        elif trouble := bench.place(str(target), piece):
            raise TorporError(f"Could not write in the workspace: {brief(trouble, 300)}")
    return copied


def copy_out(bench: CommandRunner, source: PurePosixPath, target: Path, limit_mb: int) -> Copied:
    """Only folders and plain files come out, so nothing that is written can lead elsewhere."""
    copied, draft = (
        Copied(str(target), limit_mb),
        Path(tempfile.mkdtemp(dir=target.parent, prefix=".copying-")),
    )
    try:
        for piece in bench.pieces(str(source)):
            path = PurePosixPath(piece.path)
            if piece.kind == "trouble" or path.is_absolute() or ".." in path.parts:
                raise TorporError(
                    f"Could not read {source}: {brief(piece.data or piece.path, 300)}"
                )
            copied.count(piece.path, piece.kind, piece.data)
            if piece.kind in ("link", "special"):
                copied.left_out += [piece.path] * (len(copied.left_out) < 1000)
            else:
                place(draft / "copy", piece.model_dump())
        if not (draft / "copy").exists():
            raise TorporError(f"{source} is no plain file or folder.")
        (draft / "copy").replace(target)
    except ValueError as error:
        raise TorporError(f"The sandbox sent what is no file: {brief(str(error), 200)}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return copied
