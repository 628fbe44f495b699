"""An app's port on the host's loopback, which keeps the dashboard's cookies from the app.

A browser sends a host's cookies to all of its ports. So a browser gets the app only under a name
of the app's own, `NAME.localhost`, which has its own cookies and is another site than the
dashboard. A request to 127.0.0.1 or localhost reaches the app only from a program, with no cookie.
"""

import errno
import re
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import unquote_to_bytes

import h11

from orchestrator.errors import TorporError
from orchestrator.home.paths import CreaturePaths
from orchestrator.home.web_token import read_token
from orchestrator.sandbox.inside.tunnel import PIECE, Stream, copy_from_socket, copy_to_socket

LOOPBACK = "127.0.0.1"
MOST_CONNECTIONS = 64
_HEAD_SECONDS = 30
_IDLE_SECONDS = 3600
_SHARED_NAMES = ("127.0.0.1", "localhost", "[::1]")
_HOST = re.compile(r"(.*?)(:[0-9]{1,5})?")
_ONLY_BROWSERS_SEND = {b"sec-fetch-site", b"origin"}


def own_name(creature: CreaturePaths) -> str:
    return f"{creature.name}.localhost"


def listen(creature: CreaturePaths, port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port), backlog=128)
    except OSError as error:
        why = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
        raise TorporError(
            f"Port {port} {why}. To choose another: torpor app grant {creature.name} --port PORT"
        ) from None


@dataclass
class _Answered(Exception):
    """The port answers a request itself, and the app sees nothing of it."""

    status: HTTPStatus
    text: str
    location: str = ""

    def as_bytes(self) -> bytes:
        body = f"{self.text}\n".encode()
        lines = [
            f"HTTP/1.1 {self.status.value} {self.status.phrase}",
            "Content-Type: text/plain; charset=utf-8",
            f"Content-Length: {len(body)}",
            "Cache-Control: no-store",
            "Connection: close",
        ]
        if self.location:
            lines.append(f"Location: {self.location}")
        return "\r\n".join([*lines, "", ""]).encode() + body


class AppPort:
    """It stays open while the app restarts, and answers 502 meanwhile."""

    def __init__(
        self, creature: CreaturePaths, port: int, connect: Callable[[], Stream | None]
    ) -> None:
        self._creature = creature
        self._connect = connect
        self._listener = listen(creature, port)
        self.number: int = self._listener.getsockname()[1]
        self._places = threading.BoundedSemaphore(MOST_CONNECTIONS)
        self._closed = threading.Event()
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def close(self) -> None:
        self._closed.set()
        # Closing a socket does not end another thread's wait in `accept`, and a caller does.
        with suppress(OSError), socket.create_connection((LOOPBACK, self.number), 1):
            self._accepting.join(2)
        self._listener.close()

    def _accept(self) -> None:
        while not self._closed.is_set():
            if not self._places.acquire(timeout=0.5):  # Further callers wait in the backlog.
                continue
            try:
                caller, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(caller,), daemon=True).start()
            except (OSError, RuntimeError):
                self._places.release()
                self._closed.wait(0.5)

    def _serve(self, caller: socket.socket) -> None:
        try:
            with suppress(OSError, RuntimeError, TorporError), caller:
                try:
                    self._pass_on(caller)
                except _Answered as answer:
                    caller.sendall(answer.as_bytes())
                with suppress(OSError):
                    caller.shutdown(socket.SHUT_RDWR)
        finally:
            self._places.release()

    def _pass_on(self, caller: socket.socket) -> None:
        caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        caller.settimeout(_HEAD_SECONDS)
        reader = h11.Connection(h11.SERVER)
        try:
            request = _next_event(reader, caller)
        except h11.ProtocolError:
            request = None
        if not isinstance(request, h11.Request):
            raise _Answered(HTTPStatus.BAD_REQUEST, "This port speaks HTTP only.")
        has_own_name = self._admit(request)
        caller.settimeout(_IDLE_SECONDS)
        stream = self._connect()
        if stream is None:
            raise self._no_answer()
        with closing(stream):
            arguments = (caller, reader, request, stream, has_own_name)
            threading.Thread(target=_send_request, args=arguments, daemon=True).start()
            first = stream.read()
            if not first:
                raise self._no_answer()
            caller.sendall(first)
            copy_to_socket(stream, caller)

    def _admit(self, request: h11.Request) -> bool:
        """Raises unless the app may see the request. Says whether it is for the app's own name."""
        headers = dict(request.headers)
        host = _HOST.fullmatch(headers.get(b"host", b"localhost").decode("latin-1").lower())
        own = own_name(self._creature)
        if not host or host[1] not in (own, *_SHARED_NAMES):
            raise _Answered(HTTPStatus.FORBIDDEN, f"This answers only as {own} or 127.0.0.1.")
        has_own_name = host[1] == own
        passed_on = [value for name, value in request.headers if has_own_name or name != b"cookie"]
        token = read_token(self._creature.home)
        if token and token.encode() in unquote_to_bytes(b" ".join([request.target, *passed_on])):
            text = "This is a creature's app, and must not get the dashboard's token."
            raise _Answered(HTTPStatus.FORBIDDEN, text)
        if not has_own_name and _ONLY_BROWSERS_SEND & headers.keys():
            path = request.target.decode() if request.target.startswith(b"/") else "/"
            location = f"http://{own}{host[2] or ''}{path}"
            raise _Answered(HTTPStatus.TEMPORARY_REDIRECT, f"Open {location}", location)
        return has_own_name

    def _no_answer(self) -> _Answered:
        name = self._creature.name
        text = f"The app of {name} gave no answer. See: torpor app status {name}"
        return _Answered(HTTPStatus.BAD_GATEWAY, text)


def _next_event(reader: h11.Connection, caller: socket.socket) -> object:
    while (event := reader.next_event()) is h11.NEED_DATA:
        reader.receive_data(caller.recv(PIECE))
    return event


def _send_request(
    caller: socket.socket,
    reader: h11.Connection,
    request: h11.Request,
    stream: Stream,
    has_own_name: bool,
) -> None:
    """Passes on what the caller sends, and ends the connection when the caller hangs up."""
    is_upgrade = any(name == b"upgrade" for name, _ in request.headers)
    with suppress(OSError, h11.ProtocolError):
        if has_own_name or is_upgrade:
            # A browser uses a connection for one name only, so the rest needs no reading.
            stream.write(_head(request, without=() if has_own_name else (b"cookie",)))
            stream.write(reader.trailing_data[0])
            copy_from_socket(caller, stream)
        else:
            stream.write(_head(request, (b"cookie", b"connection"), b"Connection: close"))
            _send_body(caller, reader, request, stream)
            while caller.recv(PIECE):  # A second request would bring its cookies along.
                pass
    stream.close()


def _head(request: h11.Request, without: tuple[bytes, ...], *added: bytes) -> bytes:
    lines = [b"%s %s HTTP/%s" % (request.method, request.target, request.http_version)]
    for name, value in request.headers.raw_items():
        if name.lower() not in without:
            lines.append(b"%s: %s" % (name, value))
    return b"\r\n".join([*lines, *added, b"", b""])


def _send_body(
    caller: socket.socket, reader: h11.Connection, request: h11.Request, stream: Stream
) -> None:
    is_chunked = any(name == b"transfer-encoding" for name, _ in request.headers)
    while isinstance(event := _next_event(reader, caller), h11.Data):
        data = bytes(event.data)
        stream.write(b"%x\r\n%s\r\n" % (len(data), data) if is_chunked else data)
    if is_chunked:
        stream.write(b"0\r\n\r\n")
