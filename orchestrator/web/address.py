"""Where the dashboard listens, and the link that opens it."""

import errno
import socket

from orchestrator.errors import TorporError
from orchestrator.home.addresses import USUAL_PORT
from orchestrator.home.paths import Home
from orchestrator.home.web_token import issue_token

LOOPBACK = "127.0.0.1"


def listen(port: int | None) -> socket.socket:
    """Listens on this port. Without one it tries the usual port, and then any free one."""
    try:
        listener = socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        why = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
        raise TorporError(f"Port {port} {why}. Choose another with --port.") from None
    # Without this, each answer's body would wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def link(home: Home, port: int) -> str:
    return f"http://{LOOPBACK}:{port}/?token={issue_token(home)}"
