"""Turns a plain function into a route: its signature says what a request must bring."""

import inspect
import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from starlette.requests import Request

from orchestrator.actions.creature import Creature
from orchestrator.actions.home import Torpor
from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.text import brief, decode

CREATURE = "/creatures/{name}"
Number = Annotated[int, Field(ge=1, le=10**15)]
Days = Annotated[int, Field(ge=1, le=366)]
Limit = Annotated[int, Field(ge=1, le=1000)]
UpToAHundred = Annotated[int | None, Field(ge=1, le=100)]
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

MOST_LONG_REQUESTS = 8
"""Starlette has 40 threads for all requests, and the rest stay free for pages and reads."""


class Unavailable(TorporError):
    """The server cannot do this now, and the same request may succeed later."""


@dataclass
class Site:
    """What all the requests to one server share."""

    home: Home
    clock: Clock
    closing: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.torpor = Torpor(self.home.root, clock=self.clock)
        self._long_requests = threading.BoundedSemaphore(MOST_LONG_REQUESTS)

    def require_open(self) -> None:
        """Raises once the server has been asked to stop, which ends a long request."""
        if self.closing.is_set():
            raise Unavailable("The server is stopping. Try again when it is back.")

    @contextmanager
    def long_request(self) -> Iterator[None]:
        """Holds one of the few places for work that may take minutes, or raises if none is free."""
        self.require_open()
        if not self._long_requests.acquire(blocking=False):
            raise Unavailable(
                f"{MOST_LONG_REQUESTS} long requests are under way. Try again when one has ended."
            )
        try:
            yield
        finally:
            self._long_requests.release()


@dataclass(frozen=True)
class Handler(Generic[Result]):
    """A path, and the function that answers it.

    A parameter of type `Site` is supplied, and so is one of type `Creature`, from the path's
    `{name}`. The request must bring the others.
    """

    path: str
    function: Callable[..., Result]

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def inputs(self) -> type[BaseModel]:
        """The model that checks the values in a request's path, query or body."""
        fields: dict[str, Any] = {}
        for name, parameter in self.signature.parameters.items():
            if parameter.annotation not in (Site, Creature):
                is_required = parameter.default is parameter.empty
                fields[name] = (parameter.annotation, ... if is_required else parameter.default)
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        return create_model("Inputs", __config__=config, **fields)

    def __call__(self, site: Site, in_path: Mapping[str, str], given: Mapping[str, Any]) -> Result:
        ids = {key: value for key, value in in_path.items() if key != "name"}
        values = self._parse({**given, **ids})
        for name, parameter in self.signature.parameters.items():
            if parameter.annotation is Site:
                values[name] = site
            elif parameter.annotation is Creature:
                values[name] = site.torpor.creature(in_path["name"])
        return self.function(**values)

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
    """A table of routes, in the order in which they are tried."""

    def at(self, path: str) -> Callable[[Function], Function]:
        """Gives a decorator that makes a function the route at this path."""

        def add(function: Function) -> Function:
            self.append(Handler(path, function))
            return function

        return add


async def given_with(request: Request) -> dict[str, Any]:
    """Gives the query of a GET, or the body of a POST, which is a JSON object or a form."""
    if request.method != "POST":
        query = request.query_params.items()
        return {key: value for key, value in query if value and key != "token"}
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
