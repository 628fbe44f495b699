"""The functions of the routes as they were released, when they took a creature's `records`."""

import inspect
from collections.abc import Callable
from typing import Any

from orchestrator.actions.creature import Creature
from orchestrator.actions.operation import Target
from orchestrator.host import Records
from orchestrator.web.actions import ACTIONS
from orchestrator.web.api import READS
from orchestrator.web.creature_pages import PAGES

_ROUTES: dict[str, Callable[..., Any]] = {
    handler.function.__name__: handler.function
    for handlers in (READS[:], ACTIONS[:], PAGES[:])
    for handler in handlers
}


def __getattr__(name: str) -> Callable[..., Any]:
    """Gives today's route of this name, with `records` in the place of its `creature`."""
    if name not in _ROUTES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    route = _ROUTES[name]

    def released(records: Records, *arguments: Any, **named: Any) -> Any:
        return route(Creature(Target(records.creature, records.clock)), *arguments, **named)

    creature, *others = inspect.signature(route).parameters.values()
    records = creature.replace(name="records", annotation=Records)
    vars(released)["__signature__"] = inspect.Signature([records, *others])
    return released
