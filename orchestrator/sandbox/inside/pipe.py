"""Runs one command, and carries its input, output and errors as frames, byte for byte.

A frame is a letter, a length and that many bytes. The host sends the command (c), and then one
piece of input (i) for each request (r). An empty piece ends the input. This sends output (o),
errors (e) and at last the exit status (x).
"""

import fcntl
import os
import select
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from bench import packages_without_start_up_code

from shell import UNATTENDED

FRAME = struct.Struct(">cL")
SENDING = threading.Lock()
PIECE = 1 << 16


def send(kind: bytes, data: bytes = b"") -> None:
    with SENDING:
        sys.stdout.buffer.write(FRAME.pack(kind, len(data)) + data)
        sys.stdout.buffer.flush()


def receive() -> bytes:
    header = sys.stdin.buffer.read(FRAME.size)
    if len(header) < FRAME.size:
        os._exit(1)  # The host has gone.
    return sys.stdin.buffer.read(FRAME.unpack(header)[1])


def pass_input(child: subprocess.Popen[bytes]) -> None:
    assert child.stdin
    with suppress(BrokenPipeError), child.stdin:
        send(b"r")
        while data := receive():
            child.stdin.write(data)
            child.stdin.flush()
            send(b"r")
    while True:
        receive()


def pass_output(child: subprocess.Popen[bytes]) -> None:
    """Ends with the command, even if a background job of its own keeps the pipes open."""
    assert child.stdout
    assert child.stderr
    kinds = {child.stdout.fileno(): b"o", child.stderr.fileno(): b"e"}
    while kinds and child.poll() is None:
        for pipe in select.select(list(kinds), [], [], 0.1)[0]:
            if data := os.read(pipe, PIECE):
                send(kinds[pipe], data)
            else:
                del kinds[pipe]
    for pipe in select.select(list(kinds), [], [], 0)[0]:
        send(kinds[pipe], os.read(pipe, fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))


if __name__ == "__main__":
    with suppress(OSError):
        Path.home().mkdir(exist_ok=True)
    # With none of the creature's start-up files, which could make the command lie.
    variables = {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUSERBASE": packages_without_start_up_code(),
    }
    Path("/tmp/.command").write_bytes(receive())
    command = subprocess.Popen(
        ["bash", "--noprofile", "--norc", "-c", 'eval "$(</tmp/.command)"'],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **UNATTENDED, **variables},
        start_new_session=True,
    )
    threading.Thread(target=pass_input, args=(command,), daemon=True).start()
    pass_output(command)
    status = command.wait()
    send(b"x", bytes([status if status >= 0 else 128 - status]))
    os._exit(0)
