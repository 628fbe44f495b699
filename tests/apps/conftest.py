import shutil
import socket
from pathlib import Path

import httpx2
import pytest

SERVE = "python3 site_app.py"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fetch(url, method="GET", **more):
    return httpx2.request(method, url, trust_env=False, timeout=60, **more)


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def port(world):
    """Grants moth an app, puts the site into its workspace, and gives the port."""
    shutil.copy(Path(__file__).with_name("site.py"), world.creature.workspace / "site_app.py")
    number = free_port()
    world.handle.app.grant(port=number)
    return number
