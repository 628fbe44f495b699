"""Runs inside a sandbox, and does there what the host must not do to a creature's files.

Reads one JSON request a line and answers each with one line. Standard library only.
"""

import base64
import hashlib
import json
import os
import site
import stat
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import pieces

from shell import Shell

Answer = dict[str, Any]
_CACHES = ("__pycache__", ".pytest_cache")
_UNSEALED: list[tuple[str, str, int, int]] = []


def run(command: str, timeout: float) -> Answer:
    if "PYTHONUSERBASE" not in SHELL.environment:  # Not sooner: the workspace is copied first.
        SHELL.environment["PYTHONUSERBASE"] = packages_without_start_up_code()
    return asdict(SHELL.run(command, timeout))


def measure(folder: str, limit: int) -> Answer:
    """The bytes that a copy would take, counted no further than the limit."""
    total = 0
    for _, about in _walk(folder):
        total += max(4096, min(about.st_size, about.st_blocks * 512))
        if total > limit:
            break
    return {"size": total}


def copy(source: str, target: str) -> Answer:
    done = subprocess.run(["cp", "-a", f"{source}/.", target], capture_output=True)
    return {"trouble": done.stderr[:600].decode(errors="replace")}


def collect(folder: str, max_files: int, max_bytes: int) -> Answer:
    """Everything in a folder, as data. Links and special files are named and never opened."""
    files: list[Answer] = []
    for path, about in _walk(folder, unlock=True):
        name = os.path.relpath(path, folder)
        if stat.S_ISDIR(about.st_mode) or any(part in _CACHES for part in name.split("/")):
            continue
        regular = stat.S_ISREG(about.st_mode)
        max_bytes -= about.st_size if regular else 0
        if max_bytes < 0 or len(files) >= max_files:
            return {"files": [], "too_large": True}
        if regular:
            Path(path).chmod(0o644)
        content = base64.b64encode(Path(path).read_bytes()).decode() if regular else None
        files.append({"path": name, "content": content})
    return {"files": files, "too_large": False}


def empty(folder: str) -> Answer:
    subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
    done = subprocess.run(["find", folder, "-mindepth", "1", "-delete"], capture_output=True)
    return {"trouble": done.stderr[:600].decode(errors="replace")}


def place(top: str, piece: Answer) -> Answer:
    try:
        pieces.place(Path(top), piece)
    except OSError as error:
        return {"trouble": str(error)[:600]}
    return {"trouble": ""}


def next_piece(top: str) -> Answer:
    try:
        return next(_pieces(top), {"kind": "end"})
    except (OSError, RecursionError) as error:
        return {"kind": "trouble", "data": str(error)[:600]}


@cache
def _pieces(top: str) -> Iterator[Answer]:
    yield from pieces.pieces(Path(top))


def stamp(top: str) -> Answer:
    """Changes when anything in the folder is written, moved or removed."""
    total = 0
    for path, about in _walk(top):
        facts = repr((path, about.st_mode, about.st_size, about.st_mtime_ns)).encode()
        total ^= int.from_bytes(hashlib.sha256(facts).digest())
    return {"stamp": f"{total:x}"}


def pack(top: str) -> Answer:
    """The next parts of a folder, with modes and times. There are none at its end."""
    parts, size = [], 0
    for part in _parts(top):
        parts.append(part)
        if (size := size + 200 + len(part["path"]) + len(part.get("data", ""))) > pieces.SIZE:
            break
    return {"parts": parts}


@cache
def _parts(top: str) -> Iterator[Answer]:
    """A folder comes before what is in it. Names are quoted, since they need not be text."""
    waiting = [Path(top)]
    while waiting:
        path = waiting.pop()
        named = {"path": quote(os.fsencode(path.relative_to(top)))}
        try:
            about = path.lstat()
            facts = {**named, "mode": about.st_mode & 0o777, "mtime_ns": about.st_mtime_ns}
            if stat.S_ISDIR(about.st_mode):
                waiting += sorted(path.iterdir(), reverse=True)
                yield from [{**facts, "kind": "folder"}] * (named["path"] != ".")
            elif stat.S_ISLNK(about.st_mode):
                target = os.fsencode(os.readlink(path))  # noqa: PTH115
                yield {**facts, "kind": "link", "data": base64.b64encode(target).decode()}
            elif stat.S_ISREG(about.st_mode):
                with path.open("rb") as file:
                    kind = "file"
                    while (data := file.read(pieces.SIZE)) or kind == "file":
                        yield {**facts, "kind": kind, "data": base64.b64encode(data).decode()}
                        kind = "more"
            else:
                yield {**named, "kind": "special"}
        except OSError:
            yield {**named, "kind": "unreadable"}


def unpack(top: str, parts: list[Answer]) -> Answer:
    """Into an empty folder. Modes and times wait for `seal`, as a folder may be read-only."""
    if not _UNSEALED:
        with suppress(OSError):
            Path(os.environ["HOME"]).rmdir()  # The shell has just made it, empty.
    try:
        for part in parts:
            path = Path(top, os.fsdecode(unquote_to_bytes(part["path"])))
            data = base64.b64decode(part["data"])
            if part["kind"] == "folder":
                path.mkdir()
            elif part["kind"] == "link":
                path.symlink_to(os.fsdecode(data))
            else:
                with path.open("xb" if part["kind"] == "file" else "ab") as file:
                    file.write(data)
            if part["kind"] != "more":
                _UNSEALED.append((str(path), part["kind"], part["mode"], part["mtime_ns"]))
    except (OSError, ValueError) as error:
        return {"trouble": str(error)[:600]}
    return {"trouble": ""}


def seal() -> Answer:
    try:
        for path, kind, mode, mtime_ns in reversed(_UNSEALED):
            os.utime(path, ns=(mtime_ns, mtime_ns), follow_symlinks=False)
            if kind != "link":
                Path(path).chmod(mode)
    except OSError as error:
        return {"trouble": str(error)[:600]}
    return {"trouble": ""}


def _walk(folder: str, unlock: bool = False) -> Iterator[tuple[str, os.stat_result]]:
    waiting = [folder]
    while waiting:
        with suppress(OSError):
            if unlock:
                Path(waiting[-1]).chmod(0o755)
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                yield entry.path, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)


def packages_without_start_up_code() -> str:
    """A user base from which Python finds the creature's packages, and runs none unasked."""
    base, real = "/tmp/.python", Path(site.getusersitepackages())
    folders = [str(real)]
    listings: list[Path] = []
    with suppress(OSError):  # The creature may have made its home unreadable.
        listings = [path for path in real.glob("*.pth") if path.is_file()]
    for listing in listings:
        with suppress(OSError, ValueError):
            folders += [line for line in listing.read_text().splitlines() if line.startswith("/")]
    own = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": base}))
    own.mkdir(parents=True)
    (own / "creature.pth").write_text("\n".join(folders))
    for name in ("usercustomize.py", "sitecustomize.py"):
        (own / name).touch()
    return base


if __name__ == "__main__":
    SHELL = Shell(
        lifeline=sys.stdin.fileno(),
        environment={"GIT_CONFIG_GLOBAL": os.devnull, "PYTHONDONTWRITEBYTECODE": "1"},
    )
    REQUESTS: list[Callable[..., Answer]] = [run, measure, copy, collect, empty, place, next_piece]
    REQUESTS += [stamp, pack, unpack, seal]
    for line in sys.stdin:
        request = json.loads(line)
        handle = {known.__name__: known for known in REQUESTS}[request.pop("do")]
        print(json.dumps(handle(**request)), flush=True)
