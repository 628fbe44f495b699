"""Joins the operator's terminal to one in a sandbox."""

import base64
import json
import os
import select
import sys
import termios
import tty
from contextlib import suppress

from orchestrator.sandbox.protocol import Process

_PAUSE = 0.02


def attach(process: Process, name: str) -> int:
    """Passes keys in and the screen out until the shell ends, and gives its exit status."""

    def send(**message: object) -> None:
        with suppress(BrokenPipeError):
            process.send(json.dumps({**message, "size": size}).encode() + b"\n", 30)

    keyboard = sys.stdin.fileno()
    size = termios.tcgetwinsize(sys.stdout)
    saved = termios.tcgetattr(keyboard)
    send(variables={"TERM": "xterm-256color", "PS1": rf"{name}:\w\$ ", "HISTFILE": os.devnull})
    try:
        tty.setraw(keyboard, termios.TCSADRAIN)
        while True:
            is_typing = select.select([keyboard], [], [], 0)[0]
            keys = os.read(keyboard, 1024) if is_typing else b""
            if keys or size != termios.tcgetwinsize(sys.stdout):
                size = termios.tcgetwinsize(sys.stdout)
                send(keys=base64.b64encode(keys).decode())
            with suppress(TimeoutError):
                screen = process.receive(_PAUSE)
                if not screen:
                    return process.stop(grace=2)
                sys.stdout.buffer.write(screen)
                sys.stdout.buffer.flush()
    finally:
        termios.tcsetattr(keyboard, termios.TCSADRAIN, saved)
