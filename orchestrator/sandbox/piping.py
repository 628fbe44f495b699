"""The host's end of inside/pipe.py: one command whose input and output pass byte for byte."""

import os
import select
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from orchestrator.errors import TorporError
from orchestrator.sandbox.protocol import Process
from orchestrator.text import brief

_FRAME = struct.Struct(">cL")
_PIECE = 1 << 16
_LARGEST_FRAME = 16 << 20
_SEND_SECONDS = 60
_PAUSE = 0.02


@dataclass(frozen=True)
class Pipes:
    source: int | None
    """The descriptor from which the command's input is read, if it has any."""
    on_output: Callable[[bytes], object]
    on_errors: Callable[[bytes], object]


def run_piped(process: Process, command: str, pipes: Pipes) -> int:
    """Gives the command's exit status. Input is sent only on request, so neither side can block."""
    _send(process, b"c", os.fsencode(command))
    received = bytearray()
    wants_input = False
    while True:
        if wants_input and (piece := _ready_input(pipes.source)) is not None:
            _send(process, b"i", piece)
            wants_input = False
        try:
            data = process.receive(_PAUSE if wants_input else 1)
        except TimeoutError:
            continue
        if not data:
            said = brief(process.errors.decode(errors="replace"), 200)
            raise TorporError(f"The sandbox ended before the command did. {said}".strip())
        received += data
        while frame := _take_frame(received):
            match frame:
                case b"o", content:
                    pipes.on_output(content)
                case b"e", content:
                    pipes.on_errors(content)
                case b"r", _:
                    wants_input = True
                case _, status:
                    return status[0] if status else 1


def _ready_input(source: int | None) -> bytes | None:
    """Gives None if there is nothing yet, and no bytes at the end."""
    if source is None:
        return b""
    return os.read(source, _PIECE) if select.select([source], [], [], 0)[0] else None


def _send(process: Process, kind: bytes, data: bytes) -> None:
    try:
        with suppress(BrokenPipeError):  # Its last frames are still to be read.
            process.send(_FRAME.pack(kind, len(data)) + data, _SEND_SECONDS)
    except TimeoutError:
        raise TorporError("The sandbox stopped reading its input.") from None


def _take_frame(received: bytearray) -> tuple[bytes, bytes] | None:
    if len(received) < _FRAME.size:
        return None
    kind, size = _FRAME.unpack_from(received)
    if size > _LARGEST_FRAME:
        raise TorporError("The sandbox sent what is no output of a command.")
    end = _FRAME.size + size
    if len(received) < end:
        return None
    content = bytes(received[_FRAME.size : end])
    del received[:end]
    return kind, content
