"""Turns a plain function into a route: its signature says what a request must bring."""

import inspect
import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from starlette.requests import Request

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.host import Records
from orchestrator.text import brief, decode

CREATURE = "/creatures/{name}"
Number = Annotated[int, Field(ge=1, le=10**15)]
Days = Annotated[int, Field(ge=1, le=366)]
Limit = Annotated[int, Field(ge=1, le=1000)]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Site:
    home: Home
    clock: Clock
    closing: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Handler(Generic[Result]):
    """A parameter named `site` or `records` is supplied, the latter for the path's creature."""

    path: str
    function: Callable[..., Result]

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters

    @cached_property
    def inputs(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (wanted.annotation, ... if wanted.default is wanted.empty else wanted.default)
            for name, wanted in self._parameters.items()
            if name not in ("site", "records")
        }
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        return create_model("Inputs", __config__=config, **fields)

    def __call__(self, site: Site, in_path: Mapping[str, str], given: Mapping[str, Any]) -> Result:
        named = {key: value for key, value in in_path.items() if key != "name"}
        values = self._parse({**given, **named})
        if "site" in self._parameters:
            values["site"] = site
        if "records" not in self._parameters:
            return self.function(**values)
        with Records(site.home.creature(in_path["name"]), site.clock) as records:
            return self.function(records=records, **values)

    def _parse(self, given: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return dict(self.inputs.model_validate(given))
        except ValidationError as error:
            problem = error.errors()[0]
            key = brief(".".join(map(str, problem["loc"])), 40)
            if problem["type"] == "extra_forbidden":
                known = ", ".join(self.inputs.model_fields) or "nothing"
                raise TorporError(f"`{key}` is unknown here. This takes: {known}.") from None
            raise TorporError(f"`{key}`: {problem['msg']}.") from None


class Handlers(list[Handler[Result]]):
    def at(self, path: str) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
        def add(function: Callable[..., Result]) -> Callable[..., Result]:
            self.append(Handler(path, function))
            return function

        return add


async def given_with(request: Request) -> dict[str, Any]:
    """The query of a GET. For a POST, the body: a JSON object, or a form."""
    if request.method != "POST":
        return {k: v for k, v in request.query_params.items() if v and k != "token"}
    body = decode(await request.body()).strip()
    is_json = "json" in request.headers.get("content-type", "")
    if not (is_json or body.startswith("{")):  # `curl -d` calls JSON a form.
        return {key: decode(value.encode()) for key, value in parse_qsl(body)}
    try:
        values = json.loads(body or "{}")
    except (ValueError, RecursionError) as error:
        raise TorporError(f"The body is not valid JSON: {brief(str(error), 100)}.") from None
    if not isinstance(values, dict):
        raise TorporError("The body must be a JSON object.")
    return values
