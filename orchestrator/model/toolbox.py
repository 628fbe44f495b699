"""Tools that the host runs: their definitions for the model, and the checking of their input."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from orchestrator.errors import Refused
from orchestrator.journal.events import Event, Trust
from orchestrator.journal.payloads import ToolCalled
from orchestrator.model.conversation import Conversation
from orchestrator.model.reply import Block, Call
from orchestrator.text import count, fold

Shape = TypeVar("Shape", bound=BaseModel)
_KEYWORDS = ("type", "description", "enum", "required")
_STALLED_TURNS = 4
_LAST_TURNS = 3


@dataclass(frozen=True)
class Output:
    """A result that may be cited, and so is shown with its event's id."""

    text: str
    failed: bool
    ran: bool = True
    notice: str = ""
    """From the host, and so told apart from the output."""
    image: Block | None = None


class Toolbox:
    def __init__(self) -> None:
        self.definitions: list[Block] = []
        self.unlisted: set[str] = set()
        """Tools that the model is not told of, and that answer if it calls them all the same."""
        self._tools: dict[str, Callable[[Block], str | Output]] = {}
        self._trust: dict[str, Trust] = {}

    def add(
        self,
        name: str,
        shape: type[Shape],
        run: Callable[[Shape], str | Output],
        more: str = "",
        *,
        trust: Trust = "echo",
    ) -> None:
        """Adds a tool. The docstring of `shape` is what the model reads about it."""

        def checked(arguments: Block) -> str | Output:
            return run(parse_input(name, shape, arguments))

        description = f"{inspect.getdoc(shape)} {more}"
        self.add_unchecked(name, description, _schema(shape), checked, trust=trust)

    def add_unchecked(
        self,
        name: str,
        description: str,
        schema: Block,
        run: Callable[[Block], str | Output],
        *,
        trust: Trust = "echo",
    ) -> None:
        """Adds a tool with a JSON schema. `run` gets the input as the model gave it."""
        self._tools[name] = run
        self._trust[name] = trust
        self.definitions.append(
            {"name": name, "description": fold(description)[:5000], "input_schema": schema}
        )

    def keep_only(self, names: Collection[str]) -> None:
        self.definitions = [tool for tool in self.definitions if tool["name"] in names]
        self._tools = {name: run for name, run in self._tools.items() if name in names}

    def unlist(self, name: str) -> None:
        self.unlisted.add(name)
        self.definitions = [tool for tool in self.definitions if tool["name"] != name]

    def serve(self, conversation: Conversation, call: Call) -> Event[ToolCalled]:
        """Runs a call, and answers it in the conversation with its result or its refusal."""
        trust = self._trust.get(call.name)
        try:
            if conversation.redact.json(call.input) != call.input:
                raise Refused("That holds one of the operator's secrets. Leave it out.")
            result = self._run(call)
        except Refused as refusal:
            return conversation.answer(call, str(refusal), error=True, ran=False, trust=trust)
        if isinstance(result, Output):
            conversation.say(result.notice)
            return conversation.answer(
                call,
                result.text,
                error=result.failed,
                ran=result.ran,
                label=True,
                image=result.image,
                trust=trust,
            )
        return conversation.answer(call, result, trust=trust)

    def _run(self, call: Call) -> str | Output:
        if call.name not in self._tools:
            raise Refused(f"The tool {call.name} is not available.")
        return self._tools[call.name](call.input)

    def work_until(
        self, last_tool: str, conversation: Conversation, turns: int, *, chances_to_mend: int = 0
    ) -> str | None:
        """Lets the model work until it calls `last_tool`. Says what went wrong, if it does not.

        While it has `chances_to_mend`, it goes on if a call of that last turn was refused.
        """
        stalled = 0
        for left in reversed(range(turns)):
            earlier = len(conversation.actions)
            calls = conversation.ask().calls
            for call in calls:
                if self.serve(conversation, call).data["ran"] and call.name == last_tool:
                    was_refused = not all(a.data["ran"] for a in conversation.actions[earlier:])
                    conversation.abandon(f"[not run: it came after {last_tool}]")
                    if not (was_refused and chances_to_mend and left):
                        return None
                    chances_to_mend -= 1
                    conversation.say(
                        "A call was refused, and the others stand. Mend it or let it go, and "
                        f"call {last_tool} again."
                    )
                    break
            stalled = 0 if calls else stalled + 1
            if stalled >= _STALLED_TURNS:
                return f"The model made no usable tool call in {stalled} turns."
            if 0 < left <= _LAST_TURNS:
                conversation.say(f"{count(left, 'turn')} left. Without {last_tool}, all is lost.")
            elif stalled and left:
                conversation.say(f"Only tool calls have any effect. When done, call {last_tool}.")
        return f"The model did not call {last_tool} in {count(turns, 'turn')}."


def parse_input(tool: str, shape: type[Shape], arguments: Block) -> Shape:
    """Checks a call's input, or raises Refused with the way to mend it."""
    given = {key: value for key, value in arguments.items() if value is not None}
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:4]:
            field = ".".join(map(str, problem["loc"]))
            problems.append(f"`{field}`: {problem['msg']}")
        takes = ", ".join(shape.model_fields)
        raise Refused(f"{'; '.join(problems)}. {tool} takes: {takes}.") from None


@cache
def _schema(shape: type[BaseModel]) -> Block:
    schema = shape.model_json_schema()
    schema.pop("description")
    return _simplified(schema, schema.get("$defs", {}))


def _simplified(schema: Block, definitions: Block) -> Block:
    """Keeps the keywords that every model accepts. The host checks bounds, and not the API."""
    schema = dict(schema)
    if options := schema.pop("anyOf", None):
        schema = next(option for option in options if option.get("type") != "null") | schema
    if reference := schema.pop("$ref", None):
        schema = definitions[reference.rpartition("/")[2]] | schema
    plain = {key: schema[key] for key in _KEYWORDS if key in schema}
    if "items" in schema:
        plain["items"] = _simplified(schema["items"], definitions)
    if "properties" in schema:
        plain["properties"] = {
            k: _simplified(v, definitions) for k, v in schema["properties"].items()
        }
    return plain
