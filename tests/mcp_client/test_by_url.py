"""Servers that the host calls over HTTP, with a credential that the creature never sees."""

import json
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn

from orchestrator.errors import TorporError
from orchestrator.model.fake.script import use
from tests.world import until

pytestmark = pytest.mark.slow
TOKEN = "tide-table-0123456789abcdef"


@contextmanager
def serving(tokens, sse=False):
    """Gives the address of a server of the official library, which wants one of the tokens."""
    from mcp.server import MCPServer
    from starlette.responses import Response

    server = MCPServer("tides", log_level="CRITICAL")

    @server.tool()
    def tide(port: str) -> str:
        """Gives the next high water."""
        return f"High water in {port} at six, for {tokens[0]}"

    @server.tool()
    def flood() -> str:
        return "x" * 21_000_000

    app = server.sse_app() if sse else server.streamable_http_app(json_response=True)

    async def guarded(scope, receive, send):
        given = dict(scope.get("headers", ())).get(b"authorization", b"").decode()
        is_welcome = scope["type"] != "http" or given in [f"Bearer {token}" for token in tokens]
        await (app if is_welcome else Response(status_code=401))(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = {"log_config": None, "timeout_graceful_shutdown": 1}
        web = uvicorn.Server(uvicorn.Config(guarded, **options))
        thread = threading.Thread(target=web.run, args=([listener],))
        thread.start()
        try:
            until(lambda: web.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/{'sse' if sse else 'mcp'}"
        finally:
            web.should_exit = True
            thread.join()


@pytest.mark.parametrize("sse", [False, True])
def test_the_host_adds_the_credential_and_redacts_it(world, sse):
    with serving([TOKEN], sse) as url:
        with pytest.raises(TorporError, match=r"HTTP 401. Give it a token"):
            world.handle.mcp.add("tides", url=url)
        world.cli("mcp", "add", "moth", "tides", "--url", url, "--token", "--yes", stdin=TOKEN)
        world.run(wake=[use("tides__tide", port="Hull"), use("tides__tide")])

    assert "in Hull at six, for [secret mcp-tides-Authorization]" in world.results()[0]
    assert "port" in world.results()[1]
    assert "http" not in world.requests()[0].tools
    assert TOKEN not in json.dumps([request.body for request in world.model.requests])
    assert TOKEN not in world.creature.mcp_servers.read_text()


def test_a_flood_an_expired_token_and_a_server_that_is_down_each_cost_one_call(world):
    tokens = [TOKEN]

    def expire(_):
        tokens[0] = "the-token-that-came-next"
        return use("tides__tide", port="Hull")

    with serving(tokens) as url:
        world.secret(TOKEN, url=url)
        world.handle.mcp.add("tides", url=url, allow=True)
        world.run(wake=[use("tides__flood"), expire])
        world.handle.secrets.set("token", tokens[0])
        world.run(wake=[use("tides__tide", port="Hull")])
    world.run(wake=[use("tides__tide", port="Hull")])

    flood, expired, renewed, down = world.results()
    assert "more than 20 MB" in flood
    assert "Not run: the server tides failed: HTTP 401" in expired
    assert "High water" in renewed
    assert "Not run: the server tides failed" in down
    assert world.ending().data["outcome"] == "slept"


def test_a_server_on_this_machine_is_reached_past_the_proxy(world, proxy):
    with serving([TOKEN]) as url:
        added = world.handle.mcp.add("tides", url=url, headers={"Authorization": f"Bearer {TOKEN}"})

    assert [tool.name for tool in added.tools] == ["tides__tide", "tides__flood"]
    assert proxy.seen == []
