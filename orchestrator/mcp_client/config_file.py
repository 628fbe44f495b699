"""Reads the `mcpServers` JSON with which other programs are given their servers."""

import json
import re
import shlex
from pathlib import PurePosixPath
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from orchestrator.errors import TorporError
from orchestrator.mcp_client.wanted import LONGEST_NAME, PLACEHOLDER, Wanted
from orchestrator.text import brief, decode

MOST_BYTES = 5_000_000
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|,(?=\s*[}\]])')
_EXAMPLE = '{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}'


class _Given(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str | bool] = {}
    url: str = Field(default="", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    disabled: bool = False


def read_config(data: bytes, source: str, only: str | None = None) -> list[Wanted]:
    """Gives the servers that are not disabled, or else the one that is named."""
    servers = _servers_in(data, source)
    if only is not None:
        named = {key: given for key, given in servers.items() if only in (key, _name_for(key))}
        if not named:
            known = brief(", ".join(servers), 300)
            raise TorporError(f"{source} has no server {brief(only, 40)}. It has: {known}.")
        servers = named
    wanted = []
    for key, values in servers.items():
        given = _checked(values, f"{source}: the server {brief(key, 40)}")
        if only or not given.disabled:
            wanted.append(_wanted(_name_for(key), given))
    if not wanted:
        raise TorporError(f"Every server in {source} is disabled. Name the one to add.")
    return wanted


def _servers_in(data: bytes, source: str) -> dict[str, Any]:
    if len(data) > MOST_BYTES:
        raise TorporError(f"{source} is over 5 MB, too large for a list of servers.")
    # Editors allow comments and last commas there. Line numbers stay as they are.
    text = _STRING_OR_COMMENT.sub(lambda m: m[1] or "\n" * m[0].count("\n"), decode(data, source))
    text = _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or "", text).strip(" \t")
    if text.lstrip().startswith('"'):  # A fragment, as a README gives it.
        text = f"{{{text.rstrip().rstrip(',')}}}"
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TorporError(f"{source} is not JSON ({error}). It should be like {_EXAMPLE}") from None
    for key in ("mcp", "mcpServers", "servers"):
        if isinstance(document, dict) and isinstance(document.get(key), dict):
            document = document[key]
    is_a_table = isinstance(document, dict) and document
    if not (is_a_table and all(isinstance(given, dict) for given in document.values())):
        raise TorporError(f"{source} lists no servers. It should be like {_EXAMPLE}")
    return dict(document)


def _checked(values: dict[str, Any], what: str) -> _Given:
    try:
        given = _Given.model_validate({k: v for k, v in values.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        where = brief(".".join(map(str, problem["loc"][:2])), 80)
        raise TorporError(f"{what} has a wrong `{where}`: {problem['msg']}.") from None
    if bool(given.command.strip()) == bool(given.url.strip()):
        raise TorporError(f"{what} needs either `command` or `url`.")
    if PurePosixPath(given.command).name not in ("sh", "bash"):
        for word in (given.command, *given.args, given.url):
            if found := PLACEHOLDER.search(word):
                raise TorporError(
                    f"{what} has {found[0]} outside `env` and `headers`. Write its value there."
                )
    return given


def _wanted(name: str, given: _Given) -> Wanted:
    command = [given.command.strip(), *given.args] if given.command.strip() else []
    if len(command) == 1 and not command[0].startswith("/"):
        try:
            command = shlex.split(command[0])
        except ValueError as error:
            raise TorporError(f"The command of {name} cannot be read: {error}.") from None
    if [word.lower() for word in command[:2]] == ["cmd", "/c"]:  # As written for Windows.
        command = command[2:]
    env = {
        key: json.dumps(value) if isinstance(value, bool) else value
        for key, value in given.env.items()
    }
    url = given.url.strip() or None
    return Wanted(name, command, url, env, given.headers, sse=given.type == "sse")


def _name_for(key: str) -> str:
    words = re.findall(r"[a-z0-9]+(?:_[a-z0-9]+)*", key.rpartition("/")[2].lower())
    return "-".join(words)[:LONGEST_NAME].rstrip("-_") or key
