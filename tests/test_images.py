import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.sandbox import packages
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.docker import images


class EmptyRegistry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404)
        self.end_headers()
        self.wfile.write(json.dumps({"errors": [{"code": "MANIFEST_UNKNOWN"}]}).encode())

    do_HEAD = do_GET


def test_a_registry_that_lacks_the_base_image_is_named(docker, tmp_path, monkeypatch):
    monkeypatch.setenv("TORPOR_IMAGE_SOURCE", "registry")
    client, tag = open_sandbox("docker", Home(tmp_path)).client, f"torpor:{uuid.uuid4().hex}"
    with HTTPServer(("127.0.0.1", 0), EmptyRegistry) as registry:
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        base = f"127.0.0.1:{registry.server_port}/debian:slim"
        with pytest.raises(TorporError, match=f"Cannot fetch {base}"):
            images.make_image(client, tag, print, base)
        registry.shutdown()
    assert not images.has_image(client, tag)


def test_the_tag_follows_the_package_list(tmp_path, monkeypatch):
    before = images.image_tag()
    for name in ("Dockerfile", "packages.txt"):
        (tmp_path / name).write_bytes((images.IMAGES / name).read_bytes())
    monkeypatch.setattr(images, "IMAGES", tmp_path)
    assert images.image_tag() == before
    (tmp_path / "packages.txt").write_text("bash\n")
    assert images.image_tag() != before


@pytest.fixture
def apt(tmp_path, monkeypatch):
    """A PATH whose apt-get only writes down what it was asked."""
    for name, body in {"apt-get": f'echo "$@" >> {tmp_path}/asked', "sudo": 'exec "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path / "asked"


def test_root_gets_a_missing_package_installed(apt, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    packages.install(["bubblewrap"], "to run", print)
    assert apt.read_text() == "update\ninstall -y bubblewrap\n"


def test_without_a_terminal_the_command_is_named(apt, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    with pytest.raises(TorporError, match="Install it with: sudo apt-get install -y bubblewrap"):
        packages.install(["bubblewrap"], "to run", print)
    assert not apt.exists()


@pytest.mark.parametrize("source", ["auto", "registry"])
def test_a_build_that_fails_falls_back_unless_told_not_to(docker, tmp_path, monkeypatch, source):
    sandbox, bootstrapped = open_sandbox("docker", Home(tmp_path)), []
    (tmp_path / "Dockerfile").write_text("ARG BASE\nFROM ${BASE}\nRUN echo No mirror >&2; false\n")
    monkeypatch.setenv("TORPOR_IMAGE_SOURCE", source)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(images, "IMAGES", tmp_path)
    monkeypatch.setattr(images, "_bootstrap", lambda _client, tag, *_: bootstrapped.append(tag))
    if source == "auto":
        images.make_image(sandbox.client, "torpor:never", print, sandbox.image)
        assert bootstrapped == ["torpor:never"]
    else:
        with pytest.raises(TorporError, match=r"failed: .* No mirror .*non-zero"):
            images.make_image(sandbox.client, "torpor:never", print, sandbox.image)
