"""Requests the operator's URL at intervals, so that a monitor notices when the requests stop."""

import logging
import threading
import time
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from orchestrator.settings.sections.daemon import OrchestratorSettings

log = logging.getLogger("torpor")
_TIMEOUT_SECONDS = 10


class Heartbeat:
    """It has no timer of its own, so the beats end when the loop that calls `beat` hangs."""

    def __init__(self) -> None:
        self._sender = threading.Thread()
        self._last_beat = float("-inf")
        self._last_failure = ""

    def beat(self, settings: OrchestratorSettings) -> None:
        """Starts a request if one is due and none is under way, and returns at once."""
        is_due = time.monotonic() - self._last_beat >= settings.heartbeat_seconds
        if settings.heartbeat_url and is_due and not self._sender.is_alive():
            self._last_beat = time.monotonic()
            url = settings.heartbeat_url
            self._sender = threading.Thread(target=self._send, args=(url,), daemon=True)
            self._sender.start()

    def _send(self, url: str) -> None:
        failure = _request(url)
        if failure and failure != self._last_failure:
            log.warning("The request to orchestrator.heartbeat_url failed: %s.", failure)
        elif self._last_failure and not failure:
            log.info("The request to orchestrator.heartbeat_url works again.")
        self._last_failure = failure


def _request(url: str) -> str:
    """Gives the kind of failure, if any. An error's own text could repeat the secret URL."""
    try:
        urlopen(url, timeout=_TIMEOUT_SECONDS).close()
    except HTTPError as error:
        error.close()
        return f"HTTP status {error.code}"
    except URLError as error:
        return type(error.reason).__name__
    except (OSError, HTTPException, ValueError) as error:
        return type(error).__name__
    return ""
