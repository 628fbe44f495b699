"""Makes one call to an MCP tool for a creature, on the very definition that was permitted."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from orchestrator.clock import Deadline
from orchestrator.errors import Refused
from orchestrator.host import Host, Records
from orchestrator.journal.payloads import Json
from orchestrator.mcp_client.changes import take_listing
from orchestrator.mcp_client.server_sandbox import Place
from orchestrator.mcp_client.servers import Server, ServerFailed, Tool, read_servers
from orchestrator.mcp_client.session import Session
from orchestrator.text import brief, short_hash
from orchestrator.tools.outward import OutcomeUnknown, Pin

_MOST_FAILURES = 3
_DESCRIPTION = "What its server says that the tool does"
_VERSION = "Version of the server and the tool"


@dataclass(frozen=True)
class Target:
    """Names a tool, whose definition is looked up afresh for each call."""

    server: str
    tool: str
    in_a_dream: bool = False


def pin(records: Records, target: Target) -> Pin:
    server, tool = _look_up(records, target)
    described = {_DESCRIPTION: brief(tool.description, 1000)} if tool.description.strip() else {}
    return Pin({**described, _VERSION: _version(server, tool)})


def call(host: Host, target: Target, arguments: Json, pinned: Pin) -> Json:
    """Gives the tool's result. Raises Refused if nothing was sent, or else OutcomeUnknown."""
    records = host.records
    server, _ = _look_up(records, target)
    with _session(host, server, may_write=not target.in_a_dream) as session:
        if session.failures >= _MOST_FAILURES:
            raise Refused(f"Not run: the server {server.name} keeps failing. Leave it for now.")
        try:
            if not session.is_open or session.tools_have_changed:
                take_listing(records, server, session.list_tools())
        except ServerFailed as failure:
            _alert(records, server, failure)
            raise Refused(f"Not run: the server {server.name} {failure}") from None
        _, tool = _look_up(records, target)
        if _version(server, tool) != pinned.facts[_VERSION]:
            raise Refused(
                f"Not run: {tool.name} has changed, and your operator has been told. Another call "
                "will wait for their approval."
            )
        try:
            result = session.call(tool.own_name, arguments)
        except ServerFailed as failure:
            _alert(records, server, failure)
            text = f"It is unknown whether the call took effect. The server {server.name} {failure}"
            raise OutcomeUnknown(text) from None
        if session.tools_have_changed:
            with suppress(ServerFailed):  # The result stands, and the next call looks again.
                take_listing(records, server, session.list_tools())
    return result


def _look_up(records: Records, target: Target) -> tuple[Server, Tool]:
    entry = read_servers(records.creature).get(target.server)
    tool = entry.tool(target.tool) if entry else None
    if entry is None or tool is None:
        raise Refused(f"Not run: the tool {target.tool} no longer exists.")
    if target.in_a_dream and not tool.read_only:
        raise Refused(f"Not run: {tool.name} is no longer marked read-only.")
    return entry.server, tool


def _version(server: Server, tool: Tool) -> str:
    return short_hash(f"{server.model_dump_json()} {tool.version}".encode())


@contextmanager
def _session(host: Host, server: Server, *, may_write: bool) -> Iterator[Session]:
    """Gives the conversation's session with a server. Outside of any, it lasts for one call."""
    held = host.held_open
    if held is None:
        with _opened(host, server, Deadline(float("inf"), host.stop), may_write) as session:
            yield session
    else:
        key = server.model_dump_json()
        yield held.get(key, lambda: _opened(host, server, held.deadline, may_write))


@contextmanager
def _opened(host: Host, server: Server, deadline: Deadline, may_write: bool) -> Iterator[Session]:
    records = host.records
    place = Place(host.sandbox, records.creature, records.settings.sandbox, may_write=may_write)
    secrets = {name: secret.value for name, secret in records.secrets.items()}
    with closing(Session(server, place, secrets, deadline)) as session:
        yield session
    if session.refused_hosts:
        hosts = brief(", ".join(session.refused_hosts), 300)
        text = f"The allowlist of {records.name}'s MCP server {server.name} refused: {hosts}"
        records.alert("mcp", f"{server.name} refused {records.clock.now():%G-%V}", text)


def _alert(records: Records, server: Server, failure: ServerFailed) -> None:
    """Alerts once a day. A server's own words stay in the journal."""
    name = records.name
    text = (
        f"The MCP server {server.name} of {name} failed. `torpor logs {name}` says how, and "
        f"`torpor mcp refresh {name} {server.name}` tries it."
    )
    if server.secrets and str(failure).startswith("failed: HTTP 401"):
        secret = next(iter(server.secrets.values()))
        text += f" Its token may have expired: torpor secret set {name} {secret}"
    records.alert("mcp", f"{server.name} failed {records.clock.now():%F}", text)
