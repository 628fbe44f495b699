"""Passes the output of a command in a sandbox on to the operator."""

import codecs
from collections.abc import Callable
from typing import TextIO

from orchestrator.text import visible


def passing_to(stream: TextIO) -> Callable[[bytes], None]:
    """A pipe or a file gets every byte as it is. A terminal gets escapes spelled out."""
    is_terminal = stream.isatty()
    decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write(data: bytes) -> None:
        if is_terminal:
            stream.write(visible(decoder.decode(data)))
        else:
            stream.buffer.write(data)
        stream.flush()

    return write
