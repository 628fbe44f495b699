"""Giving a creature the tools of MCP servers."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from orchestrator.actions.callbacks import OnText, log_progress, log_warning
from orchestrator.actions.operation import CreatureActions
from orchestrator.clock import Deadline
from orchestrator.errors import NotFound, TorporError
from orchestrator.home import secrets as stored_secrets
from orchestrator.home.paths import expand_user, refuse_workspace
from orchestrator.host import Records
from orchestrator.journal.payloads import Json
from orchestrator.life.workspace_access import visit
from orchestrator.mcp_client import config_file, server_sandbox
from orchestrator.mcp_client.changes import McpChanges, take_listing
from orchestrator.mcp_client.listing import as_tools
from orchestrator.mcp_client.server_sandbox import Place
from orchestrator.mcp_client.servers import (
    DEFAULT_TIMEOUT,
    Entry,
    McpSandbox,
    Server,
    ServerFailed,
    WorkspaceAccess,
    changing_servers,
    find_server,
    read_servers,
)
from orchestrator.mcp_client.session import Session, require_library
from orchestrator.mcp_client.wanted import Prepared, Wanted, prepare, secret_prefix
from orchestrator.settings.edit import change_permissions
from orchestrator.settings.files import creature_settings
from orchestrator.settings.schema import Permission
from orchestrator.text import brief

LARGEST_CONFIG = config_file.MOST_BYTES
_PLAIN = McpSandbox()


@dataclass(frozen=True)
class McpTool:
    """One tool of a server, as the server last listed it."""

    name: str
    """SERVER__TOOL, which also names its permission."""
    description: str
    """The server's words."""
    input_schema: dict[str, Any]
    permission: Permission
    read_only: bool
    """You marked it so, and dreams get it while it is allowed."""
    claims_read_only: bool
    """The server's word, which decides nothing."""
    news: str
    """`new` or `changed`, if that happened after the server was added."""


@dataclass(frozen=True)
class McpServer:
    """One server of a creature. It holds no value of a variable or a header."""

    name: str
    command: list[str]
    url: str | None
    """Without its query."""
    sandbox: McpSandbox | None
    workspace: WorkspaceAccess
    secrets: list[str]
    timeout: float
    tools: list[McpTool]


Allow = bool | Callable[[McpServer], bool]
Values = Mapping[str, str] | Callable[[str], str]


