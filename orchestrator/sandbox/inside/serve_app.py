"""Runs an app's command, passes on its output, and connects the host's callers to its port.

The first line of input holds the command and its variables, and the rest is a tunnel. This ends
with the command's exit status, and it ends the command when the host asks or has gone.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from tunnel import (
    OPEN,
    OUTPUT,
    PIECE,
    PORTS,
    STOP,
    Stream,
    Tunnel,
    copy_from_socket,
    copy_to_socket,
)

REPORT_SECONDS = 0.25
LISTENING = "0A"
MOST_PORTS = 20
SKIPPED = b"\n[Output came too fast, and some was left out.]\n"


class RecentOutput:
    """Drains the command's output, and keeps the end of what came since the last report."""

    def __init__(self) -> None:
        self._kept = b""
        self._lock = threading.Lock()

    def drain(self, pipe: int) -> None:
        while data := os.read(pipe, PIECE):
            with self._lock:
                self._kept += data
                if len(self._kept) > PIECE:
                    tail = self._kept[len(SKIPPED) - PIECE :]
                    self._kept = SKIPPED + tail.partition(b"\n")[2]

    def take(self) -> bytes:
        with self._lock:
            kept = self._kept
            self._kept = b""
        return kept


def listening_ports() -> list[int]:
    """Reads the kernel's tables, because a trial connection would show in the app's log."""
    ports = set()
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            for line in Path("/proc/net", table).read_text().splitlines()[1:]:
                _, address, _, state, *_ = line.split()
                if state == LISTENING:
                    ports.add(int(address.rpartition(":")[2], 16))
    return sorted(ports)[:MOST_PORTS]


def connect(port: int) -> socket.socket:
    try:
        return socket.create_connection(("127.0.0.1", port))
    except OSError:
        return socket.create_connection(("::1", port))


def carry(stream: Stream, port: int) -> None:
    def pass_request(connection: socket.socket) -> None:
        copy_to_socket(stream, connection)
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    with suppress(OSError, RuntimeError), connect(port) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=pass_request, args=(connection,), daemon=True).start()
        copy_from_socket(connection, stream)
    stream.close()


def follow_host(tunnel: Tunnel, port: int) -> None:
    """Returns when the host asks for the end, or has gone."""
    while received := os.read(0, PIECE):
        for kind, number, _ in tunnel.feed(received):
            if kind == STOP:
                return
            if kind == OPEN:
                stream = tunnel.add_stream(number)
                try:
                    threading.Thread(target=carry, args=(stream, port), daemon=True).start()
                except RuntimeError:  # The app has used up the sandbox's processes.
                    stream.close()


def group_has_ended(app: subprocess.Popen[bytes], seconds: float) -> bool:
    """Waits for the shell's children too, which may still be saving their work."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        app.poll()
        try:
            os.killpg(app.pid, 0)
        except OSError:
            return True
        time.sleep(0.02)
    return False


def write_whole(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def read_first_line() -> bytes:
    line = bytearray()
    while (byte := os.read(0, 1)) not in (b"\n", b""):
        line += byte
    return bytes(line)


def main() -> int:
    order = json.loads(read_first_line())
    port = order["port"]
    with suppress(OSError):
        Path.home().mkdir(exist_ok=True)
    not_the_apps = set(listening_ports())
    app = subprocess.Popen(
        ["bash", "--noprofile", "--norc", "-c", order["command"]],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "PYTHONUNBUFFERED": "1", **order["variables"], "PORT": str(port)},
        start_new_session=True,
    )
    assert app.stdout
    tunnel = Tunnel(write_whole)
    output = RecentOutput()
    draining = threading.Thread(target=output.drain, args=(app.stdout.fileno(),), daemon=True)
    draining.start()
    following = threading.Thread(target=follow_host, args=(tunnel, port), daemon=True)
    following.start()
    reported = None
    while app.poll() is None and following.is_alive():
        if kept := output.take():
            tunnel.send(OUTPUT, kept)
        if reported is None or port not in reported:
            ports = [each for each in listening_ports() if each not in not_the_apps]
            if ports != reported:
                tunnel.send(PORTS, json.dumps(ports).encode())
            reported = ports
        following.join(REPORT_SECONDS)
    with suppress(OSError):
        os.killpg(app.pid, signal.SIGTERM)
        if not group_has_ended(app, order["grace"]):
            os.killpg(app.pid, signal.SIGKILL)
    status = app.wait()
    draining.join(REPORT_SECONDS)
    tunnel.send(OUTPUT, output.take())
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main())
