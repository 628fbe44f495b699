"""Both ends of the way out under an allowlist. Standard library only.

`proxy.py serve` runs in a container of its own with Squid, and offers it on a socket in a volume.
`proxy.py relay COMMAND…` runs in the sandbox, which has no network, and offers that on loopback.
Pods share no volume, so between them the way is a TCP port that admits one caller.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

SOCKET = "/opt/torpor/way-out/socket"
ADDRESS_VARIABLE = "TORPOR_PROXY"
SQUID = ("127.0.0.1", 3128)
MOST_REFUSED = 20
# Squid's own pages are long, and hold the time, which would be a change to every watch.
PAGES = {
    "ERR_ACCESS_DENIED": "%H port %p is not on your allowlist. Only your operator can add it.",
    "ERR_CONNECT_FAIL": "The proxy could not connect to %H port %p.",
    "ERR_DNS_FAIL": "The proxy could not find the address of %H.",
    "ERR_READ_ERROR": "The proxy lost its connection to %H.",
    "ERR_ZERO_SIZE_OBJECT": "%H gave the proxy no answer.",
}


def serve() -> None:
    """Reads Squid's configuration, says `ready`, and answers each line with the refused hosts."""
    request = json.loads(sys.stdin.readline())
    Path("/tmp/squid.conf").write_text(request["configuration"])
    Path("/tmp/pages").mkdir()
    for name, text in PAGES.items():
        Path("/tmp/pages", name).write_text(f"{text}\n")
    squid = subprocess.Popen(
        ["/usr/sbin/squid", "-N", "-f", "/tmp/squid.conf"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    )
    refused: dict[str, None] = {}

    def read_log() -> None:
        for line in squid.stdout or ():
            outcome, host, port, *_ = [*line.decode(errors="replace").split(), "", ""]
            if "DENIED" in outcome and len(refused) < MOST_REFUSED:
                refused[(host if port in ("80", "443") else f"{host}:{port}")[:260]] = None

    threading.Thread(target=read_log, daemon=True).start()
    while not _answers(SQUID):
        if squid.poll() is not None:
            sys.exit("Squid did not start.")
        time.sleep(0.02)
    door = request["door"] or {}
    listener = _listen_at(door["address"], door["port"]) if door else _listen_in_volume()
    arguments = (listener, _to_squid, door.get("caller"))
    threading.Thread(target=_forward, args=arguments, daemon=True).start()
    print("[]", flush=True)
    for _ in sys.stdin:
        print(json.dumps(list(refused)), flush=True)


def _listen_in_volume() -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(SOCKET)
    Path(SOCKET).chmod(0o666)  # The sandbox, which alone shares the volume, may be another user.
    listener.listen(128)
    return listener


def _listen_at(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return socket.create_server((address, port), family=family, backlog=128)


def relay(command: list[str]) -> None:
    listener = socket.create_server(SQUID, backlog=128)
    if os.fork() == 0:
        for pipe in range(3):  # The channel is the genome's alone.
            os.dup2(os.open(os.devnull, os.O_RDWR), pipe)
        _forward(listener, _to_proxy)
    address = "http://{}:{}".format(*SQUID)
    for name, value in {"http": address, "https": address, "no": "localhost,127.0.0.1"}.items():
        os.environ[f"{name}_proxy"] = os.environ[f"{name}_proxy".upper()] = value
    os.execvp(command[0], command)


def _answers(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def _to_squid() -> socket.socket:
    return socket.create_connection(SQUID)


def _to_proxy() -> socket.socket:
    if ADDRESS_VARIABLE in os.environ:
        address, port = os.environ[ADDRESS_VARIABLE].split()
        return socket.create_connection((address, int(port)))
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(SOCKET)
    return connection


def _forward(
    listener: socket.socket, connect: Callable[[], socket.socket], only_caller: str | None = None
) -> None:
    while True:
        with suppress(OSError, RuntimeError):  # One connection too many must not end the others.
            near, caller = listener.accept()
            if only_caller and caller[0] != only_caller:
                near.close()
                continue
            far = connect()
            for ends in ((near, far), (far, near)):
                threading.Thread(target=_pump, args=ends, daemon=True).start()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve()
    else:
        relay(sys.argv[2:])
