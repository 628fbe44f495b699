"""The host's agent in a pod, in a container that the creature cannot see. Standard library only.

It answers each line of JSON with another. It ends when its input does or the host falls silent,
and the kubelet then ends the rest of the pod. Its answers are kept in the node's log, so they hold
nothing of the creature's.
"""

import binascii
import json
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

FIRST_SILENCE_SECONDS = 180
SILENCE_SECONDS = 60
_listeners: list[socket.socket] = []


def pulse() -> None:
    """Only shows that both ends are alive."""


def change(changes: list[tuple[str, int | None, str | None]]) -> None:
    """Without a mode a path is removed, and without content it is a folder."""
    for name, mode, content in changes:
        path = Path(name)
        if mode is None and path.is_dir():
            path.rmdir()
        elif mode is None:
            path.unlink(missing_ok=True)
        elif content is None:
            path.mkdir(exist_ok=True)
        else:
            draft = path.with_name(".torpor-arriving")
            draft.write_bytes(binascii.a2b_base64(content))
            draft.chmod(mode)
            draft.replace(path)


def adopt(folder: str) -> bool:
    """Gives a workspace back its permissions. Says False if the folder is not this user's."""
    if Path(folder).stat().st_uid != os.getuid():
        return False
    Path(folder).chmod(0o755)
    return True


def free_mb(folder: str) -> int:
    storage = os.statvfs(folder)
    return storage.f_bavail * storage.f_frsize >> 20


def listen(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listener = socket.create_server((address, port), family=family, backlog=1024)
    listener.setblocking(False)
    _listeners.append(listener)


def reaches(address: str, port: int, seconds: float) -> bool:
    for listener in _listeners:  # A full queue would turn callers away, as a policy does.
        with suppress(BlockingIOError):
            while True:
                listener.accept()[0].close()
    with suppress(OSError), socket.create_connection((address, port), seconds):
        return True
    return False


def main() -> None:
    for number in (signal.SIGALRM, signal.SIGTERM):  # A first process ignores them by default.
        signal.signal(number, lambda *_: os._exit(0))
    signal.alarm(FIRST_SILENCE_SECONDS)
    for line in sys.stdin.buffer:
        signal.alarm(SILENCE_SECONDS)
        request = json.loads(line)
        try:
            answer = {"result": globals()[request.pop("do")](**request)}
        except OSError as error:
            answer = {"trouble": error.strerror}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
