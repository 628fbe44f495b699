import pytest

from orchestrator.actions.home import Torpor

TOKEN = "zq7Kx9-vW3pL-m5Rt8Yh2Nc4"


@pytest.fixture
def home(world):
    return Torpor(world.home.root, clock=world.clock)


@pytest.fixture
def forge(world, serve, monkeypatch):
    """Binds a service to moth. A test may replace its `answer`."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = serve(lambda seen: (201, "Issue 7 was opened", {}))
    world.secret(TOKEN, name="forge", url=server.url)
    return server
