"""Copies files into and out of a workspace, as a stream that the host checks part by part."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from orchestrator.errors import TorporError
from orchestrator.home.paths import Home, is_a_home
from orchestrator.sandbox import layout, placing
from orchestrator.sandbox.command_runner import CommandRunner, Part
from orchestrator.sandbox.inside.pieces import SIZE, read_parts, write_part
from orchestrator.text import brief

MOST_ENTRIES = 1_000_000
_MOST_LEFT_OUT = 1000
_MOST_LINKS = 50_000
_LONGEST_LINK = 1024


@dataclass
class Copied:
    to: str
    limit_mb: int
    files: int = 0
    size: int = 0
    left_out: list[str] = field(default_factory=list)
    has_git: bool = False
    _entries: int = 0

    def count(self, path: str, kind: str, data: bytes | str) -> None:
        """Adds a part to the totals, and holds them to the limit. Text is read as base64."""
        self._entries += 1
        if kind in ("file", "program"):
            self.files += 1
        if kind != "link":
            self.size += len(data) if isinstance(data, bytes) else len(data.rstrip("=")) * 3 // 4
        if ".git" in path.lower().split("/"):
            self.has_git = True
        if self.size > self.limit_mb << 20 or self._entries > MOST_ENTRIES:
            raise TorporError(f"That is over sandbox.workspace_mb ({self.limit_mb:,} MB).")


def inside(typed: str) -> PurePosixPath:
    """Gives the full path in a sandbox for one that the operator typed."""
    relative = f".home{typed[1:]}" if typed.startswith("~") else typed
    path = PurePosixPath(layout.WORKSPACE, relative)
    if ".." in path.parts or not path.is_relative_to(layout.WORKSPACE):
        raise TorporError(f"{brief(typed, 100)} is not in the workspace. Name a path inside it.")
    return path


def read_from_host(source: Path, copied: Copied, skip: Callable[[Path], bool]) -> Iterator[Part]:
    """Gives the parts of a file or a folder that can be copied, and counts them in `copied`."""
    for fields in read_parts(source, skip):
        part = Part.model_construct(**fields)
        if part.kind == "unreadable":
            raise _unreadable(source, part)
        copied.count(part.name, part.kind, part.data)
        if part.kind == "special":
            copied.left_out.append(part.name)
        else:
            yield part


def as_parts(files: Mapping[str, bytes], executable: Collection[str]) -> Iterator[Part]:
    """Gives the parts of files that the host holds in memory."""
    for name, data in files.items():
        path = quote(os.fsencode(name))
        mode = 0o755 if name in executable else 0o644
        yield Part.model_construct(path=path, kind="file", mode=mode, data=data[:SIZE])
        for start in range(SIZE, len(data), SIZE):
            yield Part.model_construct(path=path, kind="more", data=data[start : start + SIZE])


def write_in(runner: CommandRunner, target: PurePosixPath, parts: Iterable[Part]) -> None:
    """Writes parts into a workspace. Like cp, it writes over files of the same name."""
    if trouble := runner.unpack(str(target), parts, overwrite=True):
        raise TorporError(f"Could not write in the workspace: {brief(trouble, 300)}")


def copy_in(
    bench: CommandRunner,
    source: Path,
    target: PurePosixPath,
    limit_mb: int,
    home: Home,
    skip: Callable[[Path], bool] = lambda _: False,
) -> Copied:
    """Copies a file or a folder into a workspace. It leaves out this home and any other."""

    def is_left_out(path: Path) -> bool:
        return path == home.root or is_a_home(path) or skip(path)

    copied = Copied(str(target), limit_mb)
    write_in(bench, target, read_from_host(source, copied, is_left_out))
    return copied


def copy_out(
    bench: CommandRunner,
    source: PurePosixPath,
    target: Path,
    limit_mb: int,
    *,
    force: bool = True,
) -> Copied:
    """Copies to the target, or into it. A copy of the whole workspace leaves out $HOME.

    Links are made last, so that nothing is written through one.
    """
    copied = Copied(str(target), limit_mb)
    beside = target if target.is_dir() else target.parent
    staging = Path(tempfile.mkdtemp(dir=beside, prefix=".copying-"))
    draft = staging / "copy"
    try:
        for name, way in _write_draft(bench, source, draft, copied):
            if not placing.add_link(draft, source, name, way):
                _leave_out(copied, name)
        if not draft.exists():
            raise TorporError(f"{source} is no plain file or folder.")
        placing.merge(draft, target, force=force)
    except ValueError as error:
        raise TorporError(f"The sandbox sent what is no file: {brief(str(error), 200)}") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    copied.left_out.sort()
    return copied


def _write_draft(
    bench: CommandRunner, source: PurePosixPath, draft: Path, copied: Copied
) -> list[tuple[str, str]]:
    """Writes the folders and the plain files, and gives each link with its target."""
    links: list[tuple[str, str]] = []
    for part in bench.pack(str(source), with_top=True, without=str(inside("~"))):
        path = PurePosixPath(part.name)
        if part.kind == "unreadable" or path.is_absolute() or ".." in path.parts:
            raise _unreadable(source, part)
        copied.count(part.name, part.kind, part.data)
        if part.kind not in ("link", "special"):
            write_part(draft, vars(part), overwrite=True)
        elif part.kind == "link" and len(part.data) < _LONGEST_LINK and len(links) < _MOST_LINKS:
            links.append((part.name, os.fsdecode(part.data)))
        else:
            _leave_out(copied, part.name)
    return links


def _leave_out(copied: Copied, name: str) -> None:
    if len(copied.left_out) < _MOST_LEFT_OUT:
        copied.left_out.append(name)


def _unreadable(source: Path | PurePosixPath, part: Part) -> TorporError:
    reason = part.data.decode(errors="replace") or part.name
    return TorporError(f"Could not read {source}: {brief(reason, 300)}")
