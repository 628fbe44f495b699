"""Lists the files of a folder or a git URL that the operator named, as data. Nothing in it runs."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from orchestrator.errors import TorporError
from orchestrator.home.git import GitFailed, run_git
from orchestrator.home.git_clone import git_clone
from orchestrator.home.paths import refuse_workspace
from orchestrator.text import brief

URL = re.compile(r"(?:https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_CLONE_SECONDS = 120
_WRITTEN_BY_THE_HOST = ("genome", ".self")


@dataclass(frozen=True)
class Listed:
    path: str
    size: int
    read: Callable[[], bytes] | None
    """None for a link or a special file."""


@contextmanager
def listing(given: str, what: str, skips: Callable[[str], bool]) -> Iterator[Iterator[Listed]]:
    """Leaves out the files and folders whose name `skips` accepts. `what` is for messages."""
    if not URL.match(given):
        yield _list_folder(given, skips)
        return
    with tempfile.TemporaryDirectory() as clone:
        yield _list_repository(given, Path(clone), what, skips)


def _list_folder(given: str, skips: Callable[[str], bool]) -> Iterator[Listed]:
    top = Path(os.path.expanduser(given))  # noqa: PTH111 (that of Path raises for an unknown user)
    refuse_workspace(top)
    if not given or not top.is_dir():
        raise TorporError(f"{brief(given, 200)!r} is neither a folder nor a git URL.")
    for folder, folders, names in os.walk(top):
        if "creature.toml" in names:
            folders[:] = [name for name in folders if name in _WRITTEN_BY_THE_HOST]
        folders[:] = sorted(name for name in folders if not skips(name))
        links = [name for name in folders if Path(folder, name).is_symlink()]
        for path in (Path(folder, name) for name in sorted(names + links) if not skips(name)):
            read = path.read_bytes if path.is_file() and not path.is_symlink() else None
            yield Listed(path.relative_to(top).as_posix(), path.lstat().st_size, read)


def _list_repository(
    given: str, clone: Path, what: str, skips: Callable[[str], bool]
) -> Iterator[Listed]:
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
        raise TorporError(f"Could not fetch the {what}: {why}") from None
    for about, path in (os.fsdecode(row).split("\t", 1) for row in rows if row):
        mode, _, blob, size = about.split()
        if not any(map(skips, path.split("/"))):
            read = partial(run_git, clone, "cat-file", "blob", blob) if mode[:3] == "100" else None
            yield Listed(path, int(size) if read else 0, read)
