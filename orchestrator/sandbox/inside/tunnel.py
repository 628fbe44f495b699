"""Carries many connections, and an app's output, over one sandbox's standard input and output.

Both ends use this file, so it needs the standard library only. A frame is a kind, the number of a
connection, a length, and that many bytes. Each piece of data is acknowledged once it has been
passed on, so a slow reader holds up only its own connection, and neither end hoards bytes.
"""

import queue
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

PIECE = 1 << 16
WINDOW = 8
"""How many pieces of one connection may be on their way."""
OPEN = b"o"
DATA = b"d"
TAKEN = b"t"
CLOSE = b"c"
STOP = b"s"
OUTPUT = b"l"
PORTS = b"p"
_HEADER = struct.Struct(">cQL")


class BrokenTunnel(Exception):
    """The other end sent what no tunnel does."""


class Stream:
    """One connection through the tunnel. One thread may read while another writes."""

    def __init__(self, tunnel: "Tunnel", number: int) -> None:
        self._tunnel = tunnel
        self._number = number
        self._arrived: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._room = threading.Semaphore(WINDOW)
        self._is_closed = False

    def read(self) -> bytes:
        """Waits for the next piece, and gives no bytes at the end."""
        data = self._arrived.get()
        if data:
            self._tunnel.send(TAKEN, number=self._number)
        return data

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), PIECE):
            self._room.acquire()
            if self._is_closed:
                self._room.release()
                raise BrokenPipeError
            self._tunnel.send(DATA, data[start : start + PIECE], self._number)

    def close(self) -> None:
        self._tunnel.send(CLOSE, number=self._number)
        self.take(CLOSE, b"")

    def take(self, kind: bytes, data: bytes) -> None:
        """Acts on a frame from the other end, and never waits."""
        if kind == TAKEN:
            self._room.release()
        elif kind == CLOSE:
            self._tunnel.streams.pop(self._number, None)
            self._is_closed = True
            self._arrived.put(b"")
            self._room.release()
        elif self._arrived.qsize() > WINDOW:
            raise BrokenTunnel
        else:
            self._arrived.put(data)


class Tunnel:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.streams: dict[int, Stream] = {}
        self._write = write
        self._writing = threading.Lock()
        self._buffer = bytearray()
        self.is_broken = False

    def send(self, kind: bytes, data: bytes = b"", number: int = 0) -> None:
        """Sends one frame. After a failure it sends nothing, since half a frame may have gone."""
        with self._writing:
            if self.is_broken:
                return
            try:
                self._write(_HEADER.pack(kind, number, len(data)) + data)
            except OSError:
                self.is_broken = True

    def add_stream(self, number: int) -> Stream:
        stream = Stream(self, number)
        self.streams[number] = stream
        return stream

    def feed(self, received: bytes) -> Iterator[tuple[bytes, int, bytes]]:
        """Hands each whole frame to its connection, and gives the frames that belong to none."""
        self._buffer += received
        while len(self._buffer) >= _HEADER.size:
            kind, number, size = _HEADER.unpack_from(self._buffer)
            if size > PIECE:
                raise BrokenTunnel
            end = _HEADER.size + size
            if len(self._buffer) < end:
                return
            data = bytes(self._buffer[_HEADER.size : end])
            del self._buffer[:end]
            if kind not in (DATA, TAKEN, CLOSE):
                yield kind, number, data
            elif stream := self.streams.get(number):
                stream.take(kind, data)

    def close(self) -> None:
        """Ends every connection. Once it returns, nothing more is written."""
        self.is_broken = True
        with self._writing:
            for stream in list(self.streams.values()):
                stream.take(CLOSE, b"")


def copy_to_socket(stream: Stream, connection: socket.socket) -> None:
    with suppress(OSError):
        while data := stream.read():
            connection.sendall(data)


def copy_from_socket(connection: socket.socket, stream: Stream) -> None:
    with suppress(OSError):
        while data := connection.recv(PIECE):
            stream.write(data)
