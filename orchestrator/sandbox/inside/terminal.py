"""Runs bash on a terminal. Keys and sizes arrive as JSON lines, and the screen goes out raw."""

import base64
import json
import os
import pty
import sys
import termios
import threading
from contextlib import suppress
from pathlib import Path


def take_input(terminal: int) -> None:
    for line in sys.stdin:
        message = json.loads(line)
        termios.tcsetwinsize(terminal, message["size"])
        os.write(terminal, base64.b64decode(message["keys"]))
    os._exit(0)


if __name__ == "__main__":
    first = json.loads(sys.stdin.readline())
    with suppress(OSError):
        Path.home().mkdir(exist_ok=True)
    child, terminal = pty.fork()
    if child == 0:
        termios.tcsetwinsize(0, first["size"])
        # With none of the creature's start-up files, which could make the shell lie.
        os.execvpe("bash", ["bash", "--norc", "--noprofile"], {**os.environ, **first["variables"]})
    threading.Thread(target=take_input, args=(terminal,), daemon=True).start()
    with suppress(OSError):
        while screen := os.read(terminal, 1 << 16):
            sys.stdout.buffer.write(screen)
            sys.stdout.buffer.flush()
    os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256)
