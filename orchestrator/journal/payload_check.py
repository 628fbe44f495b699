"""Checks a payload against the type of its kind, on its way into a journal."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from orchestrator.journal.events import PAYLOADS, Kind


class InvalidPayload(TypeError):
    """Code tried to store an event that the journal's readers could not rely on."""


def check_new(kind: Kind, data: Mapping[str, object], *, complete: bool) -> None:
    """Refuses an unknown key, a wrong value and, if it must be `complete`, a missing key."""
    try:
        _adapter(kind).validate_python(data, extra="forbid")
    except ValidationError as error:
        for problem in error.errors():
            if complete or problem["type"] != "missing":
                key = ".".join(map(str, problem["loc"]))
                raise InvalidPayload(f"{kind}.{key}: {problem['msg']}") from None


def check_imported(kind: Kind, data: Mapping[str, object]) -> None:
    """Raises ValidationError. Unknown keys pass, since nothing reads them."""
    _adapter(kind).validate_python(data)


@cache
def _adapter(kind: Kind) -> TypeAdapter[Any]:
    return TypeAdapter(PAYLOADS[kind])
