"""Making and choosing the Docker image."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.journal.events import Phase
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.docker import images
from tests.world import bash


class EmptyRegistry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404)
        self.end_headers()
        self.wfile.write(json.dumps({"errors": [{"code": "MANIFEST_UNKNOWN"}]}).encode())

    do_HEAD = do_GET


def test_a_registry_that_lacks_the_base_image_is_named(docker, tmp_path, monkeypatch):
    monkeypatch.setenv("TORPOR_IMAGE_SOURCE", "registry")
    client = open_sandbox("docker", Home(tmp_path)).client
    tag = f"torpor:{uuid.uuid4().hex}"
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


@pytest.mark.parametrize("source", ["auto", "registry"])
def test_a_build_that_fails_falls_back_unless_told_not_to(docker, tmp_path, monkeypatch, source):
    sandbox = open_sandbox("docker", Home(tmp_path))
    bootstrapped = []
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


@pytest.mark.slow
def test_an_image_of_the_operators_own_runs_wake_and_dream(world, docker):
    from orchestrator.sandbox.backends import open_sandbox

    sandbox = open_sandbox("docker", world.home)
    name = f"torpor-test-{uuid.uuid4().hex}"
    world.configure(sandbox={"image": name})
    with pytest.raises(TorporError, match="has no image"):
        world.run()
    source = sandbox.client.create_container(sandbox.image, "true")["Id"]
    sandbox.client.commit(source, name, changes=["ENV FLAVOUR=mine", 'ENTRYPOINT ["false"]'])
    sandbox.client.remove_container(source)
    try:
        world.run(wake=[bash("echo $FLAVOUR")], dream=[bash("echo $FLAVOUR")])
    finally:
        sandbox.client.remove_image(name, force=True)
    assert (world.results()[0], world.results(Phase.DREAM)[0][-4:]) == ("mine", "mine")
