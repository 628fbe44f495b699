"""Makes a model call that its caller can walk away from, even while the server is silent."""

import threading
from concurrent.futures import Future, wait
from typing import Any

from orchestrator.clock import Deadline
from orchestrator.model.endpoint import Attempt, Endpoint

_POLL_SECONDS = 0.1


def stream_in_background(
    endpoint: Endpoint, request: dict[str, Any], attempt: Attempt, deadline: Deadline
) -> None:
    """Acts like `endpoint.stream`, but raises as soon as the deadline does.

    The stream that is left behind closes at its next event.
    """
    own_deadline = Deadline(deadline.left())
    outcome: Future[None] = Future()

    def stream() -> None:
        try:
            endpoint.stream(request, attempt, own_deadline)
        except BaseException as fault:
            outcome.set_exception(fault)
        else:
            outcome.set_result(None)

    threading.Thread(target=stream, daemon=True).start()
    try:
        while not wait([outcome], _POLL_SECONDS).done:
            deadline.left()
    finally:
        own_deadline.stop.set()
    outcome.result()
