"""One HTTP request that the host makes to a creature's app, within limits of size and time."""

import http.client
import socket
import threading
from contextlib import closing, suppress

from orchestrator.apps.port import LOOPBACK, own_name
from orchestrator.apps.report import read_report
from orchestrator.apps.status import app_status
from orchestrator.host import Records
from orchestrator.model.toolbox import Output
from orchestrator.text import brief, clip

_SECONDS = 30
_MOST_BYTES = 1_000_000
_SHOWN = 20_000
_HEADERS_SHOWN = ("content-type", "location", "set-cookie")


def request(
    records: Records, method: str, path: str, headers: dict[str, str], body: str = ""
) -> Output:
    """Goes through the app's port, so that the model sees what a visitor would."""
    report = read_report(records.creature)
    if not (report and report.port and report.state == "running"):
        status = app_status(records)
        return Output(f"The app is not running ({status.state}). {status.detail}", failed=True)
    headers = {name.title(): value for name, value in headers.items()}
    headers["Host"] = f"{own_name(records.creature)}:{report.port}"
    if body:
        headers.setdefault("Content-Type", "application/json")
    try:
        response, content = _exchange(report.port, method, path, headers, body.encode() or None)
    except (OSError, ValueError, http.client.HTTPException) as error:
        return Output(f"[no response: {brief(str(error) or repr(error), 200)}]", failed=True)
    lines = [f"HTTP {response.status}"]
    for name in _HEADERS_SHOWN:
        if value := response.getheader(name):
            lines.append(f"{name}: {value}")
    lines += ["", content.decode(errors="replace")]
    text = records.journal.redact("\n".join(lines).rstrip())
    return Output(clip(text, _SHOWN), failed=response.status >= 400)


def _exchange(
    port: int, method: str, path: str, headers: dict[str, str], body: bytes | None
) -> tuple[http.client.HTTPResponse, bytes]:
    with closing(http.client.HTTPConnection(LOOPBACK, port)) as connection:
        connection.connect()
        # A socket's own timeout would let an answer trickle in for ever.
        timer = threading.Timer(_SECONDS, _hang_up, [connection.sock])
        timer.daemon = True
        timer.start()
        try:
            connection.request(method, path, body, headers)
            with connection.getresponse() as response:
                content = response.read(_MOST_BYTES)
        except (OSError, http.client.HTTPException):
            if timer.finished.is_set():
                raise TimeoutError(f"it took over {_SECONDS} seconds") from None
            raise
        finally:
            timer.cancel()
    return response, content


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
