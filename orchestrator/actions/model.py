"""Chooses the endpoint that an operation calls the model through."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from orchestrator.model.choice import require_endpoints
from orchestrator.model.endpoint import Endpoint
from orchestrator.settings.schema import Settings


@contextmanager
def open_endpoint(given: Endpoint | None, used: Iterable[Settings] = ()) -> Iterator[Endpoint]:
    """Gives the caller's own endpoint, or else the environment's for the length of the block.

    It raises at once if a model that the `used` settings name lacks its key.
    """
    if given is not None:
        yield given
        return
    with closing(Endpoint.from_environment(checked=False)) as endpoint:
        for settings in used:
            require_endpoints(settings, endpoint)
        yield endpoint
