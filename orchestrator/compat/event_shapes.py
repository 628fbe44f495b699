"""The event schema that import had to itself, before every payload had a type."""

from pydantic import BaseModel, RootModel

from orchestrator.journal.events import PAYLOADS, Kind

SHAPES: dict[Kind, type[BaseModel]] = {
    kind: RootModel[payload]  # type: ignore[valid-type]
    for kind, payload in PAYLOADS.items()
}