class McpActions(CreatureActions):
    """`creature.mcp`: its MCP servers. All of this works beside a wake."""

    def all(self) -> list[McpServer]:
        """Lists the servers with their tools, and starts none."""
        return [self._view(entry) for entry in read_servers(self._target.existing()).values()]

    def add(
        self,
        name: str,
        command: Sequence[str] = (),
        *,
        url: str | None = None,
        env: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        secrets: Values | None = None,
        sandbox: McpSandbox = _PLAIN,
        timeout: float = DEFAULT_TIMEOUT,
        allow: Allow = False,
        progress: OnText = log_progress,
        on_warning: OnText = log_warning,
    ) -> McpServer:
        """Tries a server, and adds it with the tools that it lists. They ask first, unless `allow`.

        `secrets` gives the value for each `${NAME}` in `env` or `headers`. A function given as
        `allow` is shown the server before anything is stored, and may raise to add nothing.
        """
        if url and sandbox != _PLAIN:
            raise TorporError("The host calls a server given by URL, so that has no sandbox.")
        wanted = Wanted(name, command, url, env or {}, headers or {})
        (prepared,) = self._prepare([wanted], sandbox, timeout, secrets)
        return self._add(prepared, allow, progress, on_warning)

    def add_from(
        self,
        file: str | Path | bytes,
        name: str | None = None,
        *,
        secrets: Values | None = None,
        sandbox: McpSandbox = _PLAIN,
        timeout: float = DEFAULT_TIMEOUT,
        allow: Allow = False,
        progress: OnText = log_progress,
        on_warning: OnText = log_warning,
    ) -> list[McpServer]:
        """Adds the servers of an `mcpServers` file or of its bytes, or only the one named.

        Servers that it has already are passed over, so this can go on after one that failed.
        """
        source = "The input" if isinstance(file, bytes) else str(file)
        wanted = config_file.read_config(_content(file), source, name)
        known = read_servers(self._target.existing())
        for present in [one for one in wanted if one.name in known and name is None]:
            on_warning(f"{self._target.paths.name} has a server {present.name} already.")
            wanted.remove(present)
        prepared = self._prepare(wanted, sandbox, timeout, secrets)
        return [self._add(one, allow, progress, on_warning) for one in prepared]

    def refresh(
        self, name: str | None = None, *, progress: OnText = log_progress
    ) -> list[McpChanges]:
        """Asks one server, or each, for its tools now. New and changed ones ask first."""
        creature = self._target.existing()
        entries = [find_server(creature, name)] if name else read_servers(creature).values()
        found = []
        with self._visiting(progress) as (records, place):
            for entry in entries:
                progress(f"Asking {entry.server.name} for its tools.")
                listed = _list_tools(records, place, entry.server, {})
                found.append(take_listing(records, entry.server, listed))
        return found

    def mark_read_only(self, pattern: str, read_only: bool = True) -> list[McpTool]:
        """Vouches that tools change nothing, so that dreams may use them. Gives those tools."""
        creature = self._target.paths
        with self._target.changing(), changing_servers(creature) as known:
            every = [tool for entry in known.values() for tool in entry.tools]
            meant = [tool for tool in every if fnmatchcase(tool.name, pattern)]
            if not meant:
                raise NotFound(
                    f"{creature.name} has no MCP tool {brief(pattern, 80)}. "
                    f"`torpor mcp list {creature.name}` shows those that it has."
                )
            for tool in meant:
                tool.read_only = read_only
        names = {tool.name for tool in meant}
        return [tool for server in self.all() for tool in server.tools if tool.name in names]

    def remove(self, name: str, *, progress: OnText = log_progress) -> None:
        """Removes a server with its home, its secrets, and its permissions other than `deny`."""
        creature = self._target.existing()
        server = find_server(creature, name).server
        with self._visiting(progress) as (records, place):
            with changing_servers(creature) as known:
                known.pop(name, None)
            chosen = records.settings.permissions
            granted = [
                key for key in chosen if key.startswith(f"{name}__") and chosen[key] != "deny"
            ]
            change_permissions(creature, dict.fromkeys(granted))
            for secret in server.secrets.values():
                if secret.startswith(secret_prefix(name)) and secret in records.secrets:
                    stored_secrets.remove_secret(creature, secret)
            server_sandbox.remove_home(place, name)

    def _prepare(
        self, wanted: Sequence[Wanted], sandbox: McpSandbox, timeout: float, values: Values | None
    ) -> list[Prepared]:
        def value_of(key: str) -> str:
            return values(key) if callable(values) else (values or {}).get(key, "")

        for one in wanted:
            self._require_free(one.name)
        prepared = []
        for one in wanted:
            try:
                prepared.append(prepare(one, sandbox, timeout, value_of))
            except TorporError as error:
                if len(wanted) == 1:
                    raise
                raise TorporError(
                    f"{one.name}: {error} Nothing was added. To add one server alone, name it."
                ) from None
        return prepared

    def _require_free(self, name: str) -> None:
        creature = self._target.existing()
        if name in read_servers(creature):
            raise TorporError(
                f"{creature.name} has a server {name} already. "
                f"First run: torpor mcp remove {creature.name} {name}"
            )

    def _add(self, prepared: Prepared, allow: Allow, progress: OnText, warn: OnText) -> McpServer:
        server = prepared.server
        require_library()
        with self._visiting(progress) as (records, place):
            self._require_free(server.name)
            _use_bound_secret(records, prepared)
            for warning in prepared.warnings:
                warn(warning)
            try:
                if server.command:
                    _set_up(place, server, progress)
                progress(f"Asking {server.name} for its tools.")
                listed = _list_tools(records, place, server, prepared.secrets)
                entry = Entry(server=server, tools=as_tools(server.name, listed))
                is_allowed = allow(self._view(entry)) if callable(allow) else allow
                self._store(entry, prepared.secrets, is_allowed)
            except BaseException:
                with suppress(TorporError):  # The first failure is the one to show.
                    server_sandbox.remove_home(place, server.name)
                raise
        return self._view(entry)

    def _store(self, entry: Entry, secrets: Mapping[str, str], is_allowed: bool) -> None:
        creature = self._target.paths
        for name, text in secrets.items():
            stored_secrets.set_secret(creature, name, stored_secrets.Secret(value=""), text)
        chosen = creature_settings(creature).permissions
        value: Permission = "allow" if is_allowed else "ask"
        names = [tool.name for tool in entry.tools if chosen.get(tool.name, "ask") != "deny"]
        change_permissions(creature, {n: value for n in names if chosen.get(n, "ask") != value})
        with changing_servers(creature) as known:
            known[entry.server.name] = entry

    @contextmanager
    def _visiting(self, progress: OnText) -> Iterator[tuple[Records, Place]]:
        with self._target.changing(progress) as operation:
            records = operation.records
            limits = records.settings.sandbox
            with visit(records, server_sandbox.ROLE, progress) as (sandbox, _):
                yield records, Place(sandbox, records.creature, limits, in_a_cycle=False)

    def _view(self, entry: Entry) -> McpServer:
        server = entry.server
        chosen = creature_settings(self._target.paths).permissions
        tools = [
            McpTool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.input_schema,
                permission=chosen.get(tool.name, "ask"),
                read_only=tool.read_only,
                claims_read_only=tool.claims_read_only,
                news=tool.news,
            )
            for tool in entry.tools
        ]
        return McpServer(
            name=server.name,
            command=server.command,
            url=server.url.partition("?")[0] if server.url else None,
            sandbox=None if server.url else server.sandbox,
            workspace=server.workspace,
            secrets=list(server.secrets.values()),
            timeout=server.timeout,
            tools=tools,
        )


