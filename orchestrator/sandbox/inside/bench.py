"""Runs inside a sandbox, and does there what the host must not do to a creature's files.

Reads one JSON request a line and answers each with one line. Standard library only.
"""

import base64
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
    for line in sys.stdin:
        request = json.loads(line)
        handle = {known.__name__: known for known in REQUESTS}[request.pop("do")]
        print(json.dumps(handle(**request)), flush=True)
