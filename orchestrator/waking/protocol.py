"""The messages that a genome may send. docs/genome.md describes both directions."""

import json
from typing import Annotated, Any, Literal

from pydantic import (
    Base64Bytes,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    field_validator,
    model_validator,
)

VERSION = 1
LINE_LIMIT = 1_000_000


class _Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    v: Literal[1]


class Tool(BaseModel):
    """A tool that a genome offers to the model.

    It may have no `type` and no other key, since that is how one asks the API for a server-side
    tool.
    """

    model_config = ConfigDict(extra="forbid")
    name: str = Field(pattern=r"^[a-zA-Z0-9_-]{1,64}$")
    description: str = Field(default="", max_length=5000)
    input_schema: dict[str, Any]

    @field_validator("input_schema")
    @classmethod
    def _describes_an_object(cls, schema: dict[str, Any]) -> dict[str, Any]:
        if schema.get("type") != "object" or len(json.dumps(schema, allow_nan=False)) > 10_000:
            raise ValueError("must have the type object, and at most 10,000 characters")
        return schema


class Open(_Message):
    type: Literal["open"]
    system: str = Field(max_length=100_000)
    tools: list[Tool] = Field(max_length=128)

    @field_validator("tools")
    @classmethod
    def _have_distinct_names(cls, tools: list[Tool]) -> list[Tool]:
        if len({tool.name for tool in tools}) < len(tools):
            raise ValueError("must have distinct names")
        return tools


class Ask(_Message):
    type: Literal["ask"]
    text: str = Field(default="", max_length=50_000)


class Result(_Message):
    type: Literal["result"]
    id: str
    output: str
    error: bool = False
    image: Base64Bytes | None = None


class Delegate(_Message):
    type: Literal["delegate"]
    id: str


class Watch(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True)
    every: float = Field(ge=0, le=10**8)
    command: str = Field(default="", max_length=2000)
    url: str = Field(default="", max_length=2000)

    @property
    def target(self) -> str:
        return self.command or self.url

    @model_validator(mode="after")
    def _has_one_target(self) -> "Watch":
        if bool(self.command) == bool(self.url):
            raise ValueError("must have either a command or a url")
        return self


class Sleep(_Message):
    type: Literal["sleep"]
    seconds: float = Field(ge=0)
    summary: str = ""
    idle: bool = False
    forced: str = Field(default="", max_length=500)
    watch: Watch | None = None


Message = Open | Ask | Result | Delegate | Sleep
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])
