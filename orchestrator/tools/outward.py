"""What a feature says about a tool that acts outside the sandbox."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from orchestrator.errors import Refused
from orchestrator.host import Host
from orchestrator.journal.events import Trust
from orchestrator.journal.payloads import Json
from orchestrator.model.toolbox import Output, parse_input
from orchestrator.settings.schema import Permission


class OutcomeUnknown(Refused):
    """A call went out and no answer came, so it may or may not have taken effect."""


@dataclass(frozen=True)
class Pin:
    """What a call means at the moment of asking. It is shown, stored and handed to `run`.

    A tool must act on what is pinned here, such as a commit, and not on what the input names
    by the time of the call, such as a branch.
    """

    facts: Mapping[str, str] = field(default_factory=dict)
    """Short texts by heading. A heading must be Torpor's own words."""
    diff: str = ""
    content: bytes | None = None
    """Bytes that go with the call, such as a file to send. A fact should describe them."""
    must_ask: str = ""
    """Why this call asks even if its permission is `allow`, in Torpor's own words."""


@dataclass(frozen=True)
class OutwardTool:
    """A tool that the host runs under the operator's permission.

    Its functions get the input as an instance of `schema`, or unchecked if that is a JSON schema.
    They raise Refused if nothing was done, and OutcomeUnknown if they cannot tell.
    """

    name: str
    schema: type[BaseModel] | Json
    run: Callable[[Host, Any, Pin], Output]
    """It may run long after the asking, outside any wake, and in another process."""
    description: str = ""
    """What the model reads, after the docstring of a `schema` that is a class."""
    trust: Trust = "world"
    default: Permission = "ask"
    read_only: bool = False
    """Dreams get it too, for those calls that need not ask."""
    for_dreams: "OutwardTool | None" = None
    """A read-only form of a tool that is not read-only as a whole."""
    pin: Callable[[Host, Any], Pin] = lambda host, given: Pin()
    """It runs before each call that is not denied, and must have no effect outside."""
    permissions: Sequence[str] = ()
    """The names of its permissions, if it has several. Else it has one, with its own name."""
    permission_for: Callable[[Any], str] | None = None
    """Names the one of `permissions` that covers a call."""
    listed: bool = True
    """Without this it is in no prompt, though it still answers to its name."""

    @property
    def permission_names(self) -> Sequence[str]:
        return self.permissions or [self.name]

    def permission_name(self, given: Any) -> str:
        return self.permission_for(given) if self.permission_for else self.name

    def parse(self, arguments: Json) -> Any:
        if isinstance(self.schema, dict):
            return arguments
        return parse_input(self.name, self.schema, arguments)


@dataclass(frozen=True)
class Contribution:
    """What one feature adds to a wake. It is empty for a creature that cannot use the feature."""

    tools: Sequence[OutwardTool] = ()
    prompt: str = ""
    """A section of the system prompt, with a heading of its own."""
