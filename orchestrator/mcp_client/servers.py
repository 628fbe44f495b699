"""A creature's MCP servers and their tools as last listed: one file, which is in no sandbox."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from orchestrator.errors import NotFound
from orchestrator.home import versions
from orchestrator.home.damage import Damaged
from orchestrator.home.disk import lock, write_file
from orchestrator.home.paths import CreaturePaths
from orchestrator.text import brief, decode, short_hash

FORMAT = versions.MCP_SERVERS
DEFAULT_TIMEOUT = 120.0
WorkspaceAccess = Literal["none", "read", "write"]


class ServerFailed(Exception):
    """A server could not be used. The text reads on from its name: "The server git …"."""


@dataclass(frozen=True)
class McpSandbox:
    """What the sandbox of a server given by command has, beyond the creature's image and mounts."""

    network: Literal["none", "allowlist", "open"] = "none"
    hosts: tuple[str, ...] = ()
    """The allowlist. With any, `network` is `allowlist`."""
    workspace: WorkspaceAccess | None = None
    """None means `write`, or `none` for a server that has a network or a secret."""
    mounts: tuple[str, ...] = ()
    """Folders that it sees read-only, as PATH or PATH:/mnt/NAME."""
    packages: tuple[str, ...] = ()
    image: str | None = None
    install: str = ""
    """A shell command that runs once, with an open network, and fills the server's own home."""


class Server(BaseModel):
    """How a server is reached, as the operator gave it."""

    name: str
    command: list[str] = []
    sandbox: McpSandbox = McpSandbox()
    url: str | None = None
    sse: bool = False
    """It speaks the older HTTP transport."""
    values: dict[str, str] = {}
    """A command's variables, or the headers for a URL."""
    secrets: dict[str, str] = {}
    """For some of `values`, the name of the secret that takes the place of `{}` there."""
    timeout: float = DEFAULT_TIMEOUT

    @property
    def is_privileged(self) -> bool:
        """Says whether code in its sandbox can have something that the creature may lack."""
        return bool(self.secrets) or self.sandbox.network != "none"

    @property
    def workspace(self) -> WorkspaceAccess:
        if self.url:
            return "none"
        return self.sandbox.workspace or ("none" if self.is_privileged else "write")


class Tool(BaseModel):
    name: str
    """SERVER__TOOL, which the model calls, and which also names its permission."""
    own_name: str
    description: str
    input_schema: dict[str, Any]
    claims_read_only: bool = False
    """The server's word, which decides nothing."""
    read_only: bool = False
    """The operator's word."""
    news: Literal["", "new", "changed"] = ""
    """How it differs from what the operator was shown when they added the server."""

    @property
    def version(self) -> str:
        definition = [self.own_name, self.description, self.input_schema]
        return short_hash(json.dumps(definition, sort_keys=True).encode())


class Entry(BaseModel):
    server: Server
    tools: list[Tool]

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == name), None)


class _File(BaseModel):
    format: int = FORMAT
    servers: list[Entry]


def read_servers(creature: CreaturePaths) -> dict[str, Entry]:
    file = creature.mcp_servers
    try:
        values = json.loads(decode(file.read_bytes()))
        versions.require_known_version(file, values["format"], FORMAT)
        return {entry.server.name: entry for entry in _File.model_validate(values).servers}
    except FileNotFoundError:
        return {}
    except (ValidationError, ValueError, LookupError, TypeError, RecursionError):
        raise Damaged(file, "is damaged") from None


def find_server(creature: CreaturePaths, name: str) -> Entry:
    known = read_servers(creature)
    if name not in known:
        raise NotFound(
            f"{creature.name} has no MCP server {brief(name, 40)}. "
            f"It has: {', '.join(known) or 'none'}."
        )
    return known[name]


@contextmanager
def changing_servers(creature: CreaturePaths) -> Iterator[dict[str, Entry]]:
    """Writes the servers back when the block ends well. Without any, there is no file."""
    with lock(creature.lock("mcp-servers")):
        known = read_servers(creature)
        yield known
        if known:
            text = _File(servers=list(known.values())).model_dump_json(indent=1)
            write_file(creature.mcp_servers, text.encode(), 0o600)
        else:
            creature.mcp_servers.unlink(missing_ok=True)
