"""The operator's extra folders, read-only, and those that no creature may be shown."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.home.paths import Home, is_a_home, way_to
from orchestrator.sandbox.protocol import Bind, CannotProvide

FOLDER = "/mnt"
_SYSTEM = ("/proc", "/sys", "/dev", "/run", "/var/run", "/var/lib/docker", "/var/lib/containers")
_ENGINES = ("~/.docker", "~/.colima", "~/.orbstack", "~/.rd", "~/.local/share/containers")


def operator_folders(written: Sequence[str], home: Home, engine_socket: Path | None) -> list[Bind]:
    """Checked at each use, since a link may have come to lead elsewhere."""
    binds: dict[str, Bind] = {}
    for entry in written:
        given, _, name = entry.partition(f":{FOLDER}/")
        typed = Path(given).expanduser()
        if not (typed.is_absolute() and typed.is_dir()):
            raise CannotProvide(f"Cannot mount {given}: it is not the full path of a folder.")
        # The whole way counts: a link in a workspace leads wherever the creature likes.
        source, name, way = typed.resolve(), name or typed.name, list(way_to(typed))
        homes = [(step, "another home of Torpor's") for step in way if is_a_home(step)]
        for path, what in (*_forbidden(home, engine_socket), *homes):
            if path in way or path.is_relative_to(source):
                raise CannotProvide(f"Cannot mount {given}: it would expose {what} ({path}).")
        if name in ("", ".", "..") or "/" in name or name in binds:
            raise CannotProvide(f"Give {given} a place of its own, as in {given}:{FOLDER}/data.")
        binds[name] = Bind(source, f"{FOLDER}/{name}")
    return list(binds.values())


def _forbidden(home: Home, engine_socket: Path | None) -> Iterator[tuple[Path, str]]:
    yield home.root, "Torpor's home"
    # Read-only does not keep anyone from talking to a socket.
    sockets = [engine_socket, os.environ.get("XDG_RUNTIME_DIR"), *_ENGINES]
    yield from ((Path(p).expanduser().resolve(), "the engine's socket") for p in sockets if p)
    yield from ((Path(path).resolve(), "the system's sockets or devices") for path in _SYSTEM)
