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

import pieces

from shell import Shell

Answer = dict[str, Any]
_CACHES = ("__pycache__", ".pytest_cache")
_HEADER_BYTES = 200
_AWAITING_MODES: list[tuple[Path, str, int, int]] = []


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
        is_regular = stat.S_ISREG(about.st_mode)
        if is_regular:
            max_bytes -= about.st_size
        if max_bytes < 0 or len(files) >= max_files:
            return {"files": [], "too_large": True}
        content = None
        if is_regular:
            Path(path).chmod(0o644)
            content = base64.b64encode(Path(path).read_bytes()).decode()
        files.append({"path": name, "content": content})
    return {"files": files, "too_large": False}


def empty(folder: str) -> Answer:
    subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
    done = subprocess.run(["find", folder, "-mindepth", "1", "-delete"], capture_output=True)
    return {"trouble": done.stderr[:600].decode(errors="replace")}


def stamp(top: str) -> Answer:
    """Changes when anything in the folder is written, moved or removed."""
    total = 0
    for path, about in _walk(top):
        facts = repr((path, about.st_mode, about.st_size, about.st_mtime_ns)).encode()
        total ^= int.from_bytes(hashlib.sha256(facts).digest())
    return {"stamp": f"{total:x}"}


def look(path: str, most_entries: int, most_bytes: int) -> Answer:
    """Gives a folder's first entries, a file's first bytes, or where a link leads."""
    place = Path(path)
    try:
        found = _described(place)
        data = b""
        if found["kind"] == "folder":
            names = sorted(place.iterdir(), key=lambda child: (not child.is_dir(), child.name))
            found["entries"] = [_described(child) for child in names[:most_entries]]
        elif found["kind"] == "link":
            data = os.fsencode(place.readlink())
        elif found["kind"] == "file":
            with place.open("rb") as file:
                data = file.read(most_bytes)
    except (OSError, ValueError) as error:
        return {"trouble": getattr(error, "strerror", None) or "That is no path"}
    return {**found, "data": base64.b64encode(data).decode()}


def _described(path: Path) -> Answer:
    about = path.lstat()
    kinds = {stat.S_IFDIR: "folder", stat.S_IFREG: "file", stat.S_IFLNK: "link"}
    kind = kinds.get(stat.S_IFMT(about.st_mode), "special")
    mtime = min(max(0, int(about.st_mtime)), 1 << 33)
    return {"name": path.name, "kind": kind, "size": about.st_size, "mtime": mtime}


def pack(top: str, without: str = "") -> Answer:
    """Gives the next parts of a file or a folder, and none at its end."""
    parts = []
    size = 0
    for part in _reading(top, without):
        data = base64.b64encode(part.get("data", b"")).decode()
        parts.append({**part, "data": data})
        size += _HEADER_BYTES + len(part["path"]) + len(data)
        if size > pieces.SIZE:
            break
    return {"parts": parts}


@cache
def _reading(top: str, without: str) -> Iterator[Answer]:
    """Keeps its place from one request to the next."""
    yield from pieces.read_parts(Path(top), lambda path: str(path) == without)


def unpack(top: str, parts: list[Answer], overwrite: bool) -> Answer:
    """Writes parts. Modes and times wait for `restore_modes`, as a folder may be read-only."""
    if not (overwrite or _AWAITING_MODES):
        with suppress(OSError):
            Path(os.environ["HOME"]).rmdir()  # The shell has just made it, empty.
    try:
        for part in parts:
            part["data"] = base64.b64decode(part["data"])
            path = pieces.write_part(Path(top), part, overwrite=overwrite)
            if not overwrite and part["kind"] != "more":
                _AWAITING_MODES.append((path, part["kind"], part["mode"], part["mtime_ns"]))
    except (OSError, ValueError) as error:
        return {"trouble": str(error)[:600]}
    return {"trouble": ""}


def restore_modes() -> Answer:
    try:
        for path, kind, mode, mtime_ns in reversed(_AWAITING_MODES):
            os.utime(path, ns=(mtime_ns, mtime_ns), follow_symlinks=False)
            if kind != "link":
                path.chmod(mode)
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
    base = "/tmp/.python"
    real = Path(site.getusersitepackages())
    folders = [str(real)]
    listings: list[Path] = []
    with suppress(OSError):  # The creature may have made its home unreadable.
        listings = [path for path in real.glob("*.pth") if path.is_file()]
    for listing in listings:
        with suppress(OSError, ValueError):
            folders += [line for line in listing.read_text().splitlines() if line.startswith("/")]
    own = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": base}))
    own.mkdir(parents=True)
    # Python 3.15 complains at every start of a listed folder that is missing.
    (own / "creature.pth").write_text("\n".join(filter(os.path.exists, folders)))
    for name in ("usercustomize.py", "sitecustomize.py"):
        (own / name).touch()
    return base


if __name__ == "__main__":
    SHELL = Shell(
        lifeline=sys.stdin.fileno(),
        environment={"GIT_CONFIG_GLOBAL": os.devnull, "PYTHONDONTWRITEBYTECODE": "1"},
    )
    HANDLERS: dict[str, Callable[..., Answer]] = {
        "ready": dict,
        "run": run,
        "measure": measure,
        "copy": copy,
        "collect": collect,
        "empty": empty,
        "stamp": stamp,
        "look": look,
        "pack": pack,
        "unpack": unpack,
        "restore_modes": restore_modes,
    }
    for line in sys.stdin:
        request = json.loads(line)
        handle = HANDLERS[request.pop("do")]
        print(json.dumps(handle(**request)), flush=True)
