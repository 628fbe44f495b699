"""The operator's extra folders, read-only, and those that no creature may be shown."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.home.paths import Home, is_a_home, way_to
from orchestrator.sandbox.protocol import CannotProvide, OperatorFolder, Sandbox

FOLDER = "/mnt"
_SYSTEM = ("/proc", "/sys", "/dev", "/run", "/var/run", "/var/lib/docker", "/var/lib/containers")
_ENGINES = ("~/.docker", "~/.colima", "~/.orbstack", "~/.rd", "~/.local/share/containers")


def mountable_folders(written: Sequence[str], home: Home, sandbox: Sandbox) -> list[OperatorFolder]:
    """Checks the folders, and that the back end can mount any at all."""
    if written and not sandbox.capabilities.operator_folders:
        raise CannotProvide(
            f"{sandbox.name} cannot mount a folder of this machine (sandbox.mounts). "
            "Copy it into the workspace with --from or `torpor cp`."
        )
    return operator_folders(written, home, sandbox.socket)


def operator_folders(
    written: Sequence[str], home: Home, engine_socket: Path | None
) -> list[OperatorFolder]:
    """Checks the folders at each use, since a link may have come to lead elsewhere."""
    mounts: dict[str, OperatorFolder] = {}
    for entry in written:
        given, _, name = entry.partition(f":{FOLDER}/")
        path = Path(os.path.expanduser(given))  # noqa: PTH111 (an unknown user is refused below)
        if not (path.is_absolute() and path.is_dir()):
            raise CannotProvide(f"Cannot mount {given}: it is not the full path of a folder.")
        source = path.resolve()
        # The whole way counts: a link in a workspace leads wherever the creature likes.
        way = list(way_to(path))
        homes = [(step, "another home of Torpor's") for step in way if is_a_home(step)]
        for forbidden, what in (*_forbidden(home, engine_socket), *homes):
            if forbidden in way or forbidden.is_relative_to(source):
                raise CannotProvide(f"Cannot mount {given}: it would expose {what} ({forbidden}).")
        name = name or path.name
        if name in ("", ".", "..") or "/" in name or name in mounts:
            raise CannotProvide(f"Give {given} a place of its own, as in {given}:{FOLDER}/data.")
        mounts[name] = OperatorFolder(source, f"{FOLDER}/{name}")
    return list(mounts.values())


def _forbidden(home: Home, engine_socket: Path | None) -> Iterator[tuple[Path, str]]:
    yield home.root, "Torpor's home"
    # Read-only does not keep anyone from talking to a socket.
    for place in (engine_socket, os.environ.get("XDG_RUNTIME_DIR"), *_ENGINES):
        if place:
            yield Path(place).expanduser().resolve(), "the engine's socket"
    for place in _SYSTEM:
        yield Path(place).resolve(), "the system's sockets or devices"
