"""Engines and machines that differ from a plain Docker, as far as this one can stand in."""

import json
import os
import uuid

import pytest

from orchestrator.home.paths import Home
from orchestrator.sandbox import apparmor, bubblewrap
from orchestrator.sandbox.backends import open_sandbox
from orchestrator.sandbox.docker import images
from orchestrator.sandbox.protocol import SandboxUnavailable
from tests.world import bash


def test_a_podman_that_is_too_old_is_named(serve, tmp_path, monkeypatch):
    engine = serve(lambda _: (200, "OK", {"Api-Version": "1.41", "Libpod-Api-Version": "4.3.1"}))
    monkeypatch.setenv("DOCKER_HOST", f"tcp://{engine.address}")
    with pytest.raises(SandboxUnavailable, match=r"Podman 4\.3\.1 is too old\. Install Podman 5"):
        open_sandbox("docker", Home(tmp_path))


@pytest.mark.slow
def test_the_image_is_built_although_the_credential_helper_is_gone(docker, tmp_path, monkeypatch):
    stale = {"credsStore": "gone", "credHelpers": {"registry.invalid": "gone"}}
    (tmp_path / "config.json").write_text(json.dumps(stale))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    sandbox = open_sandbox("docker", Home(tmp_path))
    (context := tmp_path / "images").mkdir()
    (context / "Dockerfile").write_text("ARG BASE\nFROM ${BASE}\nLABEL built=yes\n")
    monkeypatch.setattr(images, "IMAGES", context)
    monkeypatch.setenv("TORPOR_IMAGE_SOURCE", "registry")
    tag = f"torpor-test:{uuid.uuid4().hex}"
    images.make_image(sandbox.client, tag, print, sandbox.image)
    assert images.has_image(sandbox.client, tag)
    sandbox.client.remove_image(tag)


@pytest.mark.slow
@pytest.mark.skipif(os.getuid() != 0, reason="The container's root must own the workspace.")
def test_the_proxy_and_tar_work_when_the_user_is_root(world, docker, serve, monkeypatch):
    monkeypatch.setattr("orchestrator.sandbox.docker.backend.workspace_owner", lambda: (0, 0))
    os.chown(world.creature.workspace, 0, 0)
    server = serve(lambda _: "reached", for_containers=True)
    world.configure(network={"mode": "allowlist", "hosts": [server.address]})
    archive = "touch a && tar c --owner=123 --group=123 a > /tmp/a.tar && tar xf /tmp/a.tar"
    world.run(wake=[bash(f"id -u && {archive} && curl -s {server.url}")])
    assert world.results()[0] == "0\nreached"


@pytest.mark.parametrize("restricted", ["0", "1"])
def test_apparmor_is_blamed_only_where_it_restricts(tmp_path, monkeypatch, restricted):
    (restriction := tmp_path / "restriction").write_text(f"{restricted}\n")
    monkeypatch.setattr(apparmor, "RESTRICTION", restriction)
    denied = ["/bin/sh", "-c", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"]
    monkeypatch.setattr(bubblewrap, "_PROBED", set())
    monkeypatch.setattr("shutil.which", lambda name: f"/usr/bin/{name}")
    sandbox = open_sandbox("bubblewrap", Home(tmp_path))
    monkeypatch.setattr(sandbox, "start", lambda _: bubblewrap.Namespace(denied))
    with pytest.raises(SandboxUnavailable, match="uid map") as raised:
        sandbox.prepare(print)
    assert ("sudo apparmor_parser -r" in str(raised.value)) == (restricted == "1")
