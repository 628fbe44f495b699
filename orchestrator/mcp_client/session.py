"""Starts a server when it is first needed, and ends it when it fails or is needed no more."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, TypeVar

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.extras import require_extra
from orchestrator.journal.payloads import Json
from orchestrator.mcp_client import server_sandbox
from orchestrator.mcp_client.link import Link
from orchestrator.mcp_client.server_sandbox import Place
from orchestrator.mcp_client.servers import Server, ServerFailed
from orchestrator.redaction.registered_secrets import Redactor
from orchestrator.sandbox.protocol import Process, SandboxUnavailable
from orchestrator.text import brief

if TYPE_CHECKING:
    from orchestrator.mcp_client.connection import Connection

T = TypeVar("T")


def require_library() -> None:
    require_extra("mcp", "mcp", "An MCP server")


class Session:
    """Its methods raise ServerFailed, with a text that is free of secrets."""

    def __init__(
        self, server: Server, place: Place, secrets: Mapping[str, str], deadline: Deadline
    ) -> None:
        self.failures = 0
        self.refused_hosts: list[str] = []
        self._server = server
        self._place = place
        self._secrets = secrets
        self._redact = Redactor(secrets)
        self._deadline = deadline
        self._held = ExitStack()
        self._process: Process | None = None
        self._connection: Connection | None = None

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    @property
    def tools_have_changed(self) -> bool:
        """Says whether the server has announced that since it last listed them."""
        return self._connection is not None and self._connection.tools_have_changed

    def list_tools(self) -> list[Json]:
        listed: list[Json] = self._redact.json(self._use(lambda opened: opened.list_tools()))
        return listed

    def call(self, tool: str, arguments: Json) -> Json:
        return self._use(lambda opened: opened.call(tool, arguments))

    def close(self) -> None:
        self._connection = None
        with suppress(SandboxUnavailable):  # The next cycle removes what is left.
            self._held.close()
        if self._process:
            self.refused_hosts = self._process.refused_hosts

    def _use(self, request: Callable[["Connection"], T]) -> T:
        try:
            self._connection = self._connection or self._connect()
            return request(self._connection)
        except ServerFailed as failure:
            raise self._give_up(str(failure)) from None
        except TorporError as error:
            raise self._give_up(f"could not run: {error}") from None
        except BaseException:
            self.close()  # An answer may still be on its way.
            raise

    def _connect(self) -> "Connection":
        self._process = None
        require_library()
        from orchestrator.mcp_client.connection import Connection

        return Connection(self._link(), self._server.timeout, self._deadline, self._held)

    def _link(self) -> Link:
        server = self._server
        values = dict(server.values)
        for key, secret in server.secrets.items():
            if secret not in self._secrets:
                raise ServerFailed(f"lacks its secret {secret}")
            values[key] = values[key].replace("{}", self._secrets[secret])
        if server.url:
            from orchestrator.mcp_client.http_link import HttpLink

            return HttpLink(server.url, values, sse=server.sse)
        from orchestrator.mcp_client.stdio_link import StdioLink

        self._process = server_sandbox.start(self._place, server, values)
        self._held.callback(self._process.stop)
        return StdioLink(self._process)

    def _give_up(self, why: str) -> ServerFailed:
        self.failures += 1
        self.close()
        text = f"{brief(self._redact(why), 500).rstrip('.')}."
        errors = self._process.errors.decode(errors="replace") if self._process else ""
        if said := self._redact(errors).strip():
            text += f" It said: {brief(said[-400:], 400)}"
        return ServerFailed(text)
