"""The fixtures that all tests share, and the rule for which tests are slow."""

import functools
import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from hypothesis import settings

from orchestrator.home.paths import Home
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.protocol import SandboxUnavailable
from tests.dashboard import Dashboard
from tests.kubernetes.cluster import IF_THERE_IS_A_CLUSTER, Cluster
from tests.servers import Server
from tests.world import World, as_gnat

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")

# A zone where it is noon, so that no day's budget ends and no night begins during a test.
os.environ["TZ"] = f"Etc/GMT{time.gmtime().tm_hour - 12:+d}"
time.tzset()

ASKED_FOR = os.environ.get("TORPOR_SANDBOX")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by scripts/test unless it is given --all")
    config.addinivalue_line("markers", "quick_on_docker: its run on Docker is not marked slow")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks as slow each run on Docker that repeats a run on bubblewrap."""
    has_bubblewrap = shutil.which("bwrap") is not None
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        is_repeat = has_bubblewrap and parameters.get("backend") == "docker"
        if is_repeat and not item.get_closest_marker("quick_on_docker"):
            item.add_marker(pytest.mark.slow)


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


@pytest.fixture
def proxy(serve, monkeypatch):
    """Sets a proxy that refuses everything, and an unusable one that no request should need."""
    server = serve(lambda seen: (502, "The proxy got it.", {}))
    monkeypatch.delenv("NO_PROXY")
    monkeypatch.delenv("no_proxy")
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("all_proxy", server.url.replace("http:", "socks4:"))
    return server


@pytest.fixture(scope="session")
def why_not(tmp_path_factory):
    """Gives a function that says why a back end cannot be used here, or returns None."""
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


def is_present(name):
    command = ["docker", "info"] if name == "docker" else ["bwrap", "--version"]
    if not shutil.which(command[0]):
        return False
    return subprocess.run(command, capture_output=True).returncode == 0


def require(name, why_not):
    """Returns the back end's name if it works. Otherwise the test skips, or in CI fails."""
    reason = why_not(name)
    if not reason:
        return name
    if os.environ.get("CI") and is_present(name):
        pytest.fail(f"CI has {name}, so its tests may not skip: {reason}")
    pytest.skip(reason)


@pytest.fixture(params=["docker", "bubblewrap"])
def backend(request, why_not):
    return require(request.param, why_not)


@pytest.fixture
def docker(why_not):
    return require("docker", why_not)


@pytest.fixture(scope="session")
def prepared_cluster(tmp_path_factory):
    if not IF_THERE_IS_A_CLUSTER:
        pytest.skip("TORPOR_TEST_CLUSTER is not set")
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(prepared_cluster, monkeypatch):
    """Gives Torpor a namespace with enforced policies, and no more rights than its role has."""
    monkeypatch.setenv("KUBECONFIG", str(prepared_cluster.kubeconfig))
    return prepared_cluster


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
    """Makes a world on the back end that the test asks for, or else on the quicker one."""
    if "backend" in request.fixturenames:
        chosen = request.getfixturevalue("backend")
    elif "docker" in request.fixturenames:
        chosen = request.getfixturevalue("docker")
    else:
        quicker = "docker" if why_not("bubblewrap") else "bubblewrap"
        chosen = require(ASKED_FOR or quicker, why_not)
    with World(tmp_path / "a home", chosen) as world:
        yield world
    assert world.model.complaints == []
    assert world.model.crashes == []


@pytest.fixture
def gnat(world):
    """Makes a world whose creature has the minimal genome."""
    return as_gnat(world)


@pytest.fixture
def phone(world, serve, monkeypatch):
    """Sends the world's alerts to two webhooks, of which /b fails while `broken` is set."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    phone = SimpleNamespace(got={"/a": [], "/b": []}, broken=False)

    def receive(request):
        if request.path == "/b" and phone.broken:
            return 500, "", {}
        phone.got[request.path].append(json.loads(request.body))
        return ""

    server = serve(receive)
    urls = [f"json://{server.address}{path}" for path in phone.got]
    world.configure(world.home.settings, alerts={"urls": urls})
    return phone
