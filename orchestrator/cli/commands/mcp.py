"""Commands that give a creature the tools of MCP servers."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from orchestrator.cli.arguments import Json, Name, creature_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import ask, emit, output, progress, say, warn
from orchestrator.cli.typed_input import read_secret
from orchestrator.errors import TorporError

if TYPE_CHECKING:
    from orchestrator.actions.mcp import McpServer

commands = typer.Typer()
mcp = typer.Typer(cls=Listing, no_args_is_help=True, help="Give a creature MCP servers' tools.")
commands.add_typer(mcp, name="mcp")
_LONGEST_LINE = 65_536
AnyServer = Annotated[str | None, typer.Argument(metavar="[SERVER]", help="Only this server.")]


def _many(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} It can be repeated.")


@mcp.command()
def add(
    context: typer.Context,
    name: Name,
    server: Annotated[
        str | None, typer.Argument(metavar="[SERVER]", help="Its name, or a .json file.")
    ] = None,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND…]", help="What starts the server.")
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="A server that the host calls.")
    ] = None,
    file: Annotated[
        str | None, typer.Option("--from", metavar="FILE", help="mcpServers JSON, or - for input.")
    ] = None,
    token: Annotated[
        bool, typer.Option("--token", help="Read a bearer token from a prompt or standard input.")
    ] = False,
    headers: Annotated[
        list[str] | None, _many("--header", "'NAME: VALUE'", "A header. {} is read as a secret.")
    ] = None,
    secrets: Annotated[
        list[str] | None, _many("--secret", "VARIABLE", "A variable that is read as a secret.")
    ] = None,
    env: Annotated[list[str] | None, _many("--env", "NAME=VALUE", "A variable.")] = None,
    network: Annotated[
        Literal["none", "open"], typer.Option(help="The network of its sandbox.")
    ] = "none",
    hosts: Annotated[
        list[str] | None, _many("--allow", "HOST", "A host that it can reach.")
    ] = None,
    workspace: Annotated[
        Literal["none", "read", "write"] | None,
        typer.Option(help="Its access. Default: write, or none with a secret or a network."),
    ] = None,
    mounts: Annotated[
        list[str] | None, _many("--mount", "DIR", "A folder that it sees read-only in /mnt.")
    ] = None,
    packages: Annotated[list[str] | None, _many("--package", "NAME", "A Debian package.")] = None,
    image: Annotated[
        str | None, typer.Option(metavar="NAME", help="An image with Python 3.11 and bash.")
    ] = None,
    install: Annotated[
        str, typer.Option(metavar="COMMAND", help="Runs once in its sandbox, with a network.")
    ] = "",
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The time for a call.")] = 120,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Allow the tools shown.")] = False,
    must_ask: Annotated[bool, typer.Option("--ask", help="Add it, with tools that ask.")] = False,
    as_json: Json = False,
) -> None:
    """Try a server, show its tools, and ask whether to allow them."""
    from orchestrator.actions.mcp import LARGEST_CONFIG
    from orchestrator.cli.show.mcp import show_added, show_server
    from orchestrator.mcp_client.servers import McpSandbox

    def allow(offered: "McpServer") -> bool:
        if not (as_json and (yes or must_ask)):
            show_server(offered, is_offer=True, stderr=as_json)
        return yes or (not must_ask and _ask_to_allow(name))

    actions = creature_of(context, name).mcp
    if yes and must_ask:
        raise TorporError("Give either --yes or --ask.")
    if server and server.lower().endswith((".json", ".jsonc")) and not file:
        file = server
        server = None
    sandbox = McpSandbox(
        network=network,
        hosts=tuple(hosts or ()),
        workspace=workspace,
        mounts=tuple(mounts or ()),
        packages=tuple(packages or ()),
        image=image,
        install=install,
    )
    shared: dict[str, Any] = {"sandbox": sandbox, "timeout": timeout, "allow": allow}
    shared |= {"secrets": _read_secret, "progress": progress, "on_warning": warn}
    if file:
        if command or url or token or headers or secrets or env:
            raise TorporError("The file says how its servers are reached. Leave that out here.")
        source = sys.stdin.buffer.read(LARGEST_CONFIG + 1) if file == "-" else file
        added = actions.add_from(source, server, **shared)
    elif server:
        shared["env"] = _variables(env or [], secrets or [])
        shared["headers"] = _headers(headers, token)
        added = [actions.add(server, command or (), url=url, **shared)]
    else:
        raise TorporError(
            f"Name the server, as in: torpor mcp add {name} time -- uvx mcp-server-time"
        )
    output(added, as_json, lambda added: show_added(name, added))


def _variables(plain: list[str], secret: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in plain) or any("=" in variable for variable in secret):
        raise TorporError("Write --env NAME=VALUE, or --secret NAME to be asked for the value.")
    variables = dict(pair.split("=", 1) for pair in plain)
    return variables | {variable: f"${{{variable}}}" for variable in secret}


def _headers(typed: list[str] | None, token: bool) -> dict[str, str]:
    headers = {}
    for line in typed or ():
        key, colon, value = line.partition(":")
        if not colon:
            raise TorporError("A header looks like 'X-Api-Key: {}'.")
        headers[key.strip()] = value.strip().replace("{}", f"${{{key.strip()}}}")
    if token and not any("{}" in line for line in typed or ()):
        headers["Authorization"] = "Bearer ${token}"
    return headers


def _read_secret(name: str) -> str:
    """Off a terminal, each secret is one line of the input."""
    if sys.stdin.isatty():
        return read_secret(f"The value of {name}")
    return sys.stdin.readline(_LONGEST_LINE).removeprefix("\ufeff")


def _ask_to_allow(name: str) -> bool:
    answer = ask(f"Let {name} use these tools? [y]es, [a]sk me at each call, or [N]o:")
    if answer is None:
        raise TorporError(
            "No answer, so it was not added. Pass --yes to allow its tools, or --ask."
        )
    if answer.lower() not in ("y", "yes", "a", "ask"):
        raise TorporError("It was not added.")
    return answer.lower().startswith("y")


@mcp.command("list")
def list_(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """List its servers, with their tools and permissions."""
    from orchestrator.cli.show.mcp import show_servers

    output(creature_of(context, name).mcp.all(), as_json, lambda found: show_servers(name, found))


@mcp.command()
def refresh(
    context: typer.Context, name: Name, server: AnyServer = None, as_json: Json = False
) -> None:
    """Ask its servers for their tools now, which also shows whether they work."""
    from orchestrator.cli.show.mcp import show_changes

    changes = creature_of(context, name).mcp.refresh(server, progress=progress)
    output(changes, as_json, lambda changes: show_changes(name, changes))


@mcp.command("read-only")
def read_only(
    context: typer.Context,
    name: Name,
    tool: Annotated[
        str, typer.Argument(metavar="TOOL", help="Its name, or a pattern such as 'time__*'.")
    ],
    off: Annotated[bool, typer.Option("--off", help="Take the mark away.")] = False,
    as_json: Json = False,
) -> None:
    """Mark tools as changing nothing, so that dreams may check claims with them."""
    from orchestrator.cli.show.mcp import show_tools

    output(creature_of(context, name).mcp.mark_read_only(tool, not off), as_json, show_tools)


@mcp.command()
def remove(
    context: typer.Context,
    name: Name,
    server: Annotated[str, typer.Argument(metavar="SERVER", help="The server.")],
    as_json: Json = False,
) -> None:
    """Remove a server, with its files and its secrets."""
    creature_of(context, name).mcp.remove(server, progress=progress)
    if as_json:
        emit({"removed": server})
    else:
        say(f"{name} no longer has the server {server}.")