def _content(file: str | Path | bytes) -> bytes:
    if isinstance(file, bytes):
        return file
    path = expand_user(file)
    refuse_workspace(path)
    try:
        with path.open("rb") as opened:
            return opened.read(LARGEST_CONFIG + 1)
    except OSError as error:
        raise TorporError(f"Cannot read {file}: {error.strerror}.") from None


def _use_bound_secret(records: Records, prepared: Prepared) -> None:
    """Gives a URL without a credential that of the service to which it belongs."""
    server = prepared.server
    if server.url is None or server.secrets:
        return
    by_length = sorted(records.secrets.items(), key=lambda item: -len(item[1].url or ""))
    for name, secret in by_length:
        if secret.url and re.match(rf"{re.escape(secret.url)}(?:[/?]|$)", server.url):
            header, _, template = secret.header.partition(":")
            server.values[header] = template.strip()
            server.secrets[header] = name
            prepared.warnings.append(
                f"{server.name} gets the secret {name}, with which the `http` tool can reach it "
                f"too. To stop that: torpor permission set {records.name} http:{name} deny"
            )
            return


def _set_up(place: Place, server: Server, progress: OnText) -> None:
    server_sandbox.require_possible(place, server)
    server_sandbox.make_home(place, server.name)
    if server.sandbox.install:
        progress(f"Installing {server.name} in its sandbox: {server.sandbox.install}")
        server_sandbox.install(place, server)


def _list_tools(
    records: Records, place: Place, server: Server, new_secrets: Mapping[str, str]
) -> list[Json]:
    secrets = {name: secret.value for name, secret in records.secrets.items()} | dict(new_secrets)
    with closing(Session(server, place, secrets, Deadline(float("inf")))) as session:
        try:
            return session.list_tools()
        except ServerFailed as failure:
            hint = _hint(server, str(failure), session.refused_hosts)
            raise TorporError(f"The server {server.name} {failure} {hint}".strip()) from None


def _hint(server: Server, failure: str, refused_hosts: Sequence[str]) -> str:
    if refused_hosts:
        return f"(Its allowlist refused {brief(', '.join(refused_hosts), 200)}.)"
    if failure.startswith(("failed: HTTP 401", "failed: HTTP 403")):
        return "Check its token." if server.secrets else "Give it a token with --token."
    is_missing = failure.startswith("ended with status 127") or "No such file" in failure
    if is_missing and server.command:
        return (
            f"({shlex.quote(server.command[0])} runs in a sandbox, which has none of this "
            "machine's files. Bring them with --install, --package or --mount.)"
        )
    return ""
