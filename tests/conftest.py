import functools
import json
import os
import shutil
import subprocess
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import settings

from orchestrator.home.paths import Home
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.protocol import SandboxUnavailable
from tests.dashboard import Dashboard
from tests.servers import Server
from tests.world import World, as_gnat

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")

# A zone where it is noon, so that no day's budget ends and no night begins during a test.
os.environ["TZ"] = f"Etc/GMT{time.gmtime().tm_hour - 12:+d}"
time.tzset()

ASKED_FOR = os.environ.get("TORPOR_SANDBOX")


@pytest.fixture(autouse=True)
def no_real_model_or_home(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("ANTHROPIC_") or name == "TORPOR_SANDBOX":
            monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("TORPOR_HOME", str(tmp_path / "unused"))
    monkeypatch.setenv("TORPOR_IMAGE_SOURCE", os.environ.get("TORPOR_IMAGE_SOURCE", "bootstrap"))


@pytest.fixture(scope="session")
def why_not(tmp_path_factory):
    """Why a back end cannot be used here, or None."""
    home = Home(tmp_path_factory.mktemp("probe"))

    @functools.cache
    def probe(name):
        if name == "bubblewrap" and not shutil.which("bwrap"):
            return "bubblewrap is not installed"
        try:
            sandbox = open_sandbox(name, home)
            sandbox.prepare(print)
            sandbox.close()
        except SandboxUnavailable as error:
            return str(error)
        return None

    return probe


def require(name, why_not):
    if reason := why_not(name):
        witness = ["docker", "info"] if name == "docker" else ["bwrap", "--version"]
        present = (
            shutil.which(witness[0]) and not subprocess.run(witness, capture_output=True).returncode
        )
        if present and os.environ.get("CI"):
            pytest.fail(f"CI has {name}, so its tests may not skip: {reason}")
        pytest.skip(reason)
    return name


@pytest.fixture(params=["docker", "bubblewrap"])
def backend(request, why_not):
    return require(request.param, why_not)


@pytest.fixture
def docker(why_not):
    return require("docker", why_not)


@pytest.fixture
def serve():
    """Starts a web server of the test's own, on loopback or where only containers also reach it."""
    with ExitStack() as servers:
        yield lambda answer, **where: servers.enter_context(Server(answer, **where))


@pytest.fixture
def site(world):
    with Dashboard.of(world) as site:
        yield site


@pytest.fixture
def world(request, tmp_path, why_not):
    """On each back end if the test asks for `backend`, else on the quicker one."""
    named = [name for name in ("backend", "docker") if name in request.fixturenames]
    default = ASKED_FOR or ("docker" if why_not("bubblewrap") else "bubblewrap")
    chosen = request.getfixturevalue(named[0]) if named else require(default, why_not)
    with World(tmp_path / "a home", chosen) as world:
        yield world
    assert world.model.complaints == []
    assert world.model.crashes == []


@pytest.fixture
def phone(world, monkeypatch):
    """Two webhooks, of which the second can be made to fail."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            failing = self.path == "/b" and server.broken
            if not failing:
                server.got[self.path].append(body)
            self.send_response(500 if failing else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.got, server.broken = {"/a": [], "/b": []}, False
        urls = [f"json://127.0.0.1:{server.server_port}{path}" for path in server.got]
        world.configure(world.home.settings, alerts={"urls": urls})
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def gnat(world):
    """A world whose creature has the minimal genome."""
    return as_gnat(world)
