"""Chooses the endpoint that an operation calls the model through."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from orchestrator.model.endpoint import Endpoint


@contextmanager
def open_endpoint(given: Endpoint | None) -> Iterator[Endpoint]:
    """Gives the caller's own endpoint, or else the environment's for the length of the block."""
    if given is not None:
        yield given
        return
    with closing(Endpoint.from_environment()) as endpoint:
        yield endpoint
