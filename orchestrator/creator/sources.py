"""Reads a genome from a folder or a git URL as data, and writes one out. Nothing in it runs."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from orchestrator.creator import patch
from orchestrator.creator.patch import Files
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file
from orchestrator.home.git import GitFailed, run_git
from orchestrator.home.git_clone import git_clone
from orchestrator.home.paths import refuse_workspace
from orchestrator.host import GENOME
from orchestrator.text import brief

_URL = re.compile(r"(?:https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_CLONE_SECONDS = 120
_MOST_LISTED = 20_000


@dataclass(frozen=True)
class GenomeSource:
    files: dict[str, bytes | None]
    """None for a link or a special file."""
    left_out: list[str]
    """Files of kinds that no genome has, such as a LICENSE."""


@dataclass(frozen=True)
class _Listed:
    path: str
    size: int
    read: Callable[[], bytes] | None


def read_genome(given: str) -> GenomeSource:
    if not _URL.match(given):
        return _select_genome(_list_folder(given), given)
    with tempfile.TemporaryDirectory() as clone:
        return _select_genome(_list_repository(given, Path(clone)), "that repository")


def extract(files: Files, folder: Path) -> None:
    refuse_workspace(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TorporError(f"{folder} is in use. Name a new or an empty folder.")
    for path, data in files.items():
        write_file(folder / path, data)


def _select_genome(listing: Iterator[_Listed], where: str) -> GenomeSource:
    listed = {item.path: item for item in islice(listing, _MOST_LISTED)}
    top = next((top for top in ("", f"{GENOME}/") if f"{top}main.py" in listed), None)
    if top is None:
        raise TorporError(f"There is no main.py in {where}, so it is no genome.")
    inside = {path.removeprefix(top): item for path, item in listed.items() if path.startswith(top)}
    wanted = {path: item for path, item in inside.items() if patch.PATH.fullmatch(path)}
    too_many = len(wanted) > patch.MAX_FILES or len(listed) == _MOST_LISTED
    if too_many or sum(item.size for item in wanted.values()) > patch.MAX_BYTES:
        raise TorporError(patch.TOO_LARGE)
    plain = patch.as_saved({path: item.read() for path, item in wanted.items() if item.read})
    return GenomeSource(
        {path: plain.get(path) for path in wanted}, sorted(inside.keys() - wanted.keys())
    )


def _is_hidden(path: str) -> bool:
    return any(part.startswith(".") or part == "__pycache__" for part in path.split("/"))


def _list_folder(given: str) -> Iterator[_Listed]:
    top = Path(os.path.expanduser(given))  # noqa: PTH111 (that of Path raises for an unknown user)
    refuse_workspace(top)
    if not given or not top.is_dir():
        raise TorporError(f"{brief(given, 200)!r} is neither a folder nor a git URL.")
    for folder, folders, names in os.walk(top):
        is_creature = "creature.toml" in names
        folders[:] = [n for n in folders if not (_is_hidden(n) or (is_creature and n != GENOME))]
        for path in (Path(folder, name) for name in sorted(names) if not _is_hidden(name)):
            read = path.read_bytes if path.is_file() and not path.is_symlink() else None
            yield _Listed(path.relative_to(top).as_posix(), path.lstat().st_size, read)


def _list_repository(given: str, clone: Path) -> Iterator[_Listed]:
    """Checks nothing out, so no filter runs. `URL#NAME` picks a branch or a tag."""
    url, _, name = given.partition("#")
    if local := re.match(r"file://[^/]*(/.*)", unquote(url)):
        refuse_workspace(Path(local[1]))
    try:
        git_clone(url, name, clone, ["--depth=1"], _CLONE_SECONDS, may_prompt=False)
        if not run_git(clone, "rev-parse", "--verify", "--quiet", "HEAD", worst=1):
            raise GitFailed("its default branch has no commit. Name another, as in URL#main.")
        rows = run_git(clone, "ls-tree", "-r", "-l", "-z", "HEAD").split(b"\0")
    except (GitFailed, subprocess.TimeoutExpired) as error:
        why = error if isinstance(error, GitFailed) else f"no end after {_CLONE_SECONDS} seconds"
        raise TorporError(f"Could not fetch the genome: {why}") from None
    for about, path in (os.fsdecode(row).split("\t", 1) for row in rows if row):
        mode, _, blob, size = about.split()
        if not _is_hidden(path):
            read = partial(run_git, clone, "cat-file", "blob", blob) if mode[:3] == "100" else None
            yield _Listed(path, int(size) if read else 0, read)
