"""Runs git on a creature's repository, deaf to the operator's configuration and hooks."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.errors import TorporError
from orchestrator.home.damage import Damaged
from orchestrator.text import brief

_OVERRIDES = {
    "core.hooksPath": os.devnull,
    "core.attributesFile": os.devnull,
    "core.fsmonitor": "false",
    "core.fsync": "committed",
    "core.quotePath": "false",
    "gc.autoDetach": "false",
}
PINNED_FORMATS = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
"""Torpor reads refs as files and computes SHA-1 hashes, whatever this git would choose."""
_REF = re.compile(rb"ref: refs/\S+|[0-9a-f]{40}")


class GitFailed(TorporError):
    pass


def require_repository(root: Path) -> None:
    """Raises Damaged for the faults of a repository that show without running git."""
    folder = root / ".git"
    for path in (folder, folder / "HEAD", folder / "objects", folder / "refs"):
        if not path.exists():
            raise Damaged(path, "is missing")
    for path in (folder / "HEAD", folder / "refs/heads/main"):
        if path.exists() and not _REF.fullmatch(path.read_bytes().strip()):
            raise Damaged(path, "is empty or damaged")


def run_git(
    root: Path, *arguments: str, feed: bytes = b"", holding: int | None = None, worst: int = 0
) -> bytes:
    """Gives git's output. Git inherits the lock in `holding`, which outlasts a killed host."""
    try:
        from git import Git
    except ImportError as error:
        raise TorporError("Torpor needs git, and found none. Install it.") from error

    unset = [part for name in os.environ if name.startswith("GIT_") for part in ("-u", name)]
    isolated = [f"GIT_CONFIG_GLOBAL={os.devnull}", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1"]
    pinned = [f"{name}={value}" for name, value in PINNED_FORMATS.items()]
    options = [part for key, value in _OVERRIDES.items() for part in ("-c", f"{key}={value}")]
    command = ["env", *unset, *isolated, *pinned, "git", *options, "--git-dir=.git", *arguments]
    with tempfile.TemporaryFile() as source:
        source.write(feed)
        source.seek(0)
        result: tuple[int, bytes, str] = Git(root).execute(
            command,
            istream=source,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
            start_new_session=True,  # Ctrl-C must not cut a ref update short.
            pass_fds=() if holding is None else (holding,),
        )
    status, output, complaint = result
    if not 0 <= status <= worst:
        raise GitFailed(f"git {arguments[0]} failed in {root}: {brief(complaint, 300)}")
    return output


def read_objects(root: Path, ids: Sequence[str]) -> list[bytes]:
    output = run_git(root, "cat-file", "--batch", feed="".join(f"{i}\n" for i in ids).encode())
    contents = []
    position = 0
    for wanted in ids:
        start = output.index(b"\n", position) + 1
        header = output[position:start].split()
        if header[-1] == b"missing":
            raise Damaged(root / ".git", f"has lost the object {wanted}")
        size = int(header[2])
        contents.append(output[start : start + size])
        position = start + size + 1
    return contents


def quoted(path: str) -> bytes:
    """Quotes a path for `git fast-import`."""
    return b'"' + b"".join(b"\\%03o" % byte for byte in os.fsencode(path)) + b'"'


def counted(data: bytes) -> bytes:
    """Frames content for `git fast-import`."""
    return b"data %d\n%b\n" % (len(data), data)


def merge_texts(root: Path, versions: Mapping[str, bytes], *options: str) -> bytes:
    """Merges ours, the ancestor and theirs, each given under its label in a conflict."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(number)) for number in range(len(versions))]
        for path, data in zip(paths, versions.values(), strict=True):
            path.write_bytes(data)
        labels = [part for label in versions for part in ("-L", label)]
        arguments = ["merge-file", *options, "--stdout", *labels, *map(str, paths)]
        return run_git(root, *arguments, worst=127)  # Its status counts the conflicts.
